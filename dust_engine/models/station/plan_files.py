"""Reads a floor plan: GeoJSON, WKT, or the JSON of a rectangle with its gates and obstacles."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape
lazy from pyproj import Transformer

from dust_engine.errors import InputError
from dust_engine.models.station.hall import Hall, rectangular_hall
from dust_engine.models.station.plan import Gate, Plan

LARGEST_FILE = 5_000_000
WALL_THICKNESS = 0.1  # of a wall that is drawn as a line
ROLE_KEYS = ("role", "type", "kind", "class", "category", "layer", "name")
ROLES = {
    "floor": "walkable|floor|room|hall|boundary|outline",
    "obstacle": "obstacle|wall|hole|barrier|column|pillar",
    "entrance": "entrance|entry|entrie|source|spawn",
    "exit": "exit|sink",
    "gate": "gate|door",
}
_MALFORMED = (ShapelyError, AttributeError, KeyError, IndexError, TypeError, ValueError, RecursionError)


class Floor(NamedTuple):
    hall: Hall
    plan: Plan | None = None  # None for an empty rectangle
    remarks: tuple[str, ...] = ()


class _Part(NamedTuple):
    geometry: Any
    role: str = ""
    name: str = ""
    width: float = 0  # of a point


def read_floor(path: Path, gates: str = "") -> Floor:
    """`gates` is WKT, for a file that has none of its own or too few."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"model.hall: {path.name} is past the limit of {LARGEST_FILE:,} bytes.")
        return _floor(path.name, path.read_text(encoding="utf-8-sig").strip(), gates.strip())
    except OSError as error:
        raise InputError(f"model.hall: cannot open {path.name} ({error.strerror}).") from error
    except UnicodeDecodeError as error:
        raise InputError(f"model.hall: {path.name} is not UTF-8 text. It must be GeoJSON or WKT.") from error


@lru_cache(maxsize=8)  # every change of a setting builds the model again
def _floor(name: str, text: str, gates: str) -> Floor:
    extra = [part._replace(role="gate") for part in _wkt_parts(gates, "model.gates")] if gates else []
    if not text.startswith(("{", "[")):
        return _assembled(name, _wkt_parts(text, f"model.hall: {name}") + extra)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"model.hall: {name} is not valid JSON ({error}).") from error
    if isinstance(document, dict):
        if not re.match(r"\s*(metres?|meters?|m)\b", str(document.get("units", "m")), re.IGNORECASE):
            raise InputError(f"model.hall: {name} must be in metres, not {document['units']!r}.")
        if "type" in document and "size" not in document:
            return _assembled(name, _geojson_parts(name, document) + extra)
    return _rectangle(name, document, extra)


def _rectangle(name: str, document: Any, extra: list[_Part]) -> Floor:
    hall = rectangular_hall(name, document)
    unused = sorted(document.keys() - {"size", "gates", "units", "obstacle", "obstacles"})
    remarks = tuple(f"The model does not use the {key!r} in {name}." for key in unused)
    listed = [document[key] for key in ("obstacle", "obstacles") if document.get(key)]
    try:
        discs = [one for some in listed for one in (some if isinstance(some, list) else [some])]
        parts = [
            _Part(shapely.Point(one["centre"]), "obstacle", "", 2 * float(one["radius"])) for one in discs
        ]
    except _MALFORMED as error:
        form = '{"centre": [x, y], "radius": r}'
        raise InputError(f"model.hall: an obstacle in {name} must have the form {form}.") from error
    if not parts and not extra:
        return Floor(hall, None, remarks)
    parts.append(_Part(shapely.box(0, 0, hall.width, hall.height), "floor"))
    parts += [_Part(shapely.LineString(ends.reshape(2, 2)), "gate") for ends in hall.segments(hall.exits)]
    return _assembled(name, parts + extra)._replace(remarks=remarks)


def _wkt_parts(text: str, source: str) -> list[_Part]:
    """One geometry, or several that each begin a line."""
    if not text:
        raise InputError(f"{source} is empty.")
    try:
        geometries = [shapely.from_wkt(one) for one in re.split(r"(?<=\))[ \t;]*\n\s*(?=[A-Za-z])", text)]
    except ShapelyError as error:
        raise InputError(f"{source} is not valid WKT ({str(error)[:120]}).") from error
    return [_Part(part) for geometry in geometries for part in _simple_parts(geometry)]


def _geojson_parts(name: str, document: dict[str, Any]) -> list[_Part]:
    features = document.get("features", [document if "geometry" in document else {"geometry": document}])
    parts, number = [], 1
    try:
        for number, feature in enumerate(features, 1):  # noqa: B007 (the message gives it)
            if feature["geometry"] is None:
                continue
            notes = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
            roles = (_role(str(notes[key]), first_word=key == "name") for key in ROLE_KEYS if key in notes)
            role, label = next(filter(None, roles), ""), str(notes.get("name") or "")[:60]
            geometry = shape(feature["geometry"])
            sized = geometry.geom_type.endswith("Point")
            width = float(notes.get("width") or 2 * float(notes.get("radius") or 0)) if sized else 0
            parts += [_Part(part, role, label, width) for part in _simple_parts(geometry)]
    except _MALFORMED as error:
        raise InputError(f"model.hall: feature {number} of {name} is not valid GeoJSON ({error}).") from error
    return parts


