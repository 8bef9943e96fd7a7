"""One reader for each file format that `outfit.data.tables` accepts."""
