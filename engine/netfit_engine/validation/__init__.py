"""Splits rows, and scores and compares predictions for those that were held out."""
