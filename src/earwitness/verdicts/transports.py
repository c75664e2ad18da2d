"""Calls that came by different roads are not on equal terms."""

from collections.abc import Iterable

from earwitness.core.run import Listing


def mixed(transports: Iterable[str], *, is_blind: bool = False) -> list[str]:
    """A note, if there are several."""
    if len(found := sorted(set(transports))) < 2:
        return []
    listed = "" if is_blind else f" ({', '.join(found)})"
    return [
        f"These calls went over different transports{listed}. That alone moves latency, and what "
        "the agent hears."
    ]


def of_arms(listing: Listing) -> list[str]:
    return [
        "by hand"
        if "imported" in each
        else "pcm"
        if "practice" in each
        else each.get("protocol", "")
        for each in listing.pinned.values()
    ]
