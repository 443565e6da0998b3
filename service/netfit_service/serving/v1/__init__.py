"""The predict route, for JSON rows and files."""
