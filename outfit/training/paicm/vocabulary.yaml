# The attributes that are predicted zero-shot. Each value has the words that describe it, where {} is the garment.
# A project file changes, adds or removes an attribute under `explain.vocabulary`.
pattern:
  slots: [outerwear, top, one-piece, bottom, shoes, bag]
  values:
    solid: plain {}
    floral: floral print {}
    striped: striped {}
    checked: checked plaid {}
    polka dot: polka dot {}
    animal print: leopard print {}
    graphic: slogan graphic print {}
    geometric: geometric print {}
fabric:
  slots: [outerwear, top, one-piece, bottom]
  values:
    cotton: cotton {}
    denim: denim {}
    knit: knitwear {}
    leather: leather {}
    satin: satin {}
    chiffon: chiffon {}
    linen: linen {}
    wool: wool tweed {}
    lace: lace {}
    sequins: sequin {}
sleeve:
  slots: [top, one-piece]
  values:
    sleeveless: sleeveless {}
    short: short sleeve {}
    long: long sleeve {}
neckline:
  slots: [top, one-piece]
  values:
    round: round neck {}
    v-neck: v-neck {}
    square: square neck {}
    high: turtleneck {}
    collar: collared button-up {}
    straps: spaghetti strap {}
    strapless: strapless {}
length:
  slots: [one-piece]
  values:
    short: mini {}
    knee-length: knee-length {}
    long: long ankle-length {}
fit:
  slots: [outerwear, top, one-piece, bottom]
  values:
    fitted: tight slim fit {}
    regular: straight {}
    loose: loose oversized {}
material:
  slots: [shoes, bag]
  values:
    leather: leather {}
    suede: suede {}
    canvas: canvas fabric {}
    raffia: woven raffia {}
    metallic: shiny metallic {}
heel:
  slots: [shoes]
  values:
    flat: flat {}
    block: chunky high heel {}
    stiletto: stiletto heel {}
    platform: platform wedge {}
finish:
  slots: [jewellery]
  values:
    gold: gold {}
    silver: silver {}
    pearl: white pearl {}
    crystal: crystal rhinestone {}
    beaded: colourful beaded resin {}
