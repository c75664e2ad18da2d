"""When a call began, however that is written."""

import re
import warnings
from datetime import UTC, datetime

_NUMERIC = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d\d(\d\d)?\b")


def day_first(text: str) -> bool | None:
    """What this date shows of the order in which its file writes them."""
    found = _NUMERIC.match(text)
    if found and (int(found[1]) > 12 or found[2] == "."):
        return True
    return False if found and int(found[3]) > 12 else None


def moment(text: str, dayfirst: bool | None = None) -> datetime:
    """In UTC if it has no offset. Raises `ValueError` if it could be either of two."""
    if epoch := re.fullmatch(r"1\d{9}(\d{3})?(\.\d+)?", text):
        return datetime.fromtimestamp(float(text) / (1000 if epoch[1] else 1), UTC)
    try:
        found = datetime.fromisoformat(text)
    except ValueError:
        found = _spelt(text, dayfirst if day_first(text) is None else day_first(text))
    if not 1970 < found.year < 2200:
        raise _unreadable(text)
    return found.replace(tzinfo=found.tzinfo or UTC)


def _unreadable(text: str) -> ValueError:
    return ValueError(f"cannot read {text[:60]!r} as a time; write it like 2027-01-31T09:30:00Z")


def _spelt(text: str, dayfirst: bool | None) -> datetime:
    from dateutil.parser import parse

    numeric = _NUMERIC.match(text)
    if numeric and dayfirst is None and int(numeric[1]) != int(numeric[3]):
        raise ValueError(f"{text!r} may have its day or its month first; write it like 2027-01-31")
    # dateutil fills in what is missing, reads `GMT+1` backwards, and knows few zones by name.
    if len(text) > 60 or re.search(r"(GMT|UTC) ?[+-]|\d ?(?![AP]M|UTC|GMT)[A-Z]{2,5}$", text):
        raise _unreadable(text)
    try:
        with warnings.catch_warnings(action="error"):
            one, other = (
                parse(text, default=datetime(2000 + n, n, n), dayfirst=bool(numeric and dayfirst))  # noqa: DTZ001
                for n in (1, 3)
            )
        one.utcoffset()
    except ValueError, ArithmeticError, Warning:
        raise _unreadable(text) from None
    if one != other:
        raise _unreadable(text)
    return one
