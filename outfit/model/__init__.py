"""What is stored and served: weights, catalog and index."""
