"""Errors, settings, slots and their rules, results, recipes and the project."""
