"""Which rows are the table: its header, and the titles and totals around it."""
