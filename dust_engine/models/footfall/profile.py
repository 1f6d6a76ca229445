"""The weekly profile of real counts, and its noise, learnt one hour at a time.

Each camera and hour of the day has a small Kalman filter over the roots of its seven days' counts. Days are
taken to be alike, weekdays most of all, so one Monday says something of the first Tuesday; and they drift
together, so the profile follows the seasons.
"""

import math

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.models.footfall.kernel import DAY_STARTS, QUIET
from dust_engine.models.footfall.town import RHYTHMS, weekly_rhythm

_ALIKE = np.zeros((7, 7))
_ALIKE[:5, :5], _ALIKE[5:, 5:] = 1, [[1, 0.5], [0.5, 1]]
# Covariances between days, in units of one reading's variance: at first, and of a day's drift.
FIRST_DOUBT = 30 + _ALIKE + 0.24 * np.eye(7)
DRIFT = 0.016 + 0.0015 * _ALIKE + 0.0003 * np.eye(7)
# Stands in for an hour of the day until a camera has counted it once.
ANY_TOWN = 0.05 + np.mean([weekly_rhythm(draw) for draw in RHYTHMS], axis=0)
FARTHEST = 5  # hours, over which a day is interpolated instead
ODD = 2.5  # standard deviations, past which a count moves the profile no further
LARGEST_MISS = 3.0  # likewise for the noise
FIRST_VARIANCE = 10.0  # of a count, over its usual size
CAMERA_RATE, HOUR_RATE, PAIR_RATE = 0.002, 0.005, 0.002  # how fast each part of the noise adapts
CAMERA_CAUTION, HOUR_CAUTION = 150.0, 10.0  # evidence needed before surges are held to last longer or shorter
LEAD_RATE = 0.04
BUSY_ENOUGH = 300.0  # people an hour; quieter hours teach less about surges
INDEPENDENT = 0.1  # share of each camera's surge that is always its own

# Columns of `cameras` and `hours`. SQUARES and PRODUCTS are the sums of a regression of miss on surge.
VARIANCE, SQUARES, PRODUCTS, READINGS, COUNTED, EXPECTED = range(6)


class Profile:
    """Arrays run over slots."""

    def __init__(self) -> None:
        self.roots, self.doubts = np.empty((0, 24, 7)), np.empty((0, 24, 7, 7))
        self.cameras, self.hours = np.empty((0, 6)), np.tile([1.0, 0, 0], (24, 1))
        self.pairs, self.mixing = np.empty((0, 0)), np.empty((0, 0))
        # Some cameras run ahead of others, as a quay does of the street behind it.
        self.leads = np.empty((0, 0))  # [to, from] regression of a miss on the last hour's misses
        self.scores, self.last_scores, self.push = np.empty((3, 0))  # misses are in standard deviations
        self.usual_people = np.empty(0)  # who would be at each place in a usual week

    def start(self, slots: np.ndarray, counts: np.ndarray, hour_of_week: int) -> None:
        """Begin again in these slots, from a first count."""
        extra = max(slots.max() + 1 - len(self.cameras), 0)
        for name in ("roots", "doubts", "cameras", "usual_people", "scores", "last_scores", "push"):
            array = getattr(self, name)
            setattr(self, name, np.concatenate([array, np.zeros((extra, *array.shape[1:]))]))
        self.pairs, self.leads = np.pad(self.pairs, (0, extra)), np.pad(self.leads, (0, extra))
        for matrix in self.pairs, self.leads:
            matrix[slots], matrix[:, slots] = 0, 0
        self.pairs[slots, slots] = 1
        self.roots[slots], self.doubts[slots] = np.nan, FIRST_DOUBT
        self.cameras[slots] = [FIRST_VARIANCE, 0, 0, 0, 0, 0]
        self.cameras[slots, COUNTED], self.cameras[slots, EXPECTED] = counts + 1, ANY_TOWN[hour_of_week]
        self.refresh_mixing()

    def expect(self, hour_of_week: int) -> np.ndarray:
        """[4, slot] the usual count, its change on a Sunday, the noise and the carry of an `Outlook`."""
        day, hour = divmod((hour_of_week - DAY_STARTS) % 168, 24)
        return _expect(
            self.roots, self.doubts, self.cameras, self.hours[hour], day, hour, ANY_TOWN[hour_of_week]
        )

    def next_push(self, noise: np.ndarray) -> np.ndarray:
        """Move on an hour, and give the surges that the last one's misses foretell."""
        self.last_scores, self.scores = self.scores, np.zeros(len(noise))
        self.push = noise * (self.leads @ self.last_scores)
        return self.push

    def learn(
        self, hour_of_week: int, slots: np.ndarray, counts: np.ndarray, misses: np.ndarray, surges: np.ndarray
    ) -> None:
        """Take in counts, given how far the forecast missed each and the surge that it held."""
        day, hour = divmod((hour_of_week - DAY_STARTS) % 168, 24)
        _learn(
            self.roots, self.doubts, self.cameras, self.hours[hour], self.pairs, day, hour,
            ANY_TOWN[hour_of_week], self.expect(hour_of_week), slots, counts, misses,
            surges - self.push[slots], DRIFT, self.leads, self.last_scores, self.scores,
        )  # fmt: skip

    def refresh_mixing(self) -> None:
        spreads = np.sqrt(np.diag(self.pairs))
        correlation = (1 - INDEPENDENT) * self.pairs / np.outer(spreads, spreads)
        np.fill_diagonal(correlation, 1)
        self.mixing = np.linalg.cholesky(correlation)


