"""The training processes. They compute, and only read the database."""
