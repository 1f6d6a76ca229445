"""How a recording's seconds are spelled, in saved files and on the page."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, Self

import numpy as np
lazy import pandas as pd

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Clock:
    """The default is a plain count of seconds."""

    dated: bool = False  # seconds count from 1970: in UTC if there are `offsets`, else on the wall clock
    per_second: float = 1  # the file's numbers in one second; 0 if it writes dates
    offsets: tuple[tuple[float, float], ...] = ()  # (from when, seconds ahead of UTC), in order

    def written(self, seconds: float) -> float | str:
        """For saved files: the file's own numbers, or ISO 8601 with the file's own offset."""
        if self.per_second:
            number = seconds * self.per_second
            if self.per_second > 1:
                number = round(number, 2)  # dividing by it lost the last digits
            return int(number) if self.dated and number % 1 == 0 else number
        moment = self._datetime(seconds)
        return (moment if self.offsets else moment.replace(tzinfo=None)).isoformat()

    def shown(self, seconds: float, with_seconds: bool = False) -> str:
        """For people: 'Mon 2 Jun 2014, 14:00' on the local clock, or the plain number."""
        if not self.dated:
            return f"{seconds:,.10g}"
        moment = self._datetime(seconds)
        return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M}" + (f":{moment:%S}" if with_seconds else "")

    def local(self, seconds: Any) -> Any:
        """Seconds from 1970 on the wall clock, for one time or an array. A date axis takes 1000 times it."""
        if not self.offsets:
            return seconds
        starts, offsets = np.array(self.offsets).T
        return seconds + offsets[np.maximum(np.searchsorted(starts, seconds, "right") - 1, 0)]

    def with_offsets(self, times: np.ndarray, offsets: np.ndarray) -> Self:
        """This clock, given the offset from UTC at each of some times."""
        order = np.argsort(times, kind="stable")
        changes = order[np.flatnonzero(np.diff(offsets[order], prepend=np.inf))]
        return replace(
            self, offsets=tuple(zip(times[changes].tolist(), offsets[changes].tolist(), strict=True))
        )

    def in_zone(self, zone: str, times: np.ndarray) -> Self:
        """This clock in a named zone, such as 'Europe/London', over these seconds of UTC."""
        instants = pd.to_datetime(times, unit="s")
        wall = instants.tz_localize(UTC).tz_convert(zone).tz_localize(None)
        return self.with_offsets(times, (wall - instants).total_seconds().to_numpy())

    def _datetime(self, seconds: float) -> datetime:
        zone = timezone(timedelta(seconds=round(self.local(seconds) - seconds)))
        return (_EPOCH + timedelta(seconds=seconds)).astimezone(zone)
