"""Audio in S3-compatible storage. A process has its own copy of a file while it works on it."""

import os
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from earwitness.core.call import AudioFile
from earwitness.core.errors import InputError, StoreError
from earwitness.store.blobs import LEFTOVER_S, Blobs

try:
    from obstore.exceptions import BaseError
    from obstore.store import S3Store
except ImportError:
    raise InputError('a bucket needs its extra: pip install ".[s3]"') from None

_UNUSED_S = 600


class Bucket(Blobs):
    """Its keys, region and endpoint come from the usual AWS_ variables."""

    def __init__(self, folder: Path, address: str) -> None:
        super().__init__(folder)
        self._address = address
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        with self._asking():
            self._bucket = S3Store.from_url(
                address,
                client_options={"allow_http": endpoint.startswith("http:"), "timeout": "10m"},
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=30)},
            )
        self._held = self.scratch()
        self._copies = Blobs(Path(self._held.name))

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except BaseError as error:
            why = " ".join(str(error).partition("Debug source")[0].split())[:300]
            raise StoreError(f"{self._address}: {why}") from None

    def _key(self, file: AudioFile) -> str:
        return f"{file.sha256}/audio{file.suffix}"

    def has(self, file: AudioFile) -> bool:
        with self._asking(), suppress(FileNotFoundError):
            return bool(self._bucket.head(self._key(file)))
        return False

    def path(self, file: AudioFile) -> Path:
        """If the bucket has no such file, nothing is at the path."""
        with suppress(FileNotFoundError):
            os.utime(path := self._copies.path(file))
            return path
        self.tidy()
        with self._asking(), suppress(FileNotFoundError), self.scratch() as scratch:
            with (fetched := Path(scratch, "fetched")).open("wb") as copy:
                copy.writelines(self._bucket.get(self._key(file)).stream())
            self._copies.folder.mkdir(exist_ok=True)
            self._copies.put(fetched, file)
        return path

    def put(self, source: Path, file: AudioFile) -> None:
        self._copies.put(source, file)
        with self._asking():
            try:
                self._bucket.put(self._key(file), self._copies.path(file))
            except FileNotFoundError:
                raise StoreError(f"{self._address}: there is no such bucket") from None
        self._copies.remove(file.sha256)

    def remove(self, sha256: str) -> None:
        self._copies.remove(sha256)
        with self._asking():
            for each in self._bucket.list(f"{sha256}/").collect():
                self._bucket.delete(each["path"])

    def sweep(self, used: Container[str]) -> None:
        """Only names of our own form are removed, since the bucket may hold more."""
        before = time.time() - LEFTOVER_S
        with self._asking():
            for each in (each for page in self._bucket.list() for each in page):
                sha256, _, name = each["path"].partition("/")
                is_ours = len(sha256) == 64 and name.startswith("audio.")
                if is_ours and sha256 not in used and each["last_modified"].timestamp() < before:
                    self._bucket.delete(each["path"])
        self.tidy()

    def tidy(self) -> None:
        """Those of processes that were killed go too."""
        before = time.time() - _UNUSED_S
        for path in self.folder.glob("tmp*/*/*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < before:
                    path.unlink()

    def close(self) -> None:
        self._held.cleanup()
