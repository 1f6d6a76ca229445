import pytest

from dust_engine.models.evacuation import Evacuation
from dust_engine.models.evacuation.survey import simulated_survey
from dust_engine.models.evacuation.tables import survey_tables
from dust_engine.randomness import generator


@pytest.fixture(scope="session")
def survey():
    return simulated_survey(Evacuation().behaviour, 252, generator(1, "survey"))


@pytest.fixture
def tables(survey):
    return survey_tables(survey)


@pytest.fixture
def save(tmp_path):
    def save(tables, **style):
        for name, rows in tables.items():
            rows.to_csv(tmp_path / f"{name}.csv", index=False, **style)
        return [tmp_path / f"{name}.csv" for name in tables]

    return save
