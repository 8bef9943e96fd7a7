# Retail words and the slot that they name, by language. They are written without accents.
# A plural matches its singular; a word that is listed as a plural matches only so.
#
#   nouns        The last one in a name wins: a "shirt dress" is a dress. With `noun_first`, the first one does.
#   doubtful     Words that may name any of these slots. They count only in a name that has no noun.
#   departments  These decide wherever they stand: a "pyjama shirt" is not a top, nor is "Swimwear > Tops".
#   breaks       A title's garment comes before these: "Linen dress with belt".
#   markers      Other words that show a catalog to be in this language.
#   homonyms     Words that mean something else in English, and so count only in a catalog in this language.
#   modifiers    Words that turn a noun beside them into a description of another garment. English only.
#   ensembles    Nouns for several garments. As a category, one yields to a title that names a single garment.
en:
  breaks: with, in, for, by, w
  modifiers:
    # After a top, outerwear or anything that is not a garment: "Midi dress shirt collar", "Coat shawl collar".
    garment_parts: collar, collared, neck, necked, neckline, lapel, sleeve, sleeved, style, effect, inspired, overlay
    # After anything that is not a garment, a shoe or a bag: "Trousers tie waist", "Blouse scarf print".
    details: >-
      waist, waisted, front, back, side, shoulder, hem, cuff, strap, toe, loop, pocket, detail, detailing, trim, print,
      printed, pattern, motif, graphic, dye, dyed, stitch, work, fastening, closure, embellished, embellishment,
      embroidery, embroidered, applique, up, wrap, green
    # Before an accessory that follows a garment: "Blouse neck tie", "Coat detachable belt".
    attachments: neck, waist, front, back, side, shoulder, halter, self, bow, detachable, removable, attached, matching
    # Wherever the name has another noun: "Jeans boot cut", "Linen shirt co-ord".
    phrases: boot cut, boot leg, paper bag, co ord, coord
  ensembles: co ord, coord, two piece, suit, pantsuit, tracksuit, tuxedo, outfit set, garment set
  nouns:
    outerwear: >-
      outerwear, outer, coat, overcoat, raincoat, peacoat, topcoat, sportcoat, trench, trenchcoat, jacket, jkt, blazer,
      parka, anorak, windbreaker, bomber, puffer, gilet, waistcoat, cape, poncho, cloak, shacket, overshirt, kimono,
      bolero, shrug, cardigan, cardi, rainwear, suit vest, softshell
    top: >-
      top, topwear, shirt, tshirt, tee, blouse, sweater, jumper, pullover, knitwear, knits, sweatshirt, hoodie, hoody,
      polo, poloshirt, tank, tanktop, camisole, cami, tunic, bodysuit, turtleneck, rollneck, roll neck, henley, kurta,
      kurti, bustier, corset, sweater vest, crewneck, button up, button down, singlet, longsleeve, slipover
    one-piece: >-
      one piece, onepiece, all body, full body, dress, sundress, minidress, shirtdress, gown, frock, jumpsuit, playsuit,
      romper, overall, dungarees, boilersuit, catsuit, pinafore, kaftan, caftan, saree, sari, lehenga, abaya, suit,
      pantsuit, tracksuit, tuxedo, co ord, coord, outfit set, garment set, two piece, leotard, unitard,
      salwar kameez
    bottom: >-
      bottom, bottomwear, trouser, trs, pant, jean, chino, slacks, shorts, bermuda, skirt, miniskirt, skort, legging,
      jegging, tregging, jogger, sweatpant, sweatshorts, trackpant, culotte, capri, palazzo, cargos, kilt, salwar,
      churidar, cut off
    shoes: >-
      shoe, footwear, boot, bootie, sandal, sneaker, trainer, heel, flats, loafer, moccasin, mule, clog, espadrille,
      slipper, slides, flip flop, oxfords, brogue, derby, wedges, stiletto, ballerina, ballet flat, plimsoll, slingback,
      high tops, low tops, lace ups, mary jane
    bag: >-
      bag, handbag, tote, clutch, purse, satchel, backpack, rucksack, crossbody, briefcase, shopper, hobo, fanny pack,
      duffel, duffle, holdall, bumbag, daypack
    jewellery: >-
      jewellery, jewelry, jewelery, necklace, earring, ring, bracelet, bangle, brooch, pendant, choker, anklet, charm,
      watch, cufflink, cuff link, hoops, studs, ear cuff
    accessory: >-
      hair accessory, belt, hat, cap, beanie, beret, fedora, headwear, scarf, scarves, shawl, stole, snood, foulard,
      kerchief, bandana, glove, mitten, sunglasses, glasses, eyeglasses, eyewear, tie, necktie, bowtie, suspenders,
      braces, headband, hairband, hair band, alice band, hair clip, hairclip, hair claw, claw clip, hair pin, barrette,
      scrunchie, turban, pocket square, earmuff, balaclava, dupatta, visor
    other: >-
      wallet, card holder, cardholder, card case, coin purse, money clip, pouch, cosmetic bag, grooming bag, wash bag,
      keyring, key ring, keychain, key chain, umbrella, handkerchief, sock, tights, stockings, hosiery, bra, bralette,
      briefs, knicker, panty, thong, boxer, boxer shorts, trunks, undershirt, bathrobe, dressing gown, chemise,
      cover up, costume, glasses case, apron, luggage, suitcase
    skip: >-
      gift card, giftcard, voucher, donation, download, gift wrap, gift bag, wrap bag, candle, cushion, pillow, blanket, duvet,
      quilt, towel, rug, curtain, vase, mug, cup, bottle, tumbler, plate, lamp, lights, chair, stool, table, sofa,
      mirror, poster, sticker, book, notebook, toy, perfume, cologne, lipstick, mascara, nail polish, shampoo, soap,
      lotion, phone case, headphone, shoe care, shoe polish, shoelace, insole, hanger, gift box, jewellery box,
      jewelry box, cleaner, bed, desk, clock, bedspread, cookware, drinkware, dinnerware, deodorant, moisturizer,
      eyeliner, eyeshadow, lip gloss, napkin ring, sleeping bag, bean bag, tea bag, laundry bag, storage, wall art,
      breast pump, dog coat, dog jacket, dog sweater, dog wear
  doubtful:
    vest: outerwear top
    fleece: top outerwear
    jersey: top
    knit: top
    hood: top
    denim: bottom outerwear
    short: bottom
    robe: other one-piece
    pump: shoes
    wedge: shoes
    chain: jewellery
  departments:
    other: >-
      underwear, innerwear, lingerie, intimate, shapewear, sleepwear, nightwear, nightgown, nightdress, pyjama, pajama,
      pj, swim, swimwear, swimsuit, bathing suit, bikini, tankini, wetsuit
    skip: >-
      home garden, home living, home improvement, homeware, home decor, decor, furniture, bedding, kitchen, lighting,
      beauty, makeup, cosmetics, skincare, haircare, fragrance, personal care, electronics, stationery, food, grocery,
      feeding, diapering, pet, shoe accessories, handbag wallet accessories, watch accessories, tech accessories,
      home accessories, bath accessories, bed accessories, office accessories, fireplace accessories,
      arts entertainment, business industrial, cameras optics, hardware, media, office supplies, religious ceremonial,
      software, sporting goods, toys games, vehicles parts

