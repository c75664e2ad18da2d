"""Write an HTML page whole, and over nothing but an earlier page of ours."""

import os
from collections.abc import Iterable
from pathlib import Path

from earwitness.core.errors import InputError
from earwitness.tables.writing import replacing

_MARK = b"<title>earwitness"


def page_path(path: str | os.PathLike[str], name_in_folder: str) -> Path:
    target = Path(path).absolute()
    if target.is_dir():
        target /= name_in_folder
    if target.exists():
        with target.open("rb") as file:
            start = file.read(2048) if target.is_file() else b"?"
        if start and _MARK not in start:
            raise InputError(
                f"{target}: it exists and is no report of ours; choose another name with --output"
            )
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def write_page(target: Path, html: Iterable[str]) -> None:
    with replacing(target) as draft, draft.open("w", encoding="utf-8") as file:
        draft.chmod(0o600)  # it quotes calls
        file.writelines(html)
