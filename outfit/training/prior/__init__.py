"""What a model learns from before a shop has outfits: the styling rules, and outfits that are drawn by them."""
