# Polyvore Outfits (Vasileva et al., 2018), in its disjoint version.
#   outfit run examples/polyvore-outfits-disjoint.yaml --data POLYVORE_OUTFITS_FOLDER --out WORK
#
# The folder holds disjoint/, polyvore_item_metadata.json, categories.csv and images/<item_id>.jpg.

items: disjoint
