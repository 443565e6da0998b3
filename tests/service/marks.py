import pytest

# For tests of the shared server that no database could change.
on_sqlite = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
# For slow tests, on the database that several processes share.
on_postgresql = pytest.mark.parametrize("new_database_url", ["postgresql"], indirect=True)
