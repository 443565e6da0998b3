"""Finds the table within a file: its header, and the titles and totals around it."""
