"""Part things in two at random, evenly within each stratum, without parting any group."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

_OF_THE_WHOLE = 10
"""How much more the sets' sizes matter than the balance of any one stratum."""


def groups_of(links: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """Things that share any link, directly or through others, are one group."""
    leaders = list(range(len(links)))
    first: dict[Hashable, int] = {}

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    for at, own in enumerate(links):
        for link in own:
            leaders[leader(at)] = leader(first.setdefault(link, at))
    found = defaultdict(list)
    for at in range(len(links)):
        found[leader(at)].append(at)
    return list(found.values())


def chosen(
    groups: Sequence[Sequence[int]], strata: Sequence[tuple[str, ...]], share: float, seed: int
) -> set[int]:
    """About that share of the whole, of each stratum, and of each value that makes one up.

    In a random order, the largest first, each group goes to the side that leaves these most even.
    """
    chance, found = random.Random(f"split {seed}"), set[int]()
    owed: dict[Hashable, float] = defaultdict(float)
    for group in sorted(chance.sample(groups, len(groups)), key=len, reverse=True):
        counts = Counter[Hashable](key for at in group for key in (*strata[at], strata[at]))
        counts[None] = len(group)
        weights = {
            key: count * (_OF_THE_WHOLE if key is None else 1) for key, count in counts.items()
        }
        gain = sum(weights[key] * (owed[key] + (share - 0.5) * n) for key, n in counts.items())
        is_taken = gain + chance.uniform(-1e-6, 1e-6) > 0
        found.update(group if is_taken else ())
        for key, count in counts.items():
            owed[key] += (share - is_taken) * count
    return found
