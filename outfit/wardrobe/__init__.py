"""A synthetic wardrobe with planted styles, for the demo and the tests."""
