"""Try again after a failure that may pass."""

import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime

from earwitness.core.errors import ProviderError

ATTEMPTS = 4
TIMEOUT_S = 120.0
MAX_WAIT_S = 60.0


class PassingError(ProviderError):
    """A rate limit, a time-out or a fault of the server."""

    def __init__(
        self, message: str, retry_after: str | None = None, *, arrived: bool = False
    ) -> None:
        """`arrived` is whether the service itself is known to have taken the request."""
        super().__init__(message)
        self.arrived = arrived
        self.wait_s = _seconds(retry_after or "")


def _seconds(retry_after: str) -> float | None:
    """The header holds a number of seconds, or a date."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return None


def asked_wait(headers: Mapping[str, str]) -> str | None:
    """OpenAI and Azure give it more exactly, in a header of their own."""
    exact_ms = headers.get("retry-after-ms", "").partition(".")[0]
    return f"{int(exact_ms[:9]) / 1000}" if exact_ms.isdecimal() else headers.get("retry-after")


def is_passing(status: int) -> bool:
    return status in {408, 429} or status >= 500


def with_retries[T](attempt: Callable[[], T], attempts: int = ATTEMPTS) -> T:
    """Wait as long as the server asks, or else twice as long each time."""
    for number in range(attempts - 1):
        try:
            return attempt()
        except PassingError as error:
            pause(number, error.wait_s)
    return attempt()


def pause(failures: int, asked_s: float | None) -> None:
    time.sleep(min(MAX_WAIT_S, 0.5 * 2**failures if asked_s is None else asked_s))
