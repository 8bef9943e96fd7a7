# The ordinary names of each role's column, best first: English, then German, French and Spanish.
# Case, spaces and punctuation do not count.
id: >-
  item_id id sku product_id article_id item_no item_number item_code product_code article_number variant_sku sku_id
  product_number
  style_id reference ref code item artikelnummer artikelnr art_nr produktnummer référence réf ugs code_article
  referencia código codigo ean gtin
image: >-
  image image_link image_url image_path image_file image_filename image_name image_src images img img_url img_path
  main_image product_image photo photo_url photo_path photo_file picture main_image_url image_urls product_images
  photos base_image featured_image image_1 image_url_1 cover_media_url bild bild_url bilder produktbild foto fotos url_image
  lien_image imagen imágenes imagenes url_imagen file_name file path
category: >-
  article_type subcategory product_type product_type_name item_type garment_type unterkategorie produkttyp produktart
  sous_catégorie type_de_produit subcategoría subcategoria tipo_de_producto category category_name categories
  kategorie kategorien warengruppe catégorie categorie catégories categoría categoria categorías type typ tipo
  product_category google_product_category category_path breadcrumbs master_category product_group product_group_name
  family famille familia
slot: slot
title: >-
  title name product_name product_title item_name display_name product_display_name prod_name article_name item_title
  titel produktname artikelname bezeichnung artikelbezeichnung titre nom nom_du_produit désignation libellé título
  titulo nombre nombre_del_producto
price: >-
  price regular_price retail_price unit_price list_price variant_price initial_price original_price product_price
  full_price preis verkaufspreis vk_preis prix prix_ttc prix_de_vente precio pvp vk tarif_régulier
sale_price: >-
  sale_price final_price current_price special_price discounted_price selling_price angebotspreis sonderpreis
  aktionspreis prix_promo prix_soldé precio_rebajado precio_de_oferta precio_oferta
sale_period: sale_price_effective_date
sale_start: >-
  sale_start sale_start_date sale_starts sale_from sale_price_start_date date_sale_price_starts date_on_sale_from
  special_price_from_date special_from_date discount_from angebot_von angebot_ab aktionsbeginn
  datum_an_dem_angebotspreis_beginnt date_de_début_de_promo día_en_que_empieza_el_precio_rebajado
sale_end: >-
  sale_end sale_end_date sale_ends sale_to sale_until sale_price_end_date date_sale_price_ends date_on_sale_to
  special_price_to_date special_to_date discount_to angebot_bis aktionsende
  datum_an_dem_angebotspreis_endet date_de_fin_de_promo día_en_que_termina_el_precio_rebajado
stock: >-
  in_stock availability stock available stock_status is_in_stock is_available quantity qty stock_quantity stock_qty
  stock_level inventory inventory_quantity verfügbarkeit bestand lagerbestand menge disponibilité en_stock quantité
  disponibilidad existencias cantidad inventario on_hand vorrätig auf_lager lieferbar verfügbar disponible
gender: gender sex target_gender geschlecht sexe sexo género genero genre
age_group: age_group age altersgruppe tranche_d'âge âge grupo_de_edad edad
colour: >-
  colour color colour_name color_name base_colour base_color colour_group_name color_group product_color
  product_colour main_color main_colour color_pattern farbe farbname couleur coloris
size: size size_name product_size größe groesse taille pointure talla
group: item_group_id
link: link product_url product_link permalink url produktlink lien enlace
currency: currency currency_code price_currency währung devise moneda divisa