@inline
def _between_neighbours(day: np.ndarray, hour: int) -> float:
    """An hour that was never read, from the hours either side. NaN if they are far."""
    before = after = 1
    while before < FARTHEST and math.isnan(day[(hour - before) % 24]):
        before += 1
    while after < FARTHEST and math.isnan(day[(hour + after) % 24]):
        after += 1
    return (after * day[(hour - before) % 24] + before * day[(hour + after) % 24]) / (before + after)


@kernel
def _expect(
    roots: np.ndarray,
    doubts: np.ndarray,
    cameras: np.ndarray,
    this_hour: np.ndarray,
    day: int,
    hour: int,
    any_town: float,
) -> np.ndarray:
    expected = np.zeros((4, len(cameras)))
    for slot in range(len(cameras)):
        camera, root = cameras[slot], roots[slot, hour, day]
        if math.isnan(root):
            root = _between_neighbours(roots[slot, :, day], hour)
            expected[0, slot] = (
                any_town * camera[COUNTED] / camera[EXPECTED] if math.isnan(root) else root**2 + 0.5
            )
        else:
            expected[0, slot] = max(root, 0.0) ** 2 + 0.5
            expected[1, slot] = max(roots[slot, hour, 6], 0.0) ** 2 + 0.5 - expected[0, slot]
        doubt = min(doubts[slot, hour, day, day], 10.0)
        expected[2, slot] = math.sqrt(camera[VARIANCE] * this_hour[VARIANCE] * (1 + doubt))
        carry = 1 + this_hour[PRODUCTS] / (this_hour[SQUARES] + HOUR_CAUTION)
        expected[3, slot] = min(max(carry + camera[PRODUCTS] / (camera[SQUARES] + CAMERA_CAUTION), 0.1), 2.0)
    return expected


@kernel
def _learn(
    roots: np.ndarray,
    doubts: np.ndarray,
    cameras: np.ndarray,
    this_hour: np.ndarray,
    pairs: np.ndarray,
    day: int,
    hour: int,
    any_town: float,
    expected: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    misses: np.ndarray,
    surges: np.ndarray,
    drift: np.ndarray,
    leads: np.ndarray,
    last_scores: np.ndarray,
    scores: np.ndarray,
) -> None:
    gains, mean_square = np.empty(7), 0.0
    lead_rate = LEAD_RATE / max(len(cameras), 20)  # a faster one would be unstable with many cameras
    for row in range(len(slots)):
        slot = slots[row]
        camera, usual, noise, carry = cameras[slot], expected[0, slot], expected[2, slot], expected[3, slot]
        score = misses[row] / (noise * math.sqrt(usual + QUIET))
        if camera[READINGS] > 48:
            # Both carries are fitted to the miss that a carry of 1 would have made, each net of the other.
            surge = surges[row] / (carry * noise)
            miss = score + (carry - 1) * surge
            weight = (
                usual / (usual + BUSY_ENOUGH) / max(1.0, (max(abs(score), abs(surge)) / LARGEST_MISS) ** 2)
            )
            by_camera = camera[PRODUCTS] / (camera[SQUARES] + CAMERA_CAUTION)
            by_hour = this_hour[PRODUCTS] / (this_hour[SQUARES] + HOUR_CAUTION)
            for sums, rest in ((camera, by_hour), (this_hour, by_camera)):
                sums[SQUARES] += weight * surge * surge
                sums[PRODUCTS] += weight * surge * (miss - rest * surge)
        scores[slot] = score = min(max(score, -LARGEST_MISS), LARGEST_MISS)
        mean_square += score * score / len(slots)
        for other in range(len(cameras)):
            leads[slot, other] += lead_rate * usual / (usual + BUSY_ENOUGH) * score * last_scores[other]
        camera[READINGS] += 1
        camera[COUNTED] += counts[row]
        camera[EXPECTED] += any_town
        rate = max(CAMERA_RATE, 1 / (camera[READINGS] + 5))
        camera[VARIANCE] = max(camera[VARIANCE] * (1 + rate * (score * score - 1)), 0.5)

        week, doubt, root = roots[slot, hour], doubts[slot, hour], math.sqrt(counts[row])
        for one in range(7):
            if math.isnan(week[one]):
                week[one] = root
            for other in range(7):
                doubt[one, other] += drift[one, other]
            gains[one] = doubt[one, day]
        surprise = root - week[day]
        variance = gains[day] + max(1.0, abs(surprise) / (ODD * noise / 2))
        for one in range(7):
            week[one] += gains[one] * surprise / variance
            for other in range(7):
                doubt[one, other] -= gains[one] * gains[other] / variance

    this_hour[VARIANCE] = min(max(this_hour[VARIANCE] * (1 + HOUR_RATE * (mean_square - 1)), 0.05), 20.0)
    # Scaling whole rows and columns keeps the matrix positive definite, whichever cameras were read.
    kept, added = np.ones(len(cameras)), np.zeros(len(cameras))
    for slot in slots:
        rate = max(PAIR_RATE, 1 / (cameras[slot, READINGS] + 100))
        kept[slot], added[slot] = math.sqrt(1 - rate), math.sqrt(rate) * scores[slot]
    for one in range(len(cameras)):
        for other in range(len(cameras)):
            pairs[one, other] = kept[one] * kept[other] * pairs[one, other] + added[one] * added[other]
        pairs[one, one] = max(pairs[one, one], 0.01)
