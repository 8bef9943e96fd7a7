# What stylists know before they have seen a shop's outfits. Those outfits then say how far each clash holds there.
# To change it: `outfit rules > rules.yaml`, edit that file, and give it to `outfit run` as `--rules rules.yaml`.

# What goes together in a shop that has few outfits or none. Outfits are drawn by these weights, and learnt from.
# Each weight is in log odds. 0 turns its rule off.
agreement:
  appearance: 4 # How alike the encoder finds two photos, apart from what kind of item each is.
  texture: [1.5, 0, 4] # The same for their weave, their details and their parts.
  colour: 1
  words: 2.5 # Of titles and tags.
  # Items go together when they lie towards the same end of an axis.
  axes:
    warmth: { weight: 0.15, ends: [[warm winter clothes, thick wool clothes], [light summer clothes, beach holiday clothes]] }
    formality: { weight: 0.12, ends: [[smart tailored formal clothes, elegant office clothes], [casual sporty clothes, relaxed everyday clothes]] }
    evening: { weight: 0.05, ends: [[glamorous evening party clothes], [simple daytime clothes]] }
    street: { weight: 0.05, ends: [[urban streetwear clothes], [classic preppy clothes]] }
    brightness: { weight: 0.1, ends: [[bright colourful clothes], [muted neutral clothes]] }
    tone: { weight: 0.2, ends: [[warm earthy brown clothes], [cool grey blue clothes]] }
    climate: { weight: 0.17, ends: [[tropical summer fashion], [cold weather fashion]] }
    season: { weight: 0.13, ends: [[autumn fashion], [spring fashion]] }
    beach: { weight: 0.2, ends: [[beach resort wear], [city wear]] }
    occasion: { weight: 0.12, ends: [[wedding guest outfit], [weekend casual outfit]] }
    sport: { weight: 0.12, ends: [[athletic gym clothes], [non-sporty everyday clothes]] }
    youth: { weight: 0.13, ends: [[youthful trendy clothes], [mature conservative clothes]] }
    polish: { weight: 0.14, ends: [[nautical preppy style], [grunge style]] }
    metal: { weight: 0.12, ends: [[gold details], [silver details]] }
  slots: { shoes: 0.8, bag: 0.7, jewellery: 0.4, accessory: 0.6 } # How much these count, beside clothes.
  neutral_colours: [black, grey, white, beige, brown, khaki, navy, blue]
  two_loud_colours: -2 # Two different colours that are not neutral.
  clash: -5 # For each of the clashes below, times its severity.
  one_colour: 0.3 # The most often that two items of a look share their colour.
  extras: { outerwear: 0.3, bag: 0.6, jewellery: 0.4, accessory: 0.2 } # The share of outfits that have each.

