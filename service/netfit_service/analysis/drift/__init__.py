"""Measures how far a dataset, or a model's recent requests, differ from its training rows."""
