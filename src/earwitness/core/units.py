"""Units, and amounts as people read them."""

from collections.abc import Sequence
from typing import Literal

Unit = Literal["", "ms", "count", "share", "wpm", "of 10", "of 100"]
CEILINGS: dict[Unit, float] = {"share": 1, "of 10": 10, "of 100": 100}
Direction = Literal["higher", "lower"]


def amount(value: float, unit: Unit) -> str:
    if unit == "ms":
        return f"{value / 1000:.2f} s"
    if unit == "share":
        return f"{_percent(value)}%"
    if unit in {"of 10", "of 100"}:
        return f"{value:.1f}"
    if unit == "wpm":
        return f"{value:.0f} wpm"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def change(value: float, unit: Unit, *, signed: bool = True) -> str:
    """A difference between two amounts. That between two shares is in points."""
    size = amount(abs(value), unit)
    if unit == "share":
        size = f"{_percent(abs(value))} point{'' if _percent(abs(value)) == '1' else 's'}"
    elif unit == "ms":
        size = f"{abs(value):,.0f} ms"
    return f"{'+' if value > 0 else '-'}{size}" if signed and value else size


def span(low: float | None, high: float | None, unit: Unit, *, signed: bool = False) -> str:
    """An interval, of amounts or of changes. None is an open end."""
    first, last = (
        None if end is None else (change if signed else amount)(end, unit) for end in (low, high)
    )
    if first is None:
        return f"up to {last}" if last else "too few calls"
    if last is None:
        return f"{first} or more"
    return f"{first.partition(' ')[0] if signed else first} to {last}"


def _percent(share: float) -> str:
    # A rare event must not round to never, nor a rare miss to always.
    decimals = next((d for d in range(1, 6) if round(100 * share, d) not in {0, 100}), 1)
    return f"{100 * share:.{decimals}f}".removesuffix(".0")


def plural(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
