# Each shape is a list of strokes on a 100 x 100 canvas, drawn in order: "KIND INK x,y x,y ...".
# KIND is fill, line (thin), strap (thick) or dots. INK is one of INKS in garments.py.
# A point that ends in ~ is a curve's control point. Shapes are mirrored about x = 50, except for shoes.

Blazer:
  - fill lining 50,12 41,11 41,55 50,55
  - fill cloth 41,11 26,17~ 21,24~ 11,80 21,82 30,40
  - fill cloth 41,11 27,17 29,42~ 32,56~ 27,87 47,89~ 50,76 50,52
  - fill shade 41,10 34,22 38,25 34,28 50,55 44,28~
  - fill shade 31,68 42,69 42,73 31,72
  - dots metal 50,59 50,68
Cardigan:
  - fill lining 50,14 40,12 40,50 50,50
  - fill cloth 40,13 24,18~ 15,46~ 9,68~ 14,74 23,75 31,40
  - fill shade 14,73 23,74 22,80 14,79
  - fill cloth 40,13 28,18 28,74 50,74 50,44
  - fill shade 29,73 50,73 50,80 29,80
  - strap shade 40,13 44,31~ 50,44 50,78
  - line seam 33,56 43,56 43,66 33,66 33,56
  - dots trim 50,48 50,57 50,66 50,75
Coat:
  - fill lining 50,7 42,6 42,45 50,45
  - fill cloth 42,7 28,11~ 24,20~ 15,66 24,68 33,30
  - fill cloth 42,7 30,12 35,46 25,92 50,94 50,36
  - fill shade 42,5 33,15 39,18 35,22 50,40 45,20~
  - fill leather 50,44 34,44 34,49 50,49
  - line seam 38,57 35,68
  - dots leather 45,56 45,65 45,74
Jacket:
  - fill cloth 40,17 22,21~ 12,48~ 8,68~ 13,74 22,75 31,42
  - strap trim 29,22 20,32~ 13,69
  - fill shade 13,73 22,74 21,80 13,79
  - fill cloth 50,24 40,17 29,21 26,68~ 29,75 50,75
  - fill shade 50,74 29,74 30,82 50,82
  - fill lining 50,13 40,12 50,26
  - fill shade 40,12 37,19 50,30 50,24
  - line trim 50,26 50,82
  - line seam 38,54 34,66

Shirt:
  - fill cloth 41,15 25,19~ 20,30~ 11,75 20,77 31,40
  - fill shade 11,74 20,76 19,82 10,80
  - fill cloth 50,20 41,15 28,20 30,52~ 28,80 40,87~ 50,87
  - fill lining 50,12 42,12 50,24
  - fill shade 42,11 38,17 43,28 50,22
  - line seam 47.5,26 47.5,86
  - dots trim 50,31 50,42 50,53 50,64 50,75
Sweater:
  - fill cloth 41,19 23,23~ 15,48~ 10,76 20,78 31,44
  - fill shade 11,75 19,77 18,84 11,83
  - fill cloth 50,20 41,19 28,24 29,77 50,77
  - fill shade 50,76 30,76 31,84 50,84
  - fill shade 50,11 41,10 40,22 50,24
Blouse:
  - fill cloth 38,20 22,20~ 11,40~ 15,50 28,52 33,36
  - fill shade 15,48 28,50 28,54 15,52
  - fill cloth 50,60 33,62 23,80 32,85~ 40,81~ 50,85
  - fill cloth 50,35 41,33~ 38,19 29,22 28,44~ 34,64 50,64
  - strap shade 34,63 50,64
  - line seam 40,67 36,80
  - dots trim 50,41 50,48 50,55
Tunic:
  - fill cloth 40,15 25,18~ 18,42~ 5,66 16,74~ 25,72 32,38
  - fill cloth 50,36 44,24~ 40,14 29,19 31,46~ 24,86 38,90~ 50,90
  - strap trim 40,15 44,25~ 50,36
  - line trim 25,80 38,84~ 50,84
  - line leather 47,32 46,52
  - dots leather 46,53
Camisole:
  - strap shade 38,14 37,36
  - fill cloth 50,42 37,30 31,38~ 28,43 32,60~ 27,84 38,88~ 50,88
  - line trim 29,43 32,39~ 37,32 50,44
  - line seam 30,51 40,54~ 50,51