# A reading asks the encoder which of some phrases fits a photo best. Each phrase implies some traits.
# {} stands for the garment.
readings:
  - slots: [outerwear, top, one-piece, bottom, shoes, bag, accessory]
    phrases:
      "plain {}": []
      "solid colour {}": []
      "plain black {}": []
      "plain white {}": []
      "plain beige {}": []
      "plain textured {}": []
      "{} with a small logo": []
      "floral print {}": [patterned]
      "striped {}": [patterned]
      "checked plaid {}": [patterned]
      "polka dot {}": [patterned]
      "leopard print {}": [patterned]
      "zebra print {}": [patterned]
      "snake print {}": [patterned]
      "geometric print {}": [patterned]
      "paisley print {}": [patterned]
      "tie-dye print {}": [patterned]
      "camouflage print {}": [patterned]
  - slots: [outerwear, top]
    phrases:
      "sleeveless {}": []
      "short sleeve {}": [short-sleeved]
      "long sleeve {}": [long-sleeved]
  - slots: [outerwear]
    phrases:
      wool coat: [wintry]
      trench coat: []
      faux fur coat: [wintry]
      teddy fleece jacket: [wintry]
      puffer jacket: [wintry, padded]
      hooded puffer jacket: [wintry, padded, hooded]
      puffer vest: [wintry, padded]
      quilted jacket: [padded]
      hooded parka: [wintry, hooded]
      hooded rain jacket: [hooded]
      zip-up hoodie: [hooded, sporty, soft]
      track jacket: [sporty]
      blazer: [tailored]
      linen blazer: [tailored, summery]
      tweed jacket: [tailored]
      suit waistcoat: [tailored]
      sequin jacket: [dressy]
      denim jacket: [denim]
      leather jacket: []
      bomber jacket: []
      cotton jacket: []
      overshirt: []
      knit cardigan: [soft]
  - slots: [top]
    phrases:
      t-shirt: []
      tank top: []
      crop top: []
      polo shirt: []
      blouse: []
      shirt: []
      denim shirt: [denim]
      linen shirt: [summery]
      short sleeve resort shirt: [summery]
      crochet top: [summery]
      satin camisole: [dressy]
      sequin top: [dressy]
      fine-knit sweater: []
      chunky knit sweater: [wintry, thick]
      turtleneck sweater: [wintry]
      knit cardigan: [thick]
      sweatshirt: [thick]
      hoodie: [hooded, sporty, thick]
      sports top: [sporty]
      fleece top: [wintry, sporty, thick]
      puffer vest: [wintry, padded, thick, gilet]
      zip-up gilet: [thick, gilet]
      suit waistcoat: [tailored]
  - slots: [one-piece]
    phrases:
      dress: []
      shirt dress: []
      jumpsuit: []
      sundress: [summery]
      linen dress: [summery]
      crochet beach dress: [summery]
      knitted sweater dress: [wintry]
      denim dress: [denim]
      evening gown: [dressy]
      sequin party dress: [dressy]
      satin slip dress: [dressy]
  - slots: [bottom]
    phrases:
      trousers: []
      chinos: []
      cargo trousers: []
      leggings: []
      leather trousers: []
      jeans: [denim]
      suit trousers: [tailored]
      linen trousers: [summery]
      corduroy trousers: [wintry]
      sweatpants: [sporty]
      track pants: [sporty]
      shorts: [summery]
      denim shorts: [denim, summery]
      sweatshorts: [sporty, summery]
      swim shorts: [sporty, summery]
      skirt: []
      mini skirt: []
      denim skirt: [denim]
      satin skirt: [dressy]
      sequin skirt: [dressy]
  - slots: [shoes]
    phrases:
      sneakers: []
      running shoes: [sporty]
      loafers: []
      ballet flats: []
      derby shoes: [tailored]
      high heel pumps: [dressy]
      high heel sandals: [dressy]
      flat sandals: [summery]
      flip-flops: [summery, sporty]
      espadrilles: [summery]
      ankle boots: []
      knee-high boots: [wintry]
      padded snow boots: [wintry]
      slippers: [sporty]
  - slots: [bag]
    phrases:
      leather handbag: []
      shoulder bag: []
      tote bag: []
      backpack: [sporty]
      sports bag: [sporty]
      straw beach bag: [summery]
      evening clutch: [dressy]
  - slots: [accessory]
    phrases:
      belt: []
      sunglasses: []
      silk scarf: []
      hair clip: []
      socks: []
      necktie: [tailored]
      wool scarf: [wintry]
      beanie: [wintry]
      gloves: [wintry]
      baseball cap: [sporty]
      straw hat: [summery]

# Words in an item's title, category or pattern column that settle a trait, whatever the photo seems to show.
words:
  patterned: [patterned, all over pattern, floral, striped, stripe, stripes, dot, dots, checked, check, plaid, tartan, gingham, houndstooth, polka, leopard, zebra, paisley, camouflage]
  hooded: [hoodie, hooded, hoody]
  padded: [puffer, padded]
  denim: [denim, jeans]
  wintry: [puffer, parka, fleece, teddy, beanie, gloves, mittens, shearling]
  summery: [linen, swim, bikini, espadrilles, flip-flops, straw, sweatshorts]
  warm: [sweater, jumper, cardigan, turtleneck, hoodie, sweatshirt, coat, boots, scarf, wool]
  bare: [shorts, sandals, flip flop, flip-flops, espadrilles]
  sporty: [joggers, sweatpants, sweatshorts, tracksuit, running, sports]
  tailored: [blazer, suit, tuxedo]
  dressy: [sequin, sequins, sequined, gown]
  short-sleeved: [short-sleeved, short sleeve]
  long-sleeved: [long-sleeved, long sleeve]

