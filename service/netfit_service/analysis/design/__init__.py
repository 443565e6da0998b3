"""Optimal designs, suggested runs and first plans."""
