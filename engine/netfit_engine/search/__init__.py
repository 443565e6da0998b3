"""The `auto` model: a search over all families, ending in a blend of the best networks."""
