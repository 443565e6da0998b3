"""Wide networks for everyday tables: learned embeddings of all columns, then a few layers."""
