"""Predictions: from the body of a request to the answer of a model."""
