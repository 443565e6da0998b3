"""The log of the predictions whose requests name an `id_column`, and of their outcomes."""