# German joins its words, so these also match the end of a word: "Sommerkleid".
de:
  compounds: true
  breaks: mit, aus, fur, im, von
  markers: mit, aus, fur, und, damen, herren, kinder, bekleidung, schwarz, weiss
  homonyms: rock, hose, hut, ring, ringe, slip, mantel, body, uhr, hosen
  nouns:
    outerwear: jacke, jacken, mantel, maentel, weste, westen, sakko, blouson, oberbekleidung
    top: >-
      hemd, hemden, bluse, blusen, pulli, oberteil, oberteile, strick, strickmode, strickwaren, tunika, body, shirt,
      pullover, pullunder
    one-piece: kleid, kleider, einteiler, latzhose, anzug, anzuge, dirndl
    bottom: hose, hosen, rock, rocke, roecke, jeans
    shoes: >-
      schuh, schuhe, stiefel, stiefelette, stiefeletten, sandale, sandalen, sandalette, sandaletten, pantolette,
      pantoletten, schnurer
    bag: tasche, taschen, rucksacke, beutel
    jewellery: schmuck, kette, ketten, ring, ringe, ohrring, ohrringe, ohrstecker, creolen, armband, armbander, armreif, uhr, uhren, anhanger, brosche
    accessory: gurtel, schal, tuch, tucher, hut, hute, mutze, mutzen, kappe, handschuh, handschuhe, brille, brillen, krawatte, krawatten, haarschmuck, stirnband
    other: >-
      socke, socken, strumpf, strumpfe, strumpfhose, strumpfhosen, unterhose, unterhosen, unterhemd, unterhemden, bh,
      slip, bademantel, geldborse, geldborsen, geldbeutel, portemonnaie, schirm, schlusselanhanger
    skip: gutschein, gutscheine, geschenkkarte, kerze, kerzen, kissen, decke, handtuch, handtucher, tasse, parfum, schuhpflege
  departments:
    other: >-
      wasche, dessous, bademode, bademoden, badeanzug, badeanzuge, badehose, badehosen, badeshorts, schlafanzug,
      schlafanzuge, nachthemd, nachthemden
    skip: wohnen, mobel, heim garten, haushalt, kosmetik, bettwasche, spielzeug, elektronik, gesundheit schonheit

