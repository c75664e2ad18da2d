"""Names that a judge or a rater must not see."""

import re
from functools import lru_cache
from typing import Any

HIDDEN = "[hidden]"


@lru_cache(64)
def _pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """One such as `A` or `2` is not hidden, since the same is in what people say."""
    parts = (re.findall(r"[^\W_]+", each) for each in sorted(names, key=len, reverse=True))
    telling = [
        each for each in parts if len(joined := "".join(each)) > 1 and not joined.isdecimal()
    ]
    either = "|".join(r"[\W_]{0,3}".join(map(re.escape, each)) for each in telling) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.IGNORECASE)


def hidden(value: Any, names: tuple[str, ...]) -> Any:
    """In text at any depth, however its words are joined."""
    if isinstance(value, dict):
        return {key: hidden(each, names) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [hidden(each, names) for each in value]
    return _pattern(names).sub(HIDDEN, value) if isinstance(value, str) else value
