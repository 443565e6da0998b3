"""Readers that turn the bytes of a file into a grid of cells."""
