"""Parameter values as a line of text, and ensembles drawn about them."""

from collections.abc import Mapping

import numpy as np

from dust_engine.data.wording import quoted
from dust_engine.errors import InputError
from dust_engine.models.land_use.city import City
from dust_engine.settings import suggest

# Of a beta distribution over a parameter's range, in which 2 is uniform. A fit to one survey leaves about
# three quarters of the prior's spread, and 4 matches that.
CONCENTRATION = 4.0
EDGE = 0.05  # a mean on a bound would leave no spread


def as_text(values: Mapping[str, float]) -> str:
    return "; ".join(f"{name}={value:.6g}" for name, value in values.items())


def from_text(text: str, city: City) -> np.ndarray:
    """[parameter] the values that `model.fitted` gives, and NaN for the rest."""
    values = dict.fromkeys(city.parameters, np.nan)
    for entry in filter(str.strip, text.replace(",", ";").split(";")):
        name, _, typed = map(str.strip, entry.partition("="))
        if name not in values:
            close = (
                suggest(name, values) if len(values) < 12 else suggest(name, values).partition("Choose")[0]
            )
            example = f"Entries look like {as_text(dict(zip(list(values)[:1], city.nominal, strict=False)))}."
            raise InputError(
                f"model.fitted: {quoted(name)} is not an uncertain parameter. {close or example}"
            )
        low, high = city.parameters[name]
        try:
            value = float(typed)
        except ValueError:
            value = np.nan
        if not low * (1 - 1e-5) <= value <= high * (1 + 1e-5):  # six figures may round past a bound
            raise InputError(
                f"model.fitted: {name} must be from {low:.6g} to {high:.6g}, not {quoted(typed)}."
            )
        values[name] = min(max(value, low), high)
    return np.array(list(values.values()))


def draw(city: City, fitted: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """[draw, parameter] uniform over each range, or gathered about its fitted value."""
    low, high = city.bounds
    shares, known = rng.random((count, len(low))), ~np.isnan(fitted)
    means = np.clip(((fitted - low) / (high - low))[known], EDGE, 1 - EDGE)
    shares[:, known] = rng.beta(CONCENTRATION * means, CONCENTRATION * (1 - means), (count, len(means)))
    return low + shares * (high - low)
