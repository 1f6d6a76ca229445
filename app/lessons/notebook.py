"""A student's answers and results. Their browser keeps a copy, so that a reload loses nothing."""

import hmac
import json
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from dust_app.lessons.goals import Mark
from dust_engine.errors import InputError

LONGEST_ANSWER = 5_000  # letters
LONGEST_NAME = 100
MOST_ATTEMPTS = 20  # kept of each lesson
LARGEST_COPY = 5_000_000

_KEY = secrets.token_bytes(32)


class Attempt(NamedTuple):
    settings: dict[str, Any]
    marks: list[Mark]

    @property
    def passed(self) -> bool:
        return all(mark.met for mark in self.marks)


@dataclass
class Entry:
    prediction: str = ""
    explanation: str = ""
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return any(attempt.passed for attempt in self.attempts)

    def add(self, attempt: Attempt) -> None:
        if attempt not in self.attempts:
            self.attempts.append(attempt)
        if len(self.attempts) > MOST_ATTEMPTS:  # the oldest failure goes first
            self.attempts.remove(min(self.attempts[:-1], key=lambda one: one.passed))


class Notebook:
    def __init__(self, lessons: Iterable[str]) -> None:
        self.entries = {name: Entry() for name in lessons}
        self.student, self.open = "", next(iter(self.entries))

    def copy(self) -> str:
        """Signed, since results count only if this server measured them."""
        entries = {name: asdict(entry) for name, entry in self.entries.items()}
        body = json.dumps({"student": self.student, "open": self.open, "entries": entries})
        return f"{_signature(body)} {body}"

    def restore(self, copy: str) -> None:
        """From a copy that was altered, or made before the server restarted, only the words are taken."""
        signature, _, body = copy[:LARGEST_COPY].partition(" ")
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            kept, signed = (
                json.loads(body),
                hmac.compare_digest(signature.encode(), _signature(body).encode()),
            )
            self.student = str(kept["student"])[:LONGEST_NAME]
            self.open = kept["open"] if kept["open"] in self.entries else self.open
            for name in kept["entries"].keys() & self.entries.keys():
                entry = kept["entries"][name]
                words = (str(entry[part])[:LONGEST_ANSWER] for part in ("prediction", "explanation"))
                self.entries[name] = Entry(*words)  # type: ignore[arg-type]
                for settings, marks in entry["attempts"] if signed else ():
                    self.entries[name].add(Attempt(settings, [Mark(*mark) for mark in marks]))


def checked_words(words: str, longest: int) -> str:
    if len(words) > longest:
        raise InputError(f"That is {len(words):,} letters, and there is room for {longest:,}.")
    return words


def _signature(body: str) -> str:
    return hmac.new(_KEY, body.encode(errors="replace"), "sha256").hexdigest()
