"""Fits what a model has beside its networks, and warns of its weaknesses."""
