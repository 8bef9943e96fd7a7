"""Measuring a model beside simple baselines."""
