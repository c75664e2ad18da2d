"""Try again after a failure that may pass."""

import time
from collections.abc import Callable
from typing import TypeVar

from earwitness.core.errors import ProviderError

T = TypeVar("T")

ATTEMPTS = 4
TIMEOUT_S = 120.0
MAX_WAIT_S = 60.0


class PassingError(ProviderError):
    """A rate limit, a time-out or a fault of the server."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        stated = retry_after is not None and retry_after.replace(".", "", 1).isdecimal()
        self.wait_s = float(retry_after) if retry_after and stated else None


def is_passing(status: int) -> bool:
    return status in {408, 429} or status >= 500


def with_retries(attempt: Callable[[], T]) -> T:
    """Wait as long as the server asks, or else twice as long each time."""
    for number in range(ATTEMPTS - 1):
        try:
            return attempt()
        except PassingError as error:
            time.sleep(min(MAX_WAIT_S, 0.5 * 2**number if error.wait_s is None else error.wait_s))
    return attempt()
