"""Histograms of the rows in each model's recent requests."""
