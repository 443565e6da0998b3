"""Which version of a name its callers get: the gate that every new version goes through."""
