# MANGO's 2023 datathon catalog and outfits.
#   outfit run examples/mango.yaml --data MANGO_FOLDER --out WORK
# It needs a split and questions that the public files lack. docs/quality.md says how to run without them.

items:
  path: product_data.csv
  columns:
    id: cod_modelo_color
    image: des_filename
    category: [des_product_type, des_product_family, des_product_category] # Finest first.
    colour: des_agrup_color_eng
    gender: des_sex
    age_group: des_age
  tags:
    - des_product_type
    - des_product_family
    - des_product_aggregated_family
    - des_product_category
    - des_agrup_color_eng
    - des_color_specification_esp
    - des_fabric
    - des_line
    - des_sex
    - des_age

outfits:
  path: outfit_data.csv
  columns: { outfit: cod_outfit, items: cod_modelo_color, split: split }

images: images

# What a caller of the HTTP API may filter on and see, beside the category, colour, gender and age group.
public: [des_product_type, des_product_family, des_product_aggregated_family, des_product_category, des_fabric, des_line]

slots:
  Outerwear: outerwear
  Tops: top
  Dresses, jumpsuits and Complete set: one-piece
  Bottoms: bottom
  Footwear: shoes
  Bags: bag
  Jewellery: jewellery
  Belts and Ties: accessory
  Glasses: accessory
  Hats, scarves and gloves: accessory
  Hairclip: accessory
  # The stylists put these in outfits too. As "other" they can be scored, and are never added to a look.
  Intimate: other
  Swimwear: other
  Wallets & cases: other
  Gadgets: other
  Glasses case: other
  Home: other
  Beauty: other

evaluate:
  questions: questions

explain:
  columns: [] # The catalog's colour groups call black "GREY", so colours are read from the photos.
