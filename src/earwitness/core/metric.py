"""What to compare, written as `success`, `latency_ms:p95:lower` or `correct>=0.9`."""

import re
from dataclasses import dataclass, replace
from math import isfinite
from typing import Self

from earwitness.core.errors import InputError
from earwitness.core.units import Direction

_PERCENTILE = r"p\d\d?(?:\.\d+)?"
_PART = re.compile(rf"(.+):\s*({_PERCENTILE}|median|mean|lower|higher|margin\s*=[^:]*)\s*", re.I)


class Percent(float):
    """A fraction that was written as a percentage, and so suits only a rate."""


def fraction(text: str | float, of: str) -> float:
    """A number, in which `5%` is 0.05."""
    spelt = str(text).strip()
    try:
        value = float(spelt.removesuffix("%")) / (100 if spelt.endswith("%") else 1)
    except ValueError:
        value = float("nan")
    if not isfinite(value):
        raise InputError(f"{of}: {spelt!r} is no number; write it like 0.05, 5% or 1500")
    return Percent(value) if spelt.endswith("%") else value


@dataclass(frozen=True)
class Metric:
    """What is compared: a column or a scorer, its statistic, and any margin or threshold."""

    name: str
    statistic: str | None = None
    """`mean`, or a percentile such as `p95`. None leaves it to the source of the values."""
    better: Direction | None = None
    margin: float | None = None
    """How much worse than the baseline is still acceptable."""
    threshold: float | None = None
    """A fixed value to beat, in place of a baseline."""

    def __post_init__(self) -> None:
        if not self.name:
            raise InputError("a metric needs a name")
        if self.margin is not None and self.margin < 0:
            raise InputError(f"{self.name}: a margin is how much worse is allowed, so not negative")
        if self.margin is not None and self.threshold is not None:
            raise InputError(f"{self.name}: give a margin or a threshold, not both")
        if self.better not in {None, "higher", "lower"}:
            raise InputError(f"{self.name}: better is higher or lower, and not {self.better!r}")
        if not re.fullmatch(rf"mean|{_PERCENTILE}", self.statistic or "mean") or self.share == 0:
            raise InputError(f"{self.name}: the statistic is mean, or a percentile such as p95")

    @classmethod
    def parse(cls, text: str | Self) -> Self:
        if not isinstance(text, str):
            return text
        if limit := re.fullmatch(r"(.+?)([<>])=?([^<>]*)", text):
            better: Direction = "higher" if limit[2] == ">" else "lower"
            inner = cls.parse(limit[1])
            if inner.better not in {None, better}:
                raise InputError(f"{text}: {limit[2]} means that {better} is better")
            return replace(inner, better=better, threshold=fraction(limit[3], text))
        if (part := _PART.fullmatch(text)) is None:
            return cls(text.strip())
        inner, word = cls.parse(part[1]), part[2].lower()
        if word.startswith("margin"):
            return replace(inner, margin=fraction(word.partition("=")[2], text))
        if word in {"lower", "higher"}:
            return replace(inner, better="lower" if word == "lower" else "higher")
        return replace(inner, statistic="p50" if word == "median" else word)

    @property
    def share(self) -> float | None:
        """0.95 for `p95`, and None for a mean."""
        is_percentile = self.statistic and self.statistic != "mean"
        return float(str(self.statistic)[1:]) / 100 if is_percentile else None

    @property
    def label(self) -> str:
        return self.name if self.share is None else f"{self.statistic} {self.name}"
