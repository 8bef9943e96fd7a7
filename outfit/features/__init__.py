"""Photos, the frozen encoders, and the store of their features."""
