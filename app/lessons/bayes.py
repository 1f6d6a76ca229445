"""Bayes' rule for one Gaussian number. It stands where another lesson has a scenario."""

import math
from collections.abc import Mapping
from typing import Any

from dust_engine.errors import InputError
from dust_engine.settings import Settings, number, suggest

LOWEST, HIGHEST = 0, 30
NARROWEST = 1


class _Numbers(Settings):
    prior_mean = number(10, LOWEST, HIGHEST, "What you expected before the reading.", label="Prior mean")
    prior_spread = number(3, NARROWEST, 8, "Standard deviation of that expectation.", label="Prior spread")
    reading = number(20, LOWEST, HIGHEST, "What the sensor says.", label="Reading")
    noise = number(3, NARROWEST, 8, "Standard deviation of the sensor's error.", label="Noise")


class Bayes:
    def __init__(self, values: Mapping[str, Any]) -> None:
        for key in values:
            self.declaration(key)
        own = {key.removeprefix("bayes."): value for key, value in values.items()}
        self.numbers = _Numbers.from_values("bayes", own)

    @property
    def values(self) -> dict[str, Any]:
        return {f"bayes.{name}": value for name, value in self.numbers.as_values().items()}

    def declaration(self, key: str) -> Any:
        declared = {f"bayes.{name}": setting for name, setting in _Numbers.declared().items()}
        if key not in declared:
            raise InputError(f"Unknown setting {key}. {suggest(key, declared)}")
        return declared[key]

    def changed(self, settings: Mapping[str, Any]) -> Bayes:
        return Bayes(self.values | dict(settings))

    def scores(self) -> dict[str, float]:
        given = self.numbers
        gain = given.prior_spread**2 / (given.prior_spread**2 + given.noise**2)
        return {
            "gain": gain,
            "posterior.mean": given.prior_mean + gain * (given.reading - given.prior_mean),
            "posterior.spread": given.prior_spread * math.sqrt(1 - gain),
        }
