"""Changing a stored model's catalog, without retraining."""
