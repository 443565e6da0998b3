"""Models as files that predict without netfit."""
