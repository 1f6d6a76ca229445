"""Reading a city from TRANUS's own files.

Columns are as in LCAL (github.com/TomasdelaBarra/ftranus) and pytranus (github.com/tcapelle/pytranus).
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dust_engine.data.text_file import read_bytes
from dust_engine.data.wording import listed, quoted
from dust_engine.errors import InputError
from dust_engine.models.land_use import assembly
from dust_engine.models.land_use.assembly import inconsistent
from dust_engine.models.land_use.city import EXOGENOUS, FLOORSPACE, TRANSPORTABLE, City, Region, Survey
from dust_engine.models.land_use.tranus_text import Row, TranusFile

SUFFIXES = (".z1e", ".l0e", ".l1e", ".mtx", ".loc")
NEEDED = {
    ".z1e": "zones (Z1E)", ".l0e": "base-year data (L0E)", ".l1e": "location parameters (L1E)",
    "disutility": "disutilities by sector (DISU_T.MTX)", "cost": "monetary costs by sector (COST_T.MTX)",
}  # fmt: skip


def is_tranus(files: Sequence[Path]) -> bool:
    return any(path.suffix.casefold() in SUFFIXES for path in files)


def read_tranus(files: Sequence[Path]) -> Region:
    found = _by_role(files)
    zones, zone_names = _numbered(found[".z1e"].section("1.0"))
    sector_rows = found[".l1e"].section("2.1")
    sectors, sector_names = _numbered(sector_rows)
    assembly.check_size(len(zones), len(sectors), len(sectors))
    _refuse_unsupported(found)
    beta, _, lam, _, scaling, exponent = np.array([row.numbers(2, 6) for row in sector_rows]).T
    for sector in ((scaling != 0) & (beta > 0)).nonzero()[0]:
        raise InputError(f"{sector_rows[sector].where} scales the logit, which DustLab's model does not.")
    demands, terms, sigma = _demands(found[".l1e"], sectors)
    consumed = np.isin(np.arange(len(sectors)), demands[:, 1])
    kinds = np.select([beta > 0, consumed], [TRANSPORTABLE, FLOORSPACE], EXOGENOUS)
    built, moved = (kinds == FLOORSPACE)[:, None], kinds == TRANSPORTABLE

    exogenous, observed, wanted, price, added, weight = _cells(
        found[".l0e"].section("1.1"), sectors, zones, 6
    )
    limits = _cells(found[".l0e"].section("3.0"), sectors, zones, 2, np.nan)[1]
    if (capped := ~built & (limits < 1e9)).any():
        name = sector_names[capped.any(axis=1).argmax()]
        raise InputError(f"{found['.l0e'].name} restricts {quoted(name)}; DustLab restricts only floorspace.")
    sizes = np.zeros((len(sectors),) * 2)
    for row in found[".l1e"].section("3.2"):
        sizes[row.among(0, sectors, "sector"), row.among(1, sectors, "sector")] = row.numbers(2, 1)[0]
    attractor = np.where(
        moved[:, None], weight * (sizes @ (exogenous + observed)) ** exponent[:, None], weight
    )
    disutility, cost = (
        _trips(found[role], sectors, zones, moved, sector_names) for role in ("disutility", "cost")
    )
    places = assembly.layout(disutility[moved] if moved.any() else disutility)
    city = City(
        zone_names, places, sector_names, kinds, demands,
        np.concatenate([beta, lam, np.ones(len(sectors)), sigma, terms]), exogenous * ~built, wanted,
        rent=built * np.where(price > 0, price, added), attractor=attractor, value_added=added * ~built,
        disutility=disutility, cost=cost, matrices=np.arange(len(sectors)),
        supply=np.where(built & (limits < 1e9), limits, np.nan), placed=False,
    )  # fmt: skip
    published = None
    if ".loc" in found:
        published = np.full(price.shape, np.nan)
        for heading, row in found[".loc"].results():
            published[heading.among(1, sectors, "sector"), row.among(0, zones, "zone")] = row.numbers(4, 1)[0]
    notes = [f"Read TRANUS's files: {listed((file.name for file in found.values()), 6)}."]
    return Region([Survey(0, city, observed)], notes, published)


def _by_role(files: Sequence[Path]) -> dict[str, TranusFile]:
    found: dict[str, TranusFile] = {}
    for path in dict.fromkeys(path.resolve() for path in files if path.suffix.casefold() in SUFFIXES):
        role = path.suffix.casefold()
        if role == ".mtx":
            title = re.search(rb"(?i)(disu|desu)|cost", read_bytes(path, 400) + path.name.encode())
            if title is None:
                continue
            role = "disutility" if title[1] else "cost"
        if role in found:
            raise InputError(f"{found[role].name} and {path.name} hold the same thing. Give one scenario's.")
        found[role] = TranusFile(path)
    if missing := [what for role, what in NEEDED.items() if role not in found]:
        raise InputError(f"These are TRANUS's files, but some are missing: {', '.join(missing)}.")
    return found


def _numbered(rows: list[Row]) -> tuple[dict[int, int], tuple[str, ...]]:
    """The index of each number, and the names."""
    places: dict[int, int] = {}
    for row in rows:
        if places.setdefault(int(row.numbers(0, 1)[0]), len(places)) != len(places) - 1 or not row.words[1:]:
            raise InputError(f"{row.where} needs a number of its own, and a name.")
    if len(places) < len(rows) or not rows:
        raise inconsistent("the zones and sectors must each be listed once.")
    names = [row.words[1].strip("' ") for row in rows]
    if len(set(names)) < len(names) or not all(names):
        names = [f"{number} {name}".strip() for number, name in zip(places, names, strict=True)]
    return places, tuple(names)


def _refuse_unsupported(found: dict[str, TranusFile]) -> None:
    sections = (".z1e", "2.0", "second-level zones"), (".l0e", "2.1", "exports"), (".l0e", "2.2", "imports")
    for role, number, what in sections:
        for row in found[role].section(number, required=False):
            raise InputError(f"{row.where} has {what}, which DustLab's model does not.")


def _demands(file: TranusFile, sectors: dict[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pairs: dict[tuple[int, int], list[float]] = {}  # group, min, span, delta, omega
    for row in file.section("2.2"):
        pair = row.among(0, sectors, "sector"), row.among(1, sectors, "sector")
        least, most, delta = row.numbers(2, 3)
        if pair in pairs or 0 < most < least:
            raise inconsistent(f"{row.where} repeats a demand, or has a maximum below its minimum.")
        span = max(most - least, 0)  # a maximum of 0 stands for the minimum
        pairs[pair] = [-1, least, span, delta, 1] if delta else [-1, least + span, 0, 0, 1]
    if not pairs:
        raise inconsistent(f"{file.name} has no demand functions.")
    sigma, consumer = np.zeros(len(sectors)), -1
    for row in file.section("2.3", required=False):
        first = 0
        if len(row.words) > 2 or consumer < 0:  # further substitutes may follow on lines of their own
            consumer, first = row.among(0, sectors, "sector"), 3
            sigma[consumer], scaling = row.numbers(1, 2)
            if scaling:
                raise InputError(f"{row.where} scales the logit, which DustLab's model does not.")
        for place in range(first, len(row.words), 2):
            if (terms := pairs.get((consumer, row.among(place, sectors, "sector")))) is None:
                raise inconsistent(f"{row.where} names a substitute that has no demand function.")
            terms[0], terms[4] = consumer, row.numbers(place + 1, 1)[0]
    table = np.array([(*pair, *terms) for pair, terms in pairs.items()])
    return *assembly.in_groups(table[:, :3], table[:, 3:].T), sigma


def _cells(
    rows: list[Row], sectors: dict[int, int], zones: dict[int, int], width: int, usual: float = 0
) -> np.ndarray:
    """[column, sector, zone] from rows that open with a sector and a zone."""
    cells, seen = np.full((width, len(sectors), len(zones)), float(usual)), set()
    for row in rows:
        if (cell := (row.among(0, sectors, "sector"), row.among(1, zones, "zone"))) in seen:
            raise inconsistent(f"{row.where} repeats a sector and zone.")
        seen.add(cell)
        cells[:, *cell] = row.numbers(2, width)
    return cells


def _trips(
    file: TranusFile, sectors: dict[int, int], zones: dict[int, int], moved: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    trips, lacking = np.zeros((len(sectors), len(zones), len(zones))), moved.copy()
    for heading, matrix in file.matrices(zones):
        sector = heading.among(0, sectors, "sector")
        trips[sector], lacking[sector] = matrix, False
    if lacking.any():
        raise inconsistent(f"{file.name} has no matrix for {quoted(names[int(lacking.argmax())])}.")
    return trips