# Two traits that should not meet, where every item has the trait "any".
# `severity` is the belief in that, from 0 to 1, before any outfit is seen. Whatever the outfits then do, the
# search keeps the share `caution` of it, 0.4 unless given: breaking a rule well takes a person.
clashes:
  - { traits: [patterned, patterned], attribute: pattern, better: plain, severity: 0.9, reason: both are patterned,
      slots: [[outerwear, top, one-piece, bottom], [outerwear, top, one-piece, bottom]] }
  - { traits: [patterned, patterned], attribute: pattern, better: plain, severity: 0.6, reason: both are patterned,
      slots: [[shoes, bag, accessory], [outerwear, top, one-piece, bottom, shoes, bag]] }
  - { traits: [hooded, hooded], attribute: hood, better: no hood, severity: 0.95, reason: both have a hood,
      slots: [[outerwear], [top]] }
  - { traits: [padded, padded], attribute: layering, severity: 0.95, reason: both are padded,
      slots: [[outerwear], [top]] }
  - { traits: [gilet, any], attribute: layering, severity: 0.45, reason: a gilet needs a top under it,
      slots: [[top], [outerwear, bottom]] }
  - { traits: [soft, thick], attribute: layering, severity: 0.8, reason: both are soft and bulky layers,
      slots: [[outerwear], [top]] }
  - { traits: [short-sleeved, long-sleeved], attribute: sleeve, severity: 0.9, reason: short sleeves go over long ones,
      slots: [[outerwear], [top]] }
  - { traits: [short-sleeved, short-sleeved], attribute: sleeve, severity: 0.45, reason: both have short sleeves,
      slots: [[outerwear], [top]] }
  - { traits: [denim, denim], attribute: fabric, severity: 0.5, reason: both are denim,
      slots: [[outerwear, top], [top, one-piece, bottom]] }
  - { traits: [wintry, summery], attribute: season, severity: 0.9, reason: one is for winter and the other for summer }
  - { traits: [warm, bare], attribute: season, severity: 0.5, caution: 0, reason: one is for cold days and the other for hot ones }
  - { traits: [wintry, bare], attribute: season, severity: 0.5, caution: 0, reason: one is for cold days and the other for hot ones }
  - { traits: [sporty, dressy], attribute: formality, severity: 0.9, reason: one is sporty and the other dressy }
  - { traits: [sporty, tailored], attribute: formality, severity: 0.7, reason: one is sporty and the other tailored }

# What a look can be for. These name a model's styles, and sharpen a request's `text` when it has one of the words.
occasions:
  office wear:
    phrase: smart tailored office workwear
    words: [office, work, business, interview, meeting]
    favour: [tailored]
    avoid: [sporty]
  evening wear:
    phrase: glamorous evening party outfit
    words: [wedding, party, evening, cocktail, gala, formal, prom]
    favour: [dressy, tailored]
    avoid: [sporty, denim, hooded, padded, thick]
  summer wear:
    phrase: summer beach holiday clothes
    words: [beach, summer, resort, poolside, tropical, heatwave]
    favour: [summery]
    avoid: [wintry, padded, thick]
  winter wear:
    phrase: warm cosy winter clothes
    words: [winter, snow, ski, cold]
    favour: [wintry]
    avoid: [summery]
  sportswear:
    phrase: sporty athleisure gym clothes
    words: [gym, sport, sports, sporty, workout, running]
    favour: [sporty]
    avoid: [tailored, dressy]
  casual wear: { phrase: relaxed everyday casual basics }
  denim wear: { phrase: denim jeans outfit }
  romantic wear: { phrase: romantic feminine floral clothes }
  streetwear: { phrase: urban oversized streetwear }

# Who an item is for, where the catalog does not say.
audiences:
  female: ["women's {}", "ladies' {}"]
  male: ["men's {}", "{} for men"]
  adult: ["women's {}", "men's {}"]
  kids: ["children's {}", "little girl's {}", "little boy's {}", "baby {}"]

# What a photo may show, for an item whose words do not settle its slot.
slots:
  outerwear: [coat, trench coat, puffer jacket, parka, blazer, denim jacket, leather jacket, bomber jacket, suit waistcoat, padded gilet, poncho, cardigan, overshirt jacket]
  top: [t-shirt, long sleeve top, tank top, crop top, blouse, shirt, polo shirt, sweater, turtleneck sweater, sweater vest, sweatshirt, hoodie, bodysuit, knit top, strapless top, knit sweater]
  one-piece: [dress, mini dress, maxi dress, shirt dress, knitted dress, slip dress, jumpsuit, playsuit, dungarees, short dress, sleeveless dress, blazer dress, tunic dress, wrap dress, fitted dress, flowy dress, romper]
  bottom: [trousers, wide leg trousers, jeans, leggings, sweatpants, shorts, denim shorts, skirt, mini skirt, midi skirt, maxi skirt]
  shoes: [shoes, sneakers, boots, sandals, high heels, loafers]
  bag: [handbag, shoulder bag, tote bag, backpack, clutch bag, small handbag]
  jewellery: [earrings, necklace, bracelet, ring, wristwatch]
  accessory: [belt, sunglasses, eyeglasses, scarf, silk scarf, hat, beanie, baseball cap, gloves, necktie, headband, hair clip, scrunchie]
  other: [bra, panties, men's underwear, bikini top, bikini bottoms, one-piece swimsuit, socks, sheer tights, pyjama set, wallet, card holder, cosmetic pouch, phone case, umbrella, perfume bottle, candle, cushion, bedding, homeware]
