"""Text as a sequence of comparable words."""

import re
import unicodedata

_WORD = re.compile(r"\w+(?:'\w+)*")


def words(text: str) -> list[str]:
    """Lower-case words with no punctuation. Digits are kept as they are written."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'"))


def spoken_length(text: str) -> int:
    """About how many words it takes to say. Each digit is one: `4471` is four."""
    return sum(max(1, sum(map(str.isdigit, word))) for word in words(text))
