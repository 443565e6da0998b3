"""Analyses of a stored dataset that are computed on request, such as scores and separability."""
