"""How many ticks the next frame should cover. On a busy server it is fewer, and simulated time slows."""

from time import perf_counter

from dust_app.limits import allowed

LONGEST_STEP = 0.05  # seconds of stepping in one frame, unless a single tick takes longer
STEPPING = 0.4  # of a visitor's share of the cores; drawing and sending take the rest
LONGEST_GAP = 0.5  # seconds; time lost beyond this is not made up


class Pace:
    def __init__(self) -> None:
        self._affordable = 1.0
        self.rest()

    def rest(self) -> None:
        """Time that has passed so far calls for no ticks."""
        self._owed, self._last = 1.0, perf_counter() - 1 / allowed.frames

    def wait(self, rate: float) -> float:
        """Seconds until a frame is due, at `rate` ticks a second."""
        return max(1 / allowed.frames, (1 - self._owed) / rate) - (perf_counter() - self._last)

    def take(self, rate: float) -> int:
        now = perf_counter()
        owed = self._owed + min(now - self._last, LONGEST_GAP) * rate
        ticks = max(int(min(owed, self._affordable)), 1)
        self._owed, self._last = min(max(owed - ticks, 0), 1), now
        return ticks

    def spent(self, ticks: int, seconds: float, share: float) -> None:
        """`share` is how much of a core this visitor may use."""
        budget = LONGEST_STEP if share >= 1 else min(STEPPING * share / allowed.frames, LONGEST_STEP)
        self._affordable = min(ticks * budget / max(seconds, 1e-6), 2 * max(self._affordable, 1), 1e5)
