"""Removing what is old and no longer in use."""
