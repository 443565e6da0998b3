"""Divides a table's rows and chooses how its columns are treated, before the model trains."""
