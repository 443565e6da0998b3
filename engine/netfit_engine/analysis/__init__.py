"""Analyses of a trained model or of a table."""
