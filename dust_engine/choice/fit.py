"""Estimated coefficients, with their uncertainty and what the data could not say of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

Z95 = 1.959964
FLAT = 1e-10  # an eigenvalue this small, of information scaled to a unit diagonal, is rounding
VANISHED = 1e-7  # the share of its first information that is left where a coefficient has run away
INVOLVED = 1e-3  # the least part that a coefficient has in a direction, to be named with it

NEVER_VARIES = "nothing in the data varies with it"
SEPARATED = "it predicts some choices perfectly, so the best estimate is infinite (separation)"


@dataclass
class Fit:
    names: tuple[str, ...]
    values: np.ndarray
    covariance: np.ndarray  # finite throughout, and meaningless for an unidentified coefficient
    log_likelihood: float
    null_log_likelihood: float  # with every coefficient at zero
    cases: float  # the N of BIC: choices, or people where each makes several
    unidentified: dict[str, str]  # coefficient: why the data cannot identify it
    converged: bool
    iterations: int

    def __getitem__(self, name: str) -> float:
        return float(self.values[self.names.index(name)])

    @property
    def identified(self) -> np.ndarray:
        return np.array([name not in self.unidentified for name in self.names], bool)

    @property
    def errors(self) -> np.ndarray:
        """Standard errors; NaN where the data cannot identify the coefficient."""
        return np.where(self.identified, np.sqrt(np.abs(self.covariance.diagonal())), np.nan)

    @property
    def free_parameters(self) -> int:
        return sum(self.unidentified.get(name) != NEVER_VARIES for name in self.names)

    @property
    def rho_squared(self) -> float:
        """McFadden's."""
        return 1 - self.log_likelihood / (self.null_log_likelihood or math.nan)

    @property
    def adjusted_rho_squared(self) -> float:
        return 1 - (self.log_likelihood - self.free_parameters) / (self.null_log_likelihood or math.nan)

    @property
    def bic(self) -> float:
        return self.free_parameters * math.log(self.cases) - 2 * self.log_likelihood

    @property
    def warnings(self) -> list[str]:
        said = [f"The data cannot identify {name}: {why}." for name, why in self.unidentified.items()]
        return said + [f"The fit had not converged after {self.iterations} steps."] * (not self.converged)

    def table(self) -> pd.DataFrame:
        values, errors = self.values, self.errors
        return pd.DataFrame({
            "coefficient": self.names, "estimate": values, "standard_error": errors,
            "t": values / np.where(errors > 0, errors, np.nan),
            "low95": values - Z95 * errors, "high95": values + Z95 * errors,
            "warning": [self.unidentified.get(name, "") for name in self.names],
        })  # fmt: skip


class Directions:
    """The combinations of coefficients that the data bear on, found from the information at a start.

    `basis` is [coefficient, direction], scaled so that this information is the identity. Newton steps and
    tests for flatness are then the same in any units.
    """

    def __init__(self, names: Sequence[str], information: np.ndarray) -> None:
        self.names, self._sizes = names, np.sqrt(information.diagonal())
        varies = self._sizes > 0
        inverse_sizes = np.divide(1, self._sizes, out=np.zeros(len(names)), where=varies)
        strengths, vectors = np.linalg.eigh(information * np.outer(inverse_sizes, inverse_sizes))
        kept = strengths > FLAT
        self.basis = inverse_sizes[:, None] * vectors[:, kept] / np.sqrt(strengths[kept])
        self.unidentified = {name: NEVER_VARIES for name, size in zip(names, varies, strict=True) if not size}
        self.unidentified |= tangled(names, vectors[:, ~kept] * varies[:, None])

    def invert(self, information: np.ndarray, least: float = VANISHED) -> tuple[np.ndarray, np.ndarray]:
        """The covariance, and [coefficient, direction] the unit directions in which information has gone."""
        strengths, vectors = np.linalg.eigh(self.basis.T @ information @ self.basis)
        directions, kept = self.basis @ vectors, strengths > least
        gone = self._sizes[:, None] * directions[:, ~kept]
        covariance = directions[:, kept] / strengths[kept] @ directions[:, kept].T
        return covariance, np.linalg.qr(gone)[0] if gone.size else gone


def involved(names: Sequence[str], directions: np.ndarray, least: float = INVOLVED) -> list[str]:
    return [name for name, part in zip(names, directions, strict=True) if np.linalg.norm(part) > least]


def tangled(names: Sequence[str], directions: np.ndarray, least: float = INVOLVED) -> dict[str, str]:
    """Why each coefficient in some flat directions is unidentified."""
    together, found = np.abs(directions @ directions.T), {}
    for name in involved(names, directions, least):
        row = together[names.index(name)]
        others = [other for other, part in zip(names, row, strict=True) if other != name and part > least**2]
        found[name] = (
            f"its effect cannot be told from that of {', '.join(others)}"
            if others
            else "the fit is as good whatever its value"
        )
    return found