fr:
  noun_first: true
  breaks: avec, en, pour, a
  markers: avec, pour, et, femme, homme, enfant, vetements, longue, courte, manches, noir, noire, blanc, blanche, imprimee, en lin, en coton
  homonyms: robe, chemise, pull, haut, costume, body, slip, basket, gilet, culotte, sac, mule, bas, ensemble, sweat, montre
  nouns:
    outerwear: veste, manteau, manteaux, blouson, doudoune, impermeable, gilet, caban, vetements exterieur
    top: chemise, chemisier, haut, pull, sweat, debardeur, tunique, body, caraco, maille, mariniere
    one-piece: robe, combinaison, combishort, salopette, costume, tailleur, ensemble
    bottom: pantalon, jupe, minijupe, pantacourt, bas
    shoes: chaussure, botte, bottine, basket, sandale, escarpin, mocassin, ballerine, sabot, chausson
    bag: sac, cabas, pochette, sacoche, besace, maroquinerie
    jewellery: bijou, bijoux, collier, bague, boucles doreilles, creoles, pendentif, broche, montre
    accessory: ceinture, echarpe, chapeau, chapeaux, bonnet, casquette, gants, lunettes, cravate, chouchou, serre tete
    other: chaussette, collant, soutien gorge, soutiens gorge, culotte, slip, calecon, peignoir, robe de chambre, portefeuille, porte monnaie, parapluie, porte cles
    skip: carte cadeau, cartes cadeaux, bougie, coussin, serviette, parfum
  departments:
    other: sous vetements, maillot de bain, maillots de bain, de nuit, nuisette, short de bain
    skip: maison et jardin, decoration, meubles, beaute, jouets

es:
  noun_first: true
  breaks: con, de, para
  markers: con, para, mujer, hombre, ropa, prendas, largo, larga, corto, corta, manga, negra, blanco, blanca, estampado
  homonyms: collar, jersey, mono, americana, body, bata, media, panty, peto, bota, conjunto
  nouns:
    outerwear: abrigo, chaqueta, cazadora, americana, chaleco, gabardina, plumifero, chamarra, rebeca
    top: camiseta, camisa, blusa, jersey, jerseis, sueter, sudadera, playera, remera, body, superiores
    one-piece: vestido, mono, peto, traje, conjunto, enterizo
    bottom: pantalon, pantalones, falda, minifalda, vaqueros, tejanos, mallas
    shoes: zapato, calzado, bota, botin, botines, sandalia, zapatilla, tacones, mocasin, mocasines, bailarina, alpargata
    bag: bolso, bolsa, mochila, bandolera, rinonera
    jewellery: joya, joyeria, bisuteria, collar, collares, pendiente, arete, anillo, pulsera, colgante, reloj, relojes
    accessory: cinturon, cinturones, bufanda, panuelo, sombrero, gorro, gorra, guantes, gafas, corbata, diadema
    other: calcetin, calcetines, medias, sujetador, sujetadores, braga, calzoncillo, bata, cartera, monedero, paraguas, llavero
    skip: tarjeta regalo, tarjeta de regalo, cojin, cojines, toalla, taza
  departments:
    other: ropa interior, lenceria, pijama, camison, banador, banadores, traje de bano, trajes de bano, ropa de bano
    skip: casa y jardin, hogar, decoracion, muebles, belleza, juguetes
