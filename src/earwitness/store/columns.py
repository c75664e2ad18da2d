"""What selections ask of calls and scores, as arrays in memory with a place for each serial.

A million calls are then filtered and counted in a few milliseconds, whatever is asked.
"""

from collections.abc import Callable, Hashable, Iterable
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Mask = NDArray[np.bool_]
type Places = NDArray[np.intp]

STATES = ("unscored", "not_applicable", "pending", "error", "ok")
UNSCORED, OK, FAILED = 0, 4, 5
"""A score that is ok and has failed is the last."""
NO_TIME = np.iinfo(np.int64).min
NO_ANSWER = "(no\N{NO-BREAK SPACE}answer)"
"""The label of a score that is not ok. It takes another filter than a call with no score."""


def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    return (
        np.concatenate([array, np.zeros(size - len(array), array.dtype)])
        if len(array) < size
        else array
    )


class Category[T: Hashable]:
    """One value for each call. Code 0 is none."""

    def __init__(self, size: int) -> None:
        self.codes = np.zeros(size, np.int32)
        self.values: list[T | None] = [None]
        self._known: dict[T | None, int] = {None: 0}

    def set(self, places: Any, values: Iterable[T | None]) -> None:
        known, given = self._known, list(values)
        for value in dict.fromkeys(given):
            if value not in known:
                known[value] = len(self.values)
                self.values.append(value)
        self.codes[places] = np.fromiter(map(known.__getitem__, given), np.int32, len(given))

    def equals(self, value: T | None) -> Mask:
        return np.asarray(self.codes == self._known.get(value, -1))

    def where(self, test: Callable[[T], object]) -> Mask:
        hits = [code for code, each in enumerate(self.values) if each is not None and test(each)]
        if len(hits) < 2:
            return np.asarray(self.codes == next(iter(hits), -1))
        table = np.zeros(len(self.values), bool)
        table[hits] = True
        return table.take(self.codes)

    def commonest(self, mask: Mask, most: int) -> list[tuple[T | None, int]]:
        if len(self.values) <= 12:
            counts = np.array(
                [np.count_nonzero((self.codes == at) & mask) for at in range(len(self.values))]
            )
        else:
            counts = np.bincount(self.codes[mask], minlength=1)
        used = np.flatnonzero(counts)
        top = used[np.argsort(-counts[used], kind="stable")[:most]]
        return [(self.values[at], int(counts[at])) for at in top]


class ScoreColumn:
    """One scorer's current scores. A place's number means nothing unless its state is ok."""

    def __init__(self, size: int) -> None:
        self.state, self.split = np.zeros(size, np.uint8), np.zeros(size, bool)
        self.number, self.nonzero = np.zeros(size), np.zeros(size, bool)
        self.labels: Category[str] | None = None
        self.place: NDArray[np.uint32] | None = None
        """Each call's in the judges' draw, if they have passed any over."""
        self.passed_over = np.zeros(size, bool)
        self.is_numeric = False
        """Whether any value is a number, and no pass or fail."""
        self._observed = np.zeros(0, np.float32)
        self._used = 0
        self._first, self._count = np.zeros(0, np.int64), np.zeros(0, np.int32)

    @property
    def has_observations(self) -> bool:
        return self._used > 0

    def grow(self, size: int) -> None:
        self.state, self.split = grown(self.state, size), grown(self.split, size)
        self.number, self.nonzero = grown(self.number, size), grown(self.nonzero, size)
        self.passed_over = grown(self.passed_over, size)
        if self.labels:
            self.labels.codes = grown(self.labels.codes, size)
        if self._used:
            self._first, self._count = grown(self._first, size), grown(self._count, size)

    def at(self, places: Places) -> ScoreColumn:
        """A copy with these calls alone, to be read."""
        part = copy(self)
        part.state, part.nonzero = self.state.take(places), self.nonzero.take(places)
        part.number, part.split = self.number.take(places), self.split.take(places)
        if self.place is not None:
            part.place, part.passed_over = self.place.take(places), self.passed_over.take(places)
        if self._used:
            part._first, part._count = self._first.take(places), self._count.take(places)
        if self.labels:
            part.labels = copy(self.labels)
            part.labels.codes = self.labels.codes.take(places)
        return part

    def clear(self, places: Places) -> None:
        self.state[places], self.split[places], self.passed_over[places] = UNSCORED, False, False
        if self.labels:
            self.labels.codes[places] = 0
        if self._used:
            self._count[places] = 0

    def counted(self, mask: Mask) -> Mask:
        """Those of these calls that have a value, and are a fair sample of them all."""
        valued = np.asarray(mask & (self.state >= OK))
        if self.place is not None and (passed_over := self.passed_over & mask).any():
            valued &= self.place < self.place[passed_over].min()
        return valued

    def label(self, places: Places, labels: list[str | None]) -> None:
        """After their states."""
        if self.labels is None:
            self.labels = Category(len(self.state))
            self.labels.set(places, labels)
            places = np.flatnonzero(self.state)
        else:
            self.labels.set(places, labels)
        unanswered = places[self.state[places] < OK]
        self.labels.set(unanswered, [NO_ANSWER] * len(unanswered))

    def observe(self, places: Places, values: NDArray[np.float32]) -> None:
        """A place comes once for each of its observations, and those come together."""
        start, self._used = self._used, self._used + len(values)
        self.grow(len(self.state))
        if self._used > len(self._observed):
            self._observed = grown(self._observed, self._used * 3 // 2)
        self._observed[start : self._used] = values
        which, first, count = np.unique(places, return_index=True, return_counts=True)
        self._first[which], self._count[which] = start + first, count

    def observations(self, places: Places) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Those of these calls, one call after another, and how many each has."""
        counts = self._count[places].astype(np.int64)
        starts = np.repeat(self._first[places] - (np.cumsum(counts) - counts), counts)
        return self._observed[starts + np.arange(len(starts))].astype(float), counts


class Columns:
    OF_A_CALL = (
        "source",
        "origin",
        "agent",
        "agent_version",
        "ended_by",
        "ended_reason",
        "kind",
        "language",
    )

    def __init__(self, scorers: Iterable[str]) -> None:
        self.present, self.started_ms = np.zeros(0, bool), np.zeros(0, np.int64)
        self.place: NDArray[np.uint32] | None = None
        self.of_calls = {name: Category[str](0) for name in self.OF_A_CALL}
        self.tags = Category[frozenset[str]](0)
        self.fields: dict[str, Category[str]] = {}
        self.scores = {name: ScoreColumn(0) for name in scorers}

    def _categories(self) -> list[Category[Any]]:
        return [*self.of_calls.values(), self.tags, *self.fields.values()]

    def make_room(self, serial: int) -> None:
        if serial >= len(self.present):
            size = serial + 1 + max(256, serial // 50)
            self.present, self.started_ms = grown(self.present, size), grown(self.started_ms, size)
            for category in self._categories():
                category.codes = grown(category.codes, size)
            for column in self.scores.values():
                column.grow(size)
            if self.place is not None:
                self.share_places(grown(self.place, size))

    def share_places(self, place: NDArray[np.uint32]) -> None:
        self.place = place
        for column in self.scores.values():
            if column.place is not None or column.passed_over.any():
                column.place = place

    def clear(self, places: Places) -> None:
        self.present[places] = False
        for category in self._categories():
            category.codes[places] = 0
        for column in self.scores.values():
            column.clear(places)
