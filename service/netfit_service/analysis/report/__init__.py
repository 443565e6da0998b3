"""One self-contained HTML file about a model, for a reader who has never used netfit."""
