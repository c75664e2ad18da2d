"""An interval plot, for a page or a terminal."""

from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, floor, log10

from earwitness.core.units import Unit


@dataclass(frozen=True)
class Row:
    label: str
    detail: str
    value: str
    interval: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    tone: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    unit: Unit
    rows: list[Row]
    marks: dict[str, float] = field(default_factory=dict)
    legend: str = ""
    chip: str = ""
    signed: bool = False

    @cached_property
    def _axis(self) -> tuple[float, float, float]:
        """Its two ends, which are round numbers, and the step between ticks."""
        drawn = [row for row in self.rows if row.estimate is not None]
        values = [v for row in drawn for v in (row.low, row.estimate, row.high) if v is not None]
        values += self.marks.values()
        low, high = min(values, default=0), max(values, default=1)
        room = (high - low) / 4 or abs(high) / 4 or 1
        low -= room * (low == high or any(row.low is None for row in drawn))
        high += room * (low == high or any(row.high is None for row in drawn))
        size = 10.0 ** floor(log10((high - low) / 5))
        step = next(size * each for each in (1, 2, 5, 10, 20) if (high - low) / (size * each) <= 5)
        return floor(low / step + 1e-9) * step, ceil(high / step - 1e-9) * step, step

    def place(self, value: float) -> float:
        """From 0 at the left to 1 at the right."""
        low, high, _ = self._axis
        return min(1.0, max(0.0, (value - low) / (high - low)))

    def extent(self, row: Row) -> tuple[float, float]:
        return (
            0.0 if row.low is None else self.place(row.low),
            1.0 if row.high is None else self.place(row.high),
        )

    @property
    def ticks(self) -> list[tuple[float, str]]:
        low, high, step = self._axis
        values = [at * step for at in range(round(low / step), round(high / step) + 1)]
        scale, suffix = {"share": (100, "" if self.signed else "%"), "ms": (1, " ms")}.get(
            self.unit, (1, "")
        )
        return [(v, f"{v * scale:{'+' if self.signed and v else ''},.6g}{suffix}") for v in values]

    def text(self, row: Row, width: int) -> str:
        """Such as `[---o--|-]`. `|` is zero, `:` another mark, and `<` or `>` an open end.

        An estimate that lies on a mark is `+`.
        """
        cells = [" "] * width

        def at(share: float) -> int:
            return round(share * (width - 1))

        if row.estimate is not None:
            low, high = map(at, self.extent(row))
            # An end that clears a mark must be seen to, however narrowly.
            for value in self.marks.values():
                mark = at(self.place(value))
                if row.low is not None and row.low > value:
                    low = min(width - 1, max(low, mark + 1))
                if row.high is not None and row.high < value:
                    high = max(0, min(high, mark - 1))
            low, high = min(low, high), max(low, high)
            cells[low : high + 1] = "-" * (high + 1 - low)
            cells[low], cells[high] = "[<"[row.low is None], "]>"[row.high is None]
        for value in self.marks.values():
            cells[at(self.place(value))] = ":" if value else "|"
        if row.estimate is not None:
            middle = min(high, max(low, at(self.place(row.estimate))))
            cells[middle] = "+" if cells[middle] in "|:" else "o"
        return "".join(cells)

    def text_axis(self, width: int) -> str:
        first, last = self.ticks[0][1], self.ticks[-1][1]
        return first + last.rjust(width - len(first))
