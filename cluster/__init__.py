"""Reaching a Ray cluster."""
