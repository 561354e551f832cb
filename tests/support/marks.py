import pytest

both_stores = pytest.mark.parametrize("backend", ["sqlite", "postgres"])
on_postgres = pytest.mark.parametrize("backend", ["postgres"])
slow = pytest.mark.slow
