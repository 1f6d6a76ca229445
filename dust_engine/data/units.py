"""The units that a file may state, and how a heading states one."""

import re


def _spellings(sizes: dict[str, float]) -> dict[str, float]:
    return {word: size for words, size in sizes.items() for word in words.split()}


METRES = _spellings(
    {
        "m metre metres meter meters": 1,
        "cm centimetre centimetres centimeter centimeters": 0.01,
        "mm millimetre millimetres millimeter millimeters": 0.001,
    }
)
SECONDS = _spellings(
    {
        "s sec secs second seconds": 1,
        "ms msec millis millisecond milliseconds": 0.001,
        "min mins minute minutes": 60,
        "h hr hour hours": 3600,
    }
)
# Recognised only so that they are refused, not taken for metres or seconds.
OTHER_LENGTHS = {"px", "pixel", "pixels", "ft", "feet", "inch", "inches", "km", "dm", "deg", "degrees"}
KNOWN = {*METRES, *SECONDS, *OTHER_LENGTHS, "us", "ns", "frame", "frames"}

_UNIT_AT_END = re.compile(rf"(.+?)(?: ?[(\[](.+)[)\]]|(?: in |[ _/.,-]+)({'|'.join(KNOWN)}))")


def split_unit(heading: str) -> tuple[str, str]:
    """The name and the unit in 'x (cm)', 'x [cm]', 'x_cm', 'x/cm' or 'xCm'; '' if there is no unit."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()
    match = _UNIT_AT_END.fullmatch(words)
    return (match[1], (match[2] or match[3]).strip()) if match else (words, "")
