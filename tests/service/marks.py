import pytest

# For tests that no database could change, and slow ones of a single machine.
on_sqlite = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
# For slow tests, on the database that several processes share.
on_postgresql = pytest.mark.parametrize("new_database_url", ["postgresql"], indirect=True)
