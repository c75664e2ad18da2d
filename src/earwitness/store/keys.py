"""The project's own secret, which turns a caller's number into an anonymous key."""

import hmac
import os
import re
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path


class Keys:
    def __init__(self, path: Path, check: Callable[[str], None] | None = None) -> None:
        """`check` is given the secret's fingerprint before it is first used."""
        self.path, self._check = path, check

    @cached_property
    def secret(self) -> bytes:
        if not self.path.exists():
            # A temporary file is owner-only, and linking it cannot replace another process's key.
            with (
                tempfile.NamedTemporaryFile(dir=self.path.parent) as file,
                suppress(FileExistsError),
            ):
                file.write(secrets.token_bytes(32))
                file.flush()
                os.fsync(file.fileno())
                os.link(file.name, self.path)
        secret = self.path.read_bytes()
        if self._check:
            self._check(hmac.digest(secret, b"\0fingerprint", "sha256").hex()[:16])
        return secret

    def caller_key(self, caller: str) -> str:
        """The same for one phone number however it is spaced, and useless without the secret."""
        plain = caller.strip().casefold()
        if re.fullmatch(r"[\d\s().+-]+", plain):
            plain = re.sub(r"\D", "", plain)
        return self.hashed(plain)

    def hashed(self, *parts: str) -> str:
        return hmac.digest(self.secret, "\0".join(parts).encode(), "sha256").hex()[:32]
