"""What the names of files say about the calls that they belong to."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from earwitness.core.digest import digest

_DESCRIBING = "meta|metadata|info|details"
_KINDS = (
    f"{_DESCRIBING}|transcripts?|transcriptions?|notes?|recordings?|audio|calls?|logs?|"
    "conversations?|stereo|mono|mixed|dual|messages|turns|session|reports?|records?|context|history"
)
_KIND = re.compile(rf"(?:^|[-_. ]+)(?:{_KINDS})(?=$|[-_. ])", re.IGNORECASE)
_FOLDER = re.compile(rf"{_KINDS}|json|txt|text|wavs?|mp3s?", re.IGNORECASE)
_LONG_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:call|conv|AJ)_[0-9A-Za-z]{12,}|RE[0-9a-f]{32}"
    r"|(?<![0-9A-Za-z])[0-9a-f]{32}(?![0-9A-Za-z])"
)


class Key(NamedTuple):
    """Files with one key are of one call, unless what they hold shows otherwise."""

    scope: Path
    name: str


def text_of(name: object) -> str:
    """A file's name may hold bytes that are no text."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def location(stem: Path) -> str:
    return digest(text_of(stem.resolve()))


def own_name(stem: str) -> str:
    """`T7` of `transcript-T7`, and nothing of `transcript`."""
    return _KIND.sub("", stem).strip("-_. ")


def comparable(name: str) -> str:
    return re.sub(r"[-_. ]+", "-", own_name(name).casefold())


@lru_cache(1024)
def scope_of(folder: Path) -> Path:
    """`recordings/` and `transcripts/` are parts of the folder that holds them."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100  (links are not followed)
    return folder.parent if _FOLDER.fullmatch(folder.name) else folder


def key_of(stem: Path) -> Key:
    scope, name = scope_of(stem.parent), comparable(stem.name)
    if not name or name == comparable(scope.name):
        return Key(scope.parent, comparable(scope.name) or scope.name)
    return Key(scope, name)


def call_name(stem: Path) -> str:
    """A call with no id is named by what its files' names share, or else by their folder."""
    return text_of(own_name(without_side(stem.name)) or stem.absolute().parent.name or stem.name)


def describes(stem: str) -> bool:
    return bool(re.search(rf"(^|[-_. ])({_DESCRIBING})($|[-_. ])", stem, re.IGNORECASE))


def ids_in(stem: str) -> tuple[str, ...]:
    """The platforms' ids that a recording's name holds."""
    return tuple(_LONG_ID.findall(stem))


def stem_of(audio: str) -> str:
    """Of a recording that a table names, by a path from any system or by an address."""
    name = re.split(r"[/\\]", audio.partition("?")[0] if "://" in audio else audio)[-1]
    return re.sub(r"\.[A-Za-z]\w{2,3}$", "", name)


def without_side(stem: str) -> str:
    """`c9` of `c9_agent`, for a transcript that is in a file for each speaker."""
    return re.sub(
        r"(?<=.)[-_. ](caller|customer|user|agent|assistant)$", "", stem, flags=re.IGNORECASE
    )
