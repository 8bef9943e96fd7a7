# Words that may accompany a role's name in a header, as in "Preis inkl. MwSt.". English, German, French and Spanish.
any_role:
  # These do not change what the column holds. Nor does a currency code.
  neutral: >-
    1 01 shop web webshop website site online onlineshop storefront main primary default current new variant product
    item article artikel produkt haupt aktuell aktueller neu neuer boutique produit actuel principal tienda producto
    actual in im on en de du del la per pro par por fr es eu uk us
  # With one of these, the column is about something else.
  unrelated: >-
    id ids code codes nr no number nummer type typ art label alt text position date datum fecha from to since until
    ab bis note notes comment group gruppe class range band tier rule policy tracker system chart guide hex
    rgb tag seo meta slug length width height weight gewicht supplier vendor manufacturer lieferant hersteller
    fournisseur proveedor brand marke old previous was alter ancien anterior parent min max minimum maximum change
    updated history currency währung
image:
  neutral: url urls link src path file name datei pfad
price:
  neutral: >-
    vat tax taxes mwst ust tva iva unit each stück stk piece unité unidad regular normal standard base retail consumer
    customer b2c public vk verkauf verkaufs laden end endkunde endkunden vente venta pvp
  # The price includes tax, so it outranks any other.
  gross: incl inc inkl inklusive including included inclusive gross brutto ttc incluido con with mit
  # The column is the sale price.
  sale: sale promo special offer reduced discounted aktion aktions angebot reduziert soldé oferta rebajado
  # Shoppers do not pay these.
  cost: cost costs purchase purchasing buy buying landed ek einkauf einkaufs einstands achat coût revient coste costo compra
  trade: >-
    trade wholesale b2b dealer reseller distributor business staff employee member members vip supplier vendor net nett
    netto neto excl ex exc excluding excluded exclusive exkl without before ohne zzgl ht hors sin händler grosshandel
    grosshandels mitarbeiter lieferant lieferanten hersteller fournisseur revendeur gros grossiste proveedor mayorista
    mayor distribuidor
  unrelated: compare streich grund shipping delivery versand livraison envío kg barré view display
stock:
  neutral: >-
    total free available sellable salable saleable level status qty quantity count units pcs pieces left not editable
    stück stk menge gesamt frei freier verfügbar verfügbarer waren unités disponible unidades
  unrelated: >-
    incoming committed reserved unavailable allocated damaged sold ordered order orders reorder safety low threshold
    out value cost pack box case carton cart manage managed track config notify decimal increments days age unit
    reserviert bestellt mindest melde wert réservé commandée reservado pedida
