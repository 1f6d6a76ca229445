"""Which units a track file is in, from what it states and what the person says."""

import re
from typing import NamedTuple

from dust_engine.data.table import Table
from dust_engine.data.units import KNOWN, METRES, OTHER_LENGTHS, SECONDS, split_unit
from dust_engine.data.wording import quoted
from dust_engine.errors import InputError

FRAMES = ("frame", "frames")
_RATE = (
    r"(?i)frame[ _-]?rate\D{0,20}?(\d+(?:[.,]\d+)?)|\bfps\s*[:=]\s*(\d+(?:[.,]\d+)?)|(\d+(?:[.,]\d+)?) ?fps"
)
_LENGTH = r"(?im)^#.*(?:\bx\b.*\by\b.*\bin |\bunits?\s*[:=]\s*|\bx/)([a-z]+)"


class Units(NamedTuple):
    time: str  # empty if none is stated
    frame_rate: float  # 0 unless the times are frames
    x: str
    y: str
    length_stated: bool  # by the file or the person


def take_units(table: Table, unit: str | None, frame_rate: float, needs_unit: bool) -> Units:
    """Removes a units row from the table. `needs_unit` marks a layout that is as often in cm as in m."""
    when = "frame" if "frame" in table.cells else "time"
    stated = {key: [split_unit(table.headings[key])[1]] for key in (when, "x", "y")}
    for key, word in _take_units_row(table, list(stated)).items():
        stated[key].append(word)
    in_frames = when == "frame" or any(word in FRAMES for word in stated[when])
    time = "" if in_frames else _agreed_unit(table, "time", stated["time"], SECONDS)
    # Words in brackets that are no unit we know, as in 'x (smoothed)', give way to the setting.
    x, y = (
        _agreed_unit(table, key, [word for word in stated[key] if word in KNOWN or not unit], METRES)
        for key in "xy"
    )
    commented = (word.casefold() for word in re.findall(_LENGTH, table.title))
    x = x or y or next((word for word in commented if word in METRES), "")
    for word in (x, y):
        if word and unit and METRES[word] != METRES[unit]:
            raise InputError(f"{table.name} gives positions in {word}, but data.unit is {unit}.")
    if frame_rate and not in_frames:
        raise InputError(f"{table.name} has times and not frames. Leave out data.frame_rate.")
    frame_rate = _frame_rate(table, frame_rate) if in_frames else 0
    lacking = {}
    if in_frames and not frame_rate:
        lacking["its frame rate"] = "data.frame_rate to the frames in a second"
    if needs_unit and not (x or unit):
        lacking["its unit of length"] = "data.unit to m, cm or mm"
    if lacking:
        raise InputError(
            f"{table.name} does not state {' or '.join(lacking)}. Set {', and '.join(lacking.values())}."
        )
    if not (x or unit):
        _refuse_mentioned_length(table)
    if not (time or in_frames) and re.search(r"\b(ms|[Mm]illiseconds)\b", table.title):
        raise InputError(
            f"{table.name} mentions milliseconds above the header. "
            "Head the time column 'time (ms)' or 'time (s)' to say what it is in."
        )
    units = Units(time, frame_rate, x or unit or "m", y or x or unit or "m", bool(x or unit))
    sizes = SECONDS | METRES
    converted = [f"time from frames, at {frame_rate:g} a second"] * in_frames + [
        f"{key} from {word}" for key in ("time", "x", "y") if sizes.get(word := getattr(units, key), 1) != 1
    ]
    if converted:
        table.notes.append(f"{table.name}: converted {', '.join(converted)}.")
    return units


def _frame_rate(table: Table, given: float) -> float:
    stated = {float("".join(found).replace(",", ".")) for found in re.findall(_RATE, table.title)} - {0}
    if given and stated and not any(abs(rate / given - 1) < 1e-3 for rate in stated):
        raise InputError(
            f"{table.name} states {min(stated):g} frames a second, but data.frame_rate is {given:g}."
        )
    return given or (stated.pop() if len(stated) == 1 else 0)


def _take_units_row(table: Table, keys: list[str]) -> dict[str, str]:
    first = table.cells.iloc[:1].astype("str").fillna("").iloc[0]
    words = {key: first[key].strip(" ()[]-").casefold() for key in keys}
    dashes = all(first[key].strip() == "-" for key in "xy") and not re.search(r"\d", first[keys[0]])
    named = not KNOWN.isdisjoint(words.values()) and not re.search(r"\d", "".join(words.values()))
    if not (dashes or named):
        return {}
    table.notes.append(f"{table.name}: read line {first.name} as units.")
    table.cells = table.cells.iloc[1:]
    return words


def _agreed_unit(table: Table, key: str, words: list[str], sizes: dict[str, float]) -> str:
    words = [word for word in words if word]
    where = f"{table.name}, column {quoted(table.headings[key])}"
    for word in words:
        if word not in sizes:
            accepted = "s, ms, min or h" if key == "time" else "m, cm or mm"
            raise InputError(f"{where}: the unit {quoted(word)} is not one of {accepted}.")
        if sizes[word] != sizes[words[0]]:
            raise InputError(f"{where}: the header says {words[0]}, but the units row says {word}.")
    return words[0] if words else ""


def _refuse_mentioned_length(table: Table) -> None:
    """A unit in a title, mid-heading or in a 'unit' column may describe something else, so we ask."""
    mentions = [table.title, *(re.sub("(?i)[xy](?=[cm]m|px)", " ", table.headings[key]) for key in "xy")]
    if "unit" in table.cells:
        mentions.extend(table.text("unit").categories)
    text = re.sub(r"(dd|yy|hh)\Wmm|mm\W(dd|yy|ss)", "", " ".join(mentions).casefold())  # date formats
    for word in re.findall(r"[a-z]+", text):
        if word in OTHER_LENGTHS or METRES.get(word, 1) != 1:
            raise InputError(
                f"{table.name} mentions the unit {quoted(word)} without saying what it measures. "
                "Set data.unit to m, cm or mm to say what the positions are in."
            )
