"""Readers of users' files, and the dataset that they make."""