def _role(text: str, first_word: bool) -> str:
    """Of a name only 'Exit 2' and the like count, since an 'Entrance hall' is no entrance."""
    form = r"\s*(?:{})s?(?:[\W_]*area)?[\W\d_]*" if first_word else r"(?:.*[^a-z])?(?:{})s?(?:[^a-z].*|area)?"
    found = [role for role, words in ROLES.items() if re.fullmatch(form.format(words), text[:99].lower())]
    return "gate" if found == ["entrance", "exit"] else found[0] if len(found) == 1 else ""


def _simple_parts(geometry: Any) -> list[Any]:
    parts = shapely.get_parts(shapely.force_2d(geometry))
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts = shapely.get_parts(parts)
    return list(parts[~shapely.is_empty(parts)])


def _assembled(name: str, parts: list[_Part]) -> Floor:
    points = shapely.get_coordinates([part.geometry for part in parts])
    if not np.isfinite(points).all() or not all(0 <= part.width < np.inf for part in parts):
        raise InputError(f"model.hall: {name} has a coordinate or a size that is not a possible number.")
    remarks: tuple[str, ...] = ()
    # No floor is under half a metre across, so these are degrees, as the GeoJSON standard has them.
    if len(points) and np.ptp(points, axis=0).max() < 0.5 and (np.abs(points) <= (180, 90)).all():
        parts, code = _projected(parts, *points.mean(axis=0))
        remarks = (f"{name} is in longitude and latitude, and was projected to metres in EPSG:{code}.",)
    for part in parts:
        if part.geometry.geom_type == "Polygon" and not part.geometry.is_valid:
            reason = shapely.is_valid_reason(part.geometry)
            raise InputError(f"model.hall: a polygon in {name} is not valid: {reason}.")
    floors = [part for part in parts if part.geometry.area and part.role in ("", "floor")]
    if not floors:
        raise InputError(f"model.hall: {name} has no polygon to walk on.")
    polygons = [part.geometry for part in floors]
    for inner, outer in shapely.STRtree(polygons).query(polygons, "within").T:
        if not floors[inner].role and polygons[inner].area < polygons[outer].area:
            raise InputError(
                f"model.hall: in {name}, {_described(floors[inner])} lies on the floor and could be an "
                'obstacle or a gate. Make it a hole, or give it a "role" of obstacle, gate or walkable.'
            )
    obstacles = [_solid(name, part) for part in parts if part.role == "obstacle"]
    walkable = shapely.union_all(polygons).difference(shapely.union_all(obstacles))
    gates, edge = [], walkable.boundary
    for part in parts:
        if part.role in ("floor", "obstacle") or (part.geometry.area and not part.role):
            continue
        middle = part.geometry.centroid
        if not part.role and walkable.contains(middle) and edge.distance(middle) > 0.5:
            raise InputError(
                f"model.hall: in {name}, {_described(part)} is away from the walls and could be a wall or a "
                'gate. In GeoJSON, give it a "role" of wall or gate; or move it to model.gates.'
            )
        line = _gate_line(part, walkable)
        gates.append(Gate(line, part.name, enters=part.role != "exit", exits=part.role != "entrance"))
    plan = Plan(name, walkable, gates)
    return Floor(plan.hall, plan, remarks + plan.remarks)


def _projected(parts: list[_Part], longitude: float, latitude: float) -> tuple[list[_Part], int]:
    code = (32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60  # the UTM zone
    project = Transformer.from_crs(4326, code, always_xy=True).transform
    moved = shapely.transform([part.geometry for part in parts], project, interleaved=False)
    return [part._replace(geometry=geometry) for part, geometry in zip(parts, moved, strict=True)], code


def _solid(name: str, part: _Part) -> Any:
    if part.geometry.area:
        return part.geometry
    if part.geometry.length:
        return part.geometry.buffer(WALL_THICKNESS / 2, cap_style="square", join_style="mitre")
    if not part.width:
        raise InputError(f"model.hall: in {name}, the obstacle at {_described(part)} needs a radius above 0.")
    # Sixteen sides that touch the circle from outside.
    return part.geometry.buffer(part.width / 2 / np.cos(np.pi / 16), quad_segs=4)


def _gate_line(part: _Part, walkable: Any) -> Any:
    """An area becomes the line along its middle. A point with a width becomes a stretch of its wall."""
    geometry = part.geometry
    if geometry.area:
        on_floor = geometry.intersection(walkable)
        corners = shapely.get_coordinates(shapely.oriented_envelope(on_floor if on_floor.area else geometry))
        middles = (corners[:-1] + corners[1:]) / 2
        return max(shapely.linestrings([middles[::2], middles[1::2]]), key=shapely.length)
    if part.width and walkable.boundary.distance(geometry) < part.width / 2:
        near = shapely.line_merge(walkable.boundary.intersection(geometry.buffer(part.width / 2)))
        return min(shapely.get_parts(near), key=geometry.distance, default=geometry)
    return geometry


def _described(part: _Part) -> str:
    kind = {"Polygon": "polygon", "Point": "point"}.get(part.geometry.geom_type, "line")
    x, y = shapely.get_coordinates(part.geometry)[0]
    return f"the {kind} {f'{part.name!r} ' if part.name else ''}({x:.10g}, {y:.10g})"
