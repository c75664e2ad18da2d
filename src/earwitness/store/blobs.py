"""Audio files, each kept once and named by its SHA-256."""

import os
import shutil
import tempfile
from pathlib import Path

from earwitness.core.call import AudioFile
from earwitness.core.digest import file_sha256
from earwitness.core.errors import InputError


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, file: AudioFile) -> Path:
        return self.folder / file.sha256[:2] / f"{file.sha256}{file.suffix}"

    def put(self, source: Path, file: AudioFile) -> None:
        """Copy a file in. It appears whole or not at all, and before any row names it."""
        target = self.path(file)
        if target.exists() and target.stat().st_size == source.stat().st_size:
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            copy = Path(shutil.copyfile(source, Path(scratch, "copy")))
            if file_sha256(copy) != file.sha256:
                raise InputError(
                    f"{source}: it changed while it was read; import it when it is complete"
                )
            with copy.open("rb+") as written:
                os.fsync(written.fileno())
            copy.replace(target)
