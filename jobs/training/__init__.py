"""What `outfit train` and `outfit tune` share: the workers of a fit, and its curves."""