T-shirt:
  - fill lining 50,19 40,17 42,28 50,28
  - fill cloth 50,27 42,26~ 40,17 24,22~ 9,41 21,49 29,40 28,84 50,85
  - strap shade 40,18 42,26~ 50,27
  - line seam 26,23 29,40
Hoodie:
  - fill cloth 39,24 22,28~ 13,54~ 9,79 19,81 30,48
  - fill shade 10,78 19,80 18,86 10,85
  - fill cloth 50,24 39,24 27,29 27,80 50,80
  - fill shade 50,79 28,79 29,87 50,87
  - fill shade 50,7 37,7~ 31,26~ 50,36
  - fill lining 50,13 41,13~ 39,23~ 50,32
  - line trim 45,34 44,50
  - line seam 50,60 39,60 34,74 50,74

Sheath dress:
  - fill cloth 50,17 43,16~ 41,7 33,9 35,21~ 32,26 39,42~ 31,58~ 36,93 50,93
  - fill dark 50,40 37,40 37,44 50,44
  - dots metal 50,42
Maxi dress:
  - fill cloth 41,6 30,8~ 22,26 32,29 37,20
  - fill cloth 50,32 39,32 31,62~ 21,91 35,96~ 50,95
  - fill cloth 50,22 42,5 34,8 38,33 50,33
  - strap leather 39,33 50,33
  - line seam 33,55 42,58~ 50,58
  - line seam 27,75 39,79~ 50,79
Sundress:
  - strap shade 41,9 40,26
  - fill cloth 50,42 39,42 24,62~ 14,83 24,90~ 33,87~ 42,92~ 50,90
  - fill cloth 50,27 42,20~ 34,25 39,43 50,43
  - strap trim 39,43 50,43
  - line seam 42,48 31,84
Polo dress:
  - fill cloth 50,14 42,10 30,13~ 20,29 30,34 34,27 37,46~ 26,88 50,90
  - fill trim 42,8 39,13 44,21 50,15
  - line trim 50,16 50,31
  - strap trim 28,84 50,86

Trousers:
  - fill cloth 50,11 35,11 30,30~ 33,93 45,93 50,36
  - fill shade 50,7 35,7 35,12 50,12
  - line seam 39,13 38,20~ 33,24
  - line seam 40,30 39,92
  - line seam 50,12 50,30
  - dots metal 50,9.5
Flared trousers:
  - fill cloth 50,11 37,11 31,28~ 36,58~ 23,92 46,94 46,60~ 50,36
  - fill leather 50,7 37,7 36,12 50,12
  - line seam 42,13 41,21~ 34,22
  - dots metal 50,9.5
Joggers:
  - fill cloth 50,12 35,12 27,34~ 31,76~ 35,87 44,87 50,40
  - strap trim 35,14 30,35~ 33,76~ 36,85
  - fill shade 50,7 35,7 35,13 50,13
  - fill shade 35,86 44,86 43,93 36,93
  - line trim 48,11 46,24
Shorts:
  - fill cloth 50,30 30,30 23,46~ 18,70 45,75 50,56
  - fill shade 50,24 30,24 30,31 50,31
  - line trim 20,66 45,71
  - line seam 35,32 34,42~ 26,45
  - line trim 48,28 45,41
Pencil skirt:
  - fill cloth 50,20 36,20 27,38~ 33,85 50,86
  - fill shade 50,15 36,15 36,21 50,21
  - line seam 42,22 40,35
  - line seam 50,70 50,85
Maxi skirt:
  - fill cloth 50,13 38,13 29,48~ 18,88 34,94~ 50,93
  - fill shade 50,8 38,8 38,14 50,14
  - line seam 31,39 41,42~ 50,42
  - line seam 25,64 38,68~ 50,68
Skater skirt:
  - fill cloth 50,30 36,30 21,48~ 11,70 22,78~ 31,74~ 41,80~ 50,78
  - fill shade 50,24 36,24 36,31 50,31
  - line seam 40,33 27,73
  - line seam 47,33 43,76

Pumps:
  - fill shade 14,46 26,52 21,60~ 20,76 17,76 17,60~
  - fill cloth 18,27 10,42~ 18,52~ 34,54~ 50,76~ 72,76~ 92,74 82,66~ 68,60 56,65~ 40,46~
  - line dark 23,53 35,56~ 50,76~ 72,76~ 91,74
Loafers:
  - fill dark 11,62 11,71 30,71 31,67 60,71~ 91,69 91,62
  - fill cloth 13,42 9,54~ 11,65 60,67~ 92,65 90,55~ 68,50~ 52,38 44,47~ 28,47~
  - fill shade 52,42 60,45 52,58 45,56
  - line seam 58,50 70,57~ 87,57
  - dots metal 53,49
