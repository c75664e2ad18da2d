"""Audio files, each kept once and named by its SHA-256."""

import os
import shutil
import tempfile
import time
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from earwitness.core.call import AudioFile
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError

LEFTOVER_S = 3600


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, file: AudioFile) -> Path:
        return self.folder / file.sha256[:2] / f"{file.sha256}{file.suffix}"

    def has(self, file: AudioFile) -> bool:
        return self.path(file).is_file()

    def remove(self, sha256: str) -> None:
        for path in (self.folder / sha256[:2]).glob(f"{sha256}.*"):
            path.unlink(missing_ok=True)

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        self.folder.mkdir(exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self.folder)

    def sweep(self, used: Container[str]) -> None:
        """Remove what failed imports left. A recent file may be that of one under way."""
        before = time.time() - LEFTOVER_S
        for path in self.folder.glob("*/*"):
            with suppress(FileNotFoundError):
                if path.stem not in used and path.stat().st_mtime < before:
                    path.unlink()

    def tidy(self) -> None:
        """Remove copies that are no longer in use. Here there are none."""

    def close(self) -> None:
        """Remove every copy."""

    def put(self, source: Path, file: AudioFile) -> None:
        """Copy a file in. It appears whole or not at all, and before any row names it."""
        target = self.path(file)
        if target.exists() and target.stat().st_size == source.stat().st_size:
            target.touch()  # it is in use, and no leftover
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with self.scratch() as scratch:
            copy = Path(shutil.copyfile(source, Path(scratch, "copy")))
            if file_sha256(copy) != file.sha256:
                raise InputError(
                    f"{source}: it changed while it was read; import it when it is complete"
                )
            with copy.open("rb+") as written:
                os.fsync(written.fileno())
            copy.replace(target)
        if hasattr(os, "O_DIRECTORY"):  # its name must outlast a power cut too
            os.fsync(folder := os.open(target.parent, os.O_DIRECTORY))
            os.close(folder)
