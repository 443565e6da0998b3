"""What is asked of a model or a table."""
