import pytest

from dust_engine.models.land_use import synthetic
from dust_engine.models.land_use.writing import as_tables
from dust_engine.randomness import generator


@pytest.fixture
def city():
    return synthetic.synthetic_city()


@pytest.fixture
def city_tables():
    small = synthetic.synthetic_city(2, 3)
    return as_tables(synthetic.surveyed(small, small.nominal, 0.05, 0.02, generator(1)))


@pytest.fixture
def save_city(tmp_path):
    def save(tables, **options):
        for name, rows in tables.items():
            rows.to_csv(tmp_path / f"{name}.csv", index=False, **options)
        return tmp_path

    return save
