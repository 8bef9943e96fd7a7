# The column names and status words of order exports. In a name, case, spaces and punctuation do not count.
order: >-
  order_id order_number order_no order_nr order_name order_reference order_ref increment_id order_increment_id
  amazon_order_id transaction_id basket_id invoice_no invoice_number invoice_id receipt_id bestellnummer bestellnr
  bestell_id auftragsnummer auftragsnr rechnungsnummer belegnummer numéro_de_commande n°_de_commande id_commande
  référence_commande número_de_pedido numero_de_pedido id_pedido
# These name an order only where no column above does.
ambiguous_order: order transaction basket invoice bestellung auftrag commande pedido
line_sku: lineitem_sku line_item_sku
line_name: lineitem_name line_item_name
# Besides the catalog's names for an id.
item: item_sku product_sku seller_sku stock_code product_number product_reference référence_produit
variant_id: variation_id variant_id
quantity: quantity qty qty_ordered product_qty lineitem_quantity menge anzahl quantité cantidad
status: >-
  status state order_status order_state financial_status payment_status post_status item_status line_status
  bestellstatus auftragsstatus zahlungsstatus statut état statut_de_la_commande estado estado_del_pedido
# A date or a flag.
cancelled: cancelled_at canceled_at cancelled canceled is_cancelled is_canceled cancellation_date storniert storniert_am
unset_values: no n false f null none na nan nat nein falsch non faux falso

# A status with a word that starts with one of these is no sale. They are written without accents.
cancelled_status_prefixes: >-
  cancel void fail refunded declined denied expired fraud trash draft storn abgebrochen fehlgeschlagen erstattet
  ruckerstattet annul echou rembourse anulad fallid reembolsad
partial_status_prefixes: partial partly teil partiel parcial
