# Polyvore Outfits (Vasileva et al., 2018), in its nondisjoint version.
#   outfit run examples/polyvore-outfits-nondisjoint.yaml --data POLYVORE_OUTFITS_FOLDER --out WORK
#
# The folder holds nondisjoint/, polyvore_item_metadata.json, categories.csv and images/<item_id>.jpg.

items: nondisjoint
