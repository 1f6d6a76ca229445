import pytest

from dust_engine.models.growth import Growth
from dust_engine.models.growth.example import block_tables, made_up_records

SMALL = {"households": 7_000}


@pytest.fixture(scope="session")
def small_records():
    return made_up_records(Growth(**SMALL), seed=1, years=4)


@pytest.fixture(scope="session")
def _small_tables(small_records):
    return block_tables(small_records)


@pytest.fixture
def tables(_small_tables):
    """A small region's tables, to be changed freely."""
    return {name: table.reset_index(drop=True) for name, table in _small_tables.items()}


@pytest.fixture
def saved(tmp_path_factory):
    def save(tables, **options):
        folder = tmp_path_factory.mktemp("tables")
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", index=False, **options)
        return [folder]

    return save
