"""Which units a track file is in, from what it states and what the person says."""

import re

from dust_engine.data.table import Table
from dust_engine.data.units import KNOWN, METRES, OTHER_LENGTHS, SECONDS, split_unit
from dust_engine.data.wording import quoted
from dust_engine.errors import InputError

MEASURED = ("time", "x", "y")


def take_scales(table: Table, unit: str | None) -> dict[str, float]:
    """Seconds or metres per unit of time, x and y. Removes a units row from the table."""
    stated = {key: [split_unit(table.headings[key])[1]] for key in MEASURED}
    for key, word in _take_units_row(table).items():
        stated[key].append(word)
    time = _agreed_unit(table, "time", stated["time"], SECONDS)
    # Words in brackets that are no unit we know, as in 'x (smoothed)', give way to the setting.
    x, y = (
        _agreed_unit(table, key, [word for word in stated[key] if word in KNOWN or not unit], METRES)
        for key in "xy"
    )
    for word in (x, y):
        if word and unit and METRES[word] != METRES[unit]:
            raise InputError(f"{table.name} gives positions in {word}, but data.unit is {unit}.")
    if not (x or y or unit):
        _refuse_mentioned_length(table)
    if not time and re.search(r"\b(ms|[Mm]illiseconds)\b", table.title):
        raise InputError(
            f"{table.name} mentions milliseconds above the header. "
            "Head the time column 'time (ms)' or 'time (s)' to say what it is in."
        )
    time, x, y = time or "s", x or y or unit or "m", y or x or unit or "m"
    scales = {"time": SECONDS[time], "x": METRES[x], "y": METRES[y]}
    converted = [
        f"{key} from {word}" for key, word in zip(MEASURED, (time, x, y), strict=True) if scales[key] != 1
    ]
    if converted:
        table.notes.append(f"{table.name}: converted {', '.join(converted)}.")
    return scales


def _take_units_row(table: Table) -> dict[str, str]:
    first = table.cells.iloc[0].astype("str").fillna("")
    words = {key: first[key].strip(" ()[]-").casefold() for key in MEASURED}
    dashes = all(first[key].strip() == "-" for key in MEASURED)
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
