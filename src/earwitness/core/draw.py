"""The random order in which judges take calls.

When they cannot take all, the calls before the first that they passed over are a simple random
sample of any selection, however the share or the budget has changed. Rates come from those alone.
"""

from collections.abc import Mapping
from hashlib import blake2b

PLACES = 2**32


def place_of(call_id: str) -> int:
    """From 0 up to `PLACES`. A call's id is random, and owes nothing to how the call went."""
    return int.from_bytes(blake2b(call_id.encode(), digest_size=4).digest())


def is_sampled(call_id: str, share: float) -> bool:
    return place_of(call_id) < share * PLACES


def out_of_turn(passed_over: Mapping[str, bool]) -> set[str]:
    """Of these calls, the judged ones that come after one that was passed over."""
    if not any(passed_over.values()):
        return set()
    first = min(place_of(id_) for id_, was in passed_over.items() if was)
    return {id_ for id_, was in passed_over.items() if not was and place_of(id_) > first}
