"""Training PAICM: its attributes, its losses and its place in a model."""
