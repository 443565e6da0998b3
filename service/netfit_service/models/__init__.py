"""Stored models: their versions, aliases, cache and exports."""