Boots:
  - fill leather 20,72 21,86 36,86 37,77 56,86~ 87,84 87,78
  - fill cloth 22,16 25,46~ 18,62~ 20,76 38,76~ 56,82~ 88,80 85,69~ 58,62~ 50,44~ 52,16 37,20~
  - fill shade 33,19 41,19 42,50~ 33,50~
  - line seam 24,58 36,60~ 38,74
Sandals:
  - fill leather 14,46 13,74 88,74 89,69 62,68~ 38,50~
  - fill cloth 58,68 66,53 78,58 82,69
  - strap cloth 18,47 20,28 40,29 42,52
  - strap cloth 40,31 55,61
  - strap cloth 20,45 40,30
  - line trim 14,70 87,72
  - dots metal 30,28.5
Ballet flats:
  - fill leather 12,60 13,67 88,67 88,62
  - fill lining 13,46 66,50 60,60 14,58
  - fill cloth 13,44 8,56~ 13,65 60,66~ 92,65~ 88,54~ 66,49 56,58~ 30,55~
  - fill trim 68,50 60,42 58,50 77,48 76,56
Sneakers:
  - fill cloth 13,35 8,50~ 10,63 91,63 89,53~ 68,49~ 46,30 39,33 32,44~ 20,41~
  - fill trim 9,60 9,71 80,72~ 93,68 92,60 50,62~
  - strap trim 40,47 33,59
  - strap trim 49,50 43,59
  - line trim 50,35 46,40 56,40 52,45 62,45 58,49
  - line seam 76,52 72,60

Tote bag:
  - strap dark 37,42 36,14~ 50,14
  - fill cloth 50,38 18,38 23,84 50,84
  - line seam 19,43 50,43
  - dots metal 37,46
Saddle bag:
  - strap leather 27,52 30,9~ 50,9
  - fill cloth 50,46 25,46 19,88~ 50,88
  - fill shade 50,45 24,45 25,72~ 50,72
  - strap leather 50,60 50,80
  - dots metal 50,70
Clutch bag:
  - line metal 22,42 30,14~ 50,14
  - fill cloth 50,40 17,40 15,76 50,76
  - fill shade 50,40 17,40 19,48 50,64
  - dots metal 50,61
Backpack:
  - strap dark 43,20 43,9~ 50,9
  - fill shade 28,54 19,56 19,82 28,84
  - fill cloth 50,17 26,17~ 25,50~ 25,88 50,88
  - fill shade 50,56 33,56 33,82 50,82
  - line trim 34,63 50,63
  - line trim 31,46 31,24~ 50,24

Necklace:
  - line metal 50,12 24,12~ 24,46~ 50,64
  - fill metal 50,61 38,76~ 41,88~ 50,90
  - fill cloth 50,65 41,77~ 43,86~ 50,87
Earrings:
  - line metal 27,26 28,17~ 35,18~ 33,42
  - fill metal 33,37 17,66~ 33,86~ 49,66~
  - fill cloth 33,43 21,66~ 33,81~ 45,66~
  - dots trim 33,36
Bracelet:
  - fill cloth 50,34 18,34~ 16,46 16,58 22,71~ 50,71
  - fill lining 50,37 21,37~ 21,53~ 50,53
  - dots metal 22,59 35,63 50,64

Scarf:
  - fill shade 50,12 30,12~ 30,34~ 50,36
  - fill cloth 33,22 27,52~ 28,86 45,86 44,50~ 46,26
  - line seam 29,81 45,81
  - fill cloth 50,24 38,22~ 32,15 26,36~ 50,44
Hat:
  - fill cloth 50,48 8,50~ 6,70~ 50,76
  - fill cloth 50,26 32,26~ 29,57 38,62~ 50,62
  - fill leather 50,55 38,55~ 30,50 29,57 38,62~ 50,62
Cap:
  - fill cloth 50,25 24,25~ 23,60 50,60
  - fill shade 50,53 32,53~ 23,59 15,78 32,70~ 50,70
  - line seam 50,25 38,32~ 36,53
  - dots trim 50,25 50,43
Sunglasses:
  - strap shade 10,43 22,28~ 32,30
  - fill cloth 50,44 40,39~ 7,38 10,68~ 42,68~ 46,50 50,49
  - fill dark 28,43 12,42~ 14,63~ 40,63~ 43,44~
