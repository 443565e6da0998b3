"""Decides which columns are read as text, and learns the vectors of their words."""
