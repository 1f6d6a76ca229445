"""The coefficients of evacuation choice: those that everyone shares, and each class's own."""

from typing import Any, NamedTuple

import numpy as np

from dust_engine.data.wording import quoted
from dust_engine.errors import InputError
from dust_engine.models.evacuation import kernel

LIMIT = 10.0  # on each coefficient
MOST_CLASSES = 6
HOURS_BEFORE = (48, 24, 12, 6)  # the flood, at which each stage begins
KINDS = ("drill", "map", "congestion")

SHARED = {
    **{f"leave_{hours}h": f"leaving {hours} h before the flood" for hours in HOURS_BEFORE},
    "distance": "each km to a shelter",
    "elderly": "leaving 24 h or more before, for the elderly",
    "home_floods": "staying, where the home floods",
    "discount": "weight of the next stage",
}
OWN = {
    "congestion_late": "leaving in the last 12 h, after congestion news",
    "map_flood_zone": "a shelter in the flood zone, after the hazard map",
    "drill_stay": "staying at home, after a drill",
    "congestion_crowded": "a crowded shelter, after congestion news",
    "memory": "share of an effect retained to the next wave",
}
# The kind of information that each of a class's effects answers to.
KIND_OF = dict(zip(OWN, (kernel.CONGESTION, kernel.MAP, kernel.DRILL, kernel.CONGESTION), strict=False))


class Behaviour(NamedTuple):
    values: np.ndarray  # [class, coefficient] the shared ones, then the class's own
    shares: np.ndarray  # [class]

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Behaviour:
        rows = [_class_row(entry) for entry in settings["classes"].split(";") if entry.strip()]
        if not 1 <= len(rows) <= MOST_CLASSES:
            raise InputError(f"model.classes must list 1 to {MOST_CLASSES} classes, with semicolons between.")
        shares = np.array([row[0] for row in rows])
        if abs(shares.sum() - 1) > 0.02:
            raise InputError(f"model.classes: the shares add up to {shares.sum():g}, and must add up to 1.")
        shared = [settings[name] for name in SHARED]
        return cls(np.array([shared + row[1:] for row in rows], float), shares / shares.sum())

    def as_settings(self) -> dict[str, Any]:
        rows = np.column_stack([self.shares, self.values[:, len(SHARED) :]])
        classes = "; ".join(", ".join(f"{value:z.4g}" for value in row) for row in rows)
        return dict(zip(SHARED, self.values[0].round(4).tolist(), strict=False)) | {"classes": classes}


def remembered(news: np.ndarray, rate: float) -> np.ndarray:
    """[person, wave, kind] how much is held at each wave, of the news that arrived before each."""
    held = news.astype(float)
    for wave in range(1, news.shape[1]):
        held[:, wave] += rate * held[:, wave - 1]
    return held


def _class_row(entry: str) -> list[float]:
    try:
        share, *effects, rate = row = [float(cell.replace("−", "-")) for cell in entry.split(",")]
    except ValueError:
        row = []
    if len(row) != 6 or not (0 <= share <= 1 and 0 <= rate <= 1 and all(abs(x) <= LIMIT for x in effects)):
        raise InputError(
            f"model.classes: {quoted(entry.strip())} must be six numbers with commas between: a share from 0 "
            f"to 1, four effects from -{LIMIT:g} to {LIMIT:g}, and a memory rate from 0 to 1."
        )
    return row
