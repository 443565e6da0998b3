"""What is computed on request from a stored dataset: a model's scores, and separability."""
