# Maryland Polyvore (Han et al., 2017), the data of the BiLSTM and style papers.
#   outfit run examples/maryland.yaml --data POLYVORE_FOLDER --out WORK --recipe paper
#
# The folder holds {train,valid,test}_no_dup.json, category_id.txt and images/<set_id>/<index>.jpg, and, for the
# official questions, fill_in_blank_test.json and fashion_compatibility_prediction.txt.

items: .
