"""Beam search for wearable outfits."""
