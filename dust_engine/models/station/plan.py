"""A floor of any shape: where people can stand, and the gates that they come and go by."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely

from dust_engine.errors import InputError
from dust_engine.models.station.hall import EXIT, LENGTH, LONGEST_SIDE, START, Hall
from dust_engine.models.station.routes import Routes, find_routes, turning_points
from dust_engine.models.station.walls import INSET, Walls, index_walls, ring_segments

BODY = 0.1  # metres kept from every wall, which also closes gaps that no one could pass
GATE_REACH = 0.6  # a gate may be drawn this far off the floor, as in the thickness of a wall
LONGEST_PIECE = 3.0  # of a gate; everyone bound for one piece shares a route
MOST_PIECES = 300  # past this, pieces grow longer
MOST_GATES = 500
MOST_VERTICES = 50_000
MOST_CORNERS = 3_000


class Gate(NamedTuple):
    line: Any  # or a point
    name: str
    enters: bool
    exits: bool


class Plan:
    """Everything here is measured from `origin`, since float32 cannot hold map coordinates."""

    def __init__(self, name: str, walkable: Any, gates: Sequence[Gate]) -> None:
        self._name, self._gates = name, gates
        if walkable.is_empty:
            raise self._refusal("has obstacles over all of its floor")
        self.origin, far = np.reshape(walkable.bounds, (2, 2))
        width, height = map(float, far - self.origin)
        self._check_limits(max(width, height), shapely.get_num_coordinates(walkable))
        self.walkable = self._local(walkable)
        shrunk = self.walkable.simplify(BODY / 10).buffer(-BODY - INSET, join_style="mitre", mitre_limit=2)
        self._free, inner, lines = self._reachable(shapely.get_parts(shrunk))
        self.area: float = inner.area
        self._turns = turning_points(self._free)
        if len(self._turns) > MOST_CORNERS:
            raise self._refusal(
                f"has {len(self._turns):,} corners to walk round, past the limit of {MOST_CORNERS:,}"
            )
        self.remarks: tuple[str, ...] = ()
        if (unused := shrunk.area - self.area) > 1:
            self.remarks = (f"{unused:,.0f} m² of {name} cannot be reached from a gate, and stay empty.",)
        self.hall = Hall(width, height, *self._laid_out(lines, inner), _triangles(inner))

    @cached_property
    def walls(self) -> Walls:
        targets = len(self._turns) + len(self.hall.pieces)
        return index_walls(self._free, self.hall.width, self.hall.height, self.hall.pieces[:, :4], targets)

    @cached_property
    def routes(self) -> Routes:
        return find_routes(self.walls, self._turns, self.hall.pieces[:, :4])

    @cached_property
    def mean_walk(self) -> float:
        """Metres along the route from an entrance to an exit that is another gate."""
        pieces, entrances = self.hall.pieces, self.hall.entrances
        firsts = np.searchsorted(pieces[:, START], entrances.mean(axis=1), "right") - 1
        walks = self.routes.remaining[firsts, : len(pieces)]
        others = (pieces[:, EXIT] >= 0) & (pieces[:, EXIT] != pieces[firsts, EXIT, None])
        if not np.isfinite(walks).all():
            stranded = pieces[np.isinf(walks).sum(axis=0).argmax(), START]
            gate = self._gate_name(int(np.searchsorted(self._starts, stranded, "right")) - 1)
            raise self._refusal(f"has a gate that cannot be reached: the way to {gate} is too narrow")
        weights = others * pieces[:, LENGTH]
        return float((walks * weights).sum() / max(weights.sum(), 1e-9))

    def _check_limits(self, side: float, vertices: int) -> None:
        if side > LONGEST_SIDE:
            raise self._refusal(
                f"is {side:,.0f} m across, past the limit of {LONGEST_SIDE:,}. It must be in metres"
            )
        if vertices > MOST_VERTICES:
            raise self._refusal(f"has {vertices:,} vertices, past the limit of {MOST_VERTICES:,}")
        if len(self._gates) > MOST_GATES:
            raise self._refusal(f"has {len(self._gates):,} gates, past the limit of {MOST_GATES:,}")
        if not self._gates:
            raise self._refusal(
                "has no gates. Add a line along the wall for each, or give them as WKT, as in "
                '--set model.gates="MULTILINESTRING ((0 1, 0 3), (20 1, 20 3))"'
            )
        if not any(gate.exits for gate in self._gates):
            raise self._refusal('has entrances but no exit. Give a gate the "role" of exit or gate')

    def _reachable(self, rooms: np.ndarray) -> tuple[Any, Any, list[Any]]:
        """The connected floor that holds the gates, the same a little smaller, and the gates' lines."""
        rooms = rooms[shapely.area(rooms) > 0]
        if not len(rooms):
            raise self._refusal(f"is nowhere wider than {2 * (BODY + INSET):g} m. It must be in metres")
        lines = [self._local(gate.line) for gate in self._gates]
        distances = shapely.distance(np.array(lines)[:, None], rooms)
        nearest = distances.min(axis=1, keepdims=True)
        opens = (distances <= nearest + BODY / 10) & (nearest <= GATE_REACH)
        main = int(np.lexsort((shapely.area(rooms), opens.sum(axis=0)))[-1])
        if len(lost := np.flatnonzero(~opens[:, main])):
            causes = [
                f"{self._gate_name(gate)} is "
                + ("walled off from the rest" if opens[gate].any() else "off the floor or in an obstacle")
                for gate in lost[:5]
            ]
            more = f"; and {len(lost) - 5} more" if len(lost) > 5 else ""
            count = "a gate" if len(lost) == 1 else "gates"
            raise self._refusal(f"has {count} that cannot be reached: {'; '.join(causes)}{more}")
        # Growing it back leaves no passage so pinched that no route fits through.
        free = shapely.orient_polygons(rooms[main].buffer(INSET, join_style="mitre", mitre_limit=2))
        shapely.prepare(free)
        return free, rooms[main], lines

    def _laid_out(self, lines: list[Any], inner: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Entrances and exits as stretches of one made-up perimeter, and the pieces that it is made of."""
        longest = max(LONGEST_PIECE, shapely.length(lines).sum() / MOST_PIECES)
        pieces, stretches, start, exit_number = [], [], 0.0, 0
        for gate, line in zip(self._gates, lines, strict=True):
            first = start
            for ends in self._pieces(line, inner, longest):
                length = math.dist(ends[:2], ends[2:]) or 1.0  # a point is as busy as a door 1 m wide
                pieces.append((*ends, start, length, exit_number if gate.exits else -1))
                start += length
            stretches.append((first, start))
            start, exit_number = start + 1, exit_number + gate.exits
        enters, exits = np.array([(gate.enters, gate.exits) for gate in self._gates]).T
        every = np.array(stretches)
        self._starts = every[:, 0]
        return every[enters] if enters.any() else every, every[exits], np.array(pieces)

    def _pieces(self, line: Any, inner: Any, longest: float) -> np.ndarray:
        """[piece, (x0, y0, x1, y1)] a gate moved onto the floor, without what an obstacle covers."""
        if line.length:
            near = line.simplify(BODY).intersection(inner.buffer(line.distance(inner) + GATE_REACH / 2))
            ends = _onto(inner, ring_segments(shapely.get_parts(near.segmentize(longest))).reshape(-1, 2))
            ends = ends.reshape(-1, 2, 2)
            usable = shapely.covers(self._free, shapely.linestrings(ends))
            usable &= np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > INSET
            if usable.any():
                return ends[usable].reshape(-1, 4)
        return np.tile(shapely.get_coordinates(shapely.shortest_line(inner, line))[:1], 2)

    def _local(self, geometry: Any) -> Any:
        return shapely.transform(geometry, lambda points: points - self.origin)

    def _gate_name(self, index: int) -> str:
        gate = self._gates[index]
        x, y = shapely.get_coordinates(gate.line).mean(axis=0).round(2)
        return f"gate {index + 1} {f'({gate.name!r}) ' if gate.name else ''}at ({x:.10g}, {y:.10g})"

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"model.hall: {self._name} {cause}.")


def _onto(area: Any, points: np.ndarray) -> np.ndarray:
    return shapely.get_coordinates(shapely.shortest_line(area, shapely.points(points)))[::2]


def _triangles(area: Any) -> np.ndarray:
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(area))
    sizes = shapely.area(triangles).cumsum()
    return np.column_stack([shapely.get_coordinates(triangles).reshape(-1, 8)[:, :6], sizes / sizes[-1]])
