# Words that say who an item is for, in English, German, French, Spanish, Italian and Dutch. Accents do not count.
# Each list gives a gender, an age group, or both.
- { gender: female, age_group: adult, words: "women, womens, woman, womans, womenswear, ladies, ladieswear, lady, maternity, mama, for her, damen, frauen, damenmode, femme, femmes, mujer, mujeres, senora, dama, donna, dames" }
- { gender: male, age_group: adult, words: "men, mens, man, mans, menswear, gents, for him, herren, manner, maenner, herrenmode, homme, hommes, hombre, hombres, caballero, uomo, heren" }
- { gender: female, age_group: kids, words: "girl, girls, girlswear, madchen, maedchen, fille, filles, nina, ninas, chica, chicas, bambina, meisjes" }
- { gender: male, age_group: kids, words: "boy, boys, boyswear, jungen, jungs, garcon, garcons, nino, chico, chicos, bambino, jongens" }
- { gender: female, words: "female, weiblich, feminin, femenino" }
- { gender: male, words: "male, mannlich, maennlich, masculin, masculino" }
- { gender: unisex, words: "unisex, unisexe, mixte" }
- { age_group: adult, words: "adult, adults, all ages, erwachsene, adulte, adultes, adulto, adultos" }
- { age_group: kids, words: "kid, kids, kidswear, child, children, childrens, childrenswear, junior, youth, teen, teens, kinder, kind, kindermode, enfant, enfants, ninos, infantil, bambini, kinderen" }
- { age_group: baby, words: "baby, babies, babys, newborn, infant, infants, toddler, toddlers, kleinkind, neugeborene, bebe, bebes" }

# German joins these to the garment: "Damenjacke".
- { gender: female, age_group: adult, prefixes: "damen" }
- { gender: male, age_group: adult, prefixes: "herren" }
- { gender: female, age_group: kids, prefixes: "madchen, maedchen" }
- { gender: male, age_group: kids, prefixes: "jungen" }
- { age_group: kids, prefixes: "kinder" }

# These say nothing, though they hold such a word.
- { words: "baby blue, baby pink, baby yellow, baby doll, baby tee, baby t, baby rib, baby cord, baby alpaca, baby cashmere, kid leather, kid mohair, kid suede, boy short, boy shorts, boy leg, boy fit, man made, of a kind, spider man, iron man" }
- { words: "baby shower, baby bump, baby reveal, baby moon, baby green, baby lilac, baby fit, baby locked, mama and baby, mum and baby, mom and baby, girls night, girls nights, girls trip, girls weekend, girls holiday, girls club, girl power, girl boss, it girl, it girls, boys night, boys trip, boys club, beach boys, spice girls, mean girls, gilmore girls, teen spirit" }

# In a title or a tag these are mostly names or slogans, so they count only in a column such as a category.
- { only_in_columns: "lady, mama, man, woman, girl, boy, kid, kind, child, junior, nina, nino, chica, chico, dama, donna, dames, fille, garcon, bebe, male, female, adult, teen" }

# A tag gives a child's age only if it also names a garment, or has no other words but these: "Kids sale", "gender:boys".
- { tag_qualifiers: "age, ages, group, gender, department, category, collection, type, shop, all, and, sale, new, in, clothing, clothes, apparel, wear, fashion, accessories, s, m, y, months, years, size, bekleidung, mode, ropa, vetements" }

# Women's ranges use these as tags too, so a tag of one of them alone gives no age group.
- { ambiguous_tags: "girls, boys, madchen, maedchen, jungs, filles, chicas, chicos" }
