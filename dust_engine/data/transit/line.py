"""A line: one direction of a route, with its stops, measured in metres from its start."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyproj
import shapely

from dust_engine.errors import InputError

NEAR_SHAPE = 75.0  # a fix further than this from a shape is off the route
NEAR_STOPS = 150.0  # the same for a line drawn straight from stop to stop…
BEND = 0.3  # …where the road may also stray by this share of the gap between them
ARRIVED = 75.0  # a bus ends its trip short of the last stop as often as past it
LONGEST_LINE = 2_000_000
MOST_STOPS = 1_000
MOST_POINTS = 50_000
FIXES_AT_ONCE = 20_000


class Places(NamedTuple):
    """Where on a line some fixes may be. A loop or a doubled stretch gives one fix several places."""

    fixes: np.ndarray
    along: np.ndarray
    off: np.ndarray  # metres from the line
    misfit: np.ndarray  # the same as a share of what is allowed there


class Line:
    def __init__(
        self,
        name: str,
        stop_ids: list[str],
        stop_names: list[str],
        stops: np.ndarray,
        shape: np.ndarray | None,
    ) -> None:
        """`stops` and `shape` are [point, (longitude, latitude)], in the order of travel."""
        self.name, self.stop_ids, self.stop_names = name, stop_ids, stop_names
        self.has_shape = shape is not None
        self.degrees = stops if shape is None else shape
        if len(stops) > MOST_STOPS or len(self.degrees) > MOST_POINTS:
            raise InputError(
                f"The line {name} is past the limit of {MOST_STOPS:,} stops or {MOST_POINTS:,} shape points."
            )
        self._centre = stops[len(stops) // 2]
        self.points = self.flattened(self.degrees)
        self._lengths = np.linalg.norm(np.diff(self.points, axis=0), axis=1)
        self.along = np.append(0, self._lengths.cumsum())  # of each point
        if not 2 * ARRIVED < self.along[-1] < LONGEST_LINE:
            raise InputError(
                f"The line {name} is {self.along[-1] / 1000:,.2f} km long, outside the limits of "
                f"{2 * ARRIVED:g} m and {LONGEST_LINE / 1000:,g} km. Check its coordinates."
            )
        at = self.along if shape is None else self._stops_on_shape(self.flattened(stops))
        # Kept a metre apart, so that every stretch between two has a length.
        apart = np.arange(len(at))
        self.stops = np.maximum.accumulate(np.minimum(at, self.along[-1] - ARRIVED) - apart) + apart

    def flattened(self, degrees: np.ndarray) -> np.ndarray:
        """[point, (east, north)] metres from the line's middle stop: the azimuthal equidistant projection."""
        centre = np.broadcast_to(self._centre, degrees.shape)
        bearing, _, metres = pyproj.Geod(ellps="WGS84").inv(*centre.T.tolist(), *degrees.T.tolist())
        return (np.array(metres) * [np.sin(np.radians(bearing)), np.cos(np.radians(bearing))]).T

    def places(self, degrees: np.ndarray) -> Places:
        """Each point at which the line passes close to a fix. No fix bears on another's."""
        parts = [
            self._places(self.flattened(degrees[start : start + FIXES_AT_ONCE]), start)
            for start in range(0, len(degrees), FIXES_AT_ONCE)
        ]
        return Places(*map(np.concatenate, zip(*parts, strict=True)))

    def _places(self, points: np.ndarray, first: int) -> Places:
        fixes, segments = self._tree.query(shapely.points(points))
        order = np.lexsort((segments, fixes))
        fixes, segments = fixes[order], segments[order]
        along, off = self._projected(points[fixes], segments)
        follows = (np.diff(fixes) == 0) & (np.diff(segments) == 1)
        keep = off <= self._allowed[segments]
        keep[1:] &= ~follows | (off[1:] <= off[:-1])
        keep[:-1] &= ~follows | (off[:-1] < off[1:])
        if not self.has_shape:
            # A bus on a winding road is at a stop only when it is near it, not when it draws level.
            before, after = (
                np.linalg.norm(points[fixes] - self.points[segments + end], axis=1) for end in (0, 1)
            )
            along = self.along[segments] + self._lengths[segments] * before / np.maximum(before + after, 1e-9)
        return Places(fixes[keep] + first, along[keep], off[keep], (off / self._allowed[segments])[keep])

    @cached_property
    def _allowed(self) -> np.ndarray:
        if self.has_shape:
            return np.full(len(self._lengths), NEAR_SHAPE)
        return np.maximum(BEND * self._lengths, NEAR_STOPS)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        starts, ends, margin = self.points[:-1], self.points[1:], self._allowed[:, None]
        low, high = np.minimum(starts, ends) - margin, np.maximum(starts, ends) + margin
        return shapely.STRtree(shapely.box(*low.T, *high.T))

    def _projected(self, points: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far along the line, and how far from it, each point is on its own segment."""
        offsets, lengths = points - self.points[segments], self._lengths[segments]
        strides = self.points[segments + 1] - self.points[segments]
        shares = (np.einsum("pa,pa->p", offsets, strides) / np.maximum(lengths**2, 1e-9)).clip(0, 1)
        misses = offsets - shares[:, None] * strides
        return self.along[segments] + shares * lengths, np.hypot(*misses.T)

    def _stops_on_shape(self, stops: np.ndarray) -> np.ndarray:
        """The places, in order, that are nearest in total. The nearest may be on a loop's other side."""
        segments = np.arange(len(self._lengths))
        totals = [np.zeros(len(segments))]
        for stop in stops:
            totals.append(np.minimum.accumulate(totals[-1]) + self._projected(stop, segments)[1])
        chosen = [len(segments) - 1]
        for total in totals[:0:-1]:
            chosen.append(int(total[: chosen[-1] + 1].argmin()))
        return self._projected(stops, np.array(chosen[:0:-1]))[0]
