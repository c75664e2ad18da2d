"""A zip file in which one signed list has the hash of every other member."""

import hashlib
import json
import re
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Self

from earwitness.core.errors import InputError
from earwitness.evidence import signing

HASHES, SIGNATURE = "SHA256SUMS", "SIGNATURE.json"
MAX_MEMBERS, MAX_TEXT_BYTES, MAX_AUDIO_BYTES, MAX_RATIO = 1_000_000, 2**28, 2**31, 200
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, ValueError)
_NAME = re.compile(r"(\w[\w.-]{0,99}/){0,3}\w[\w.-]{0,99}", re.ASCII)
_AUDIO = re.compile(r"calls/[^/]+/audio-")
_CHUNK = 2**20


class Writer:
    def __init__(self, path: Path) -> None:
        self._zip, self._hashes = zipfile.ZipFile(path, "w"), list[str]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def _add(self, name: str, chunks: Iterable[bytes], method: int) -> None:
        member, digest = zipfile.ZipInfo(name), hashlib.sha256()
        member.compress_type, member.external_attr = method, 0o600 << 16
        with self._zip.open(member, "w") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        self._hashes.append(f"{digest.hexdigest()}  {name}\n")

    def text(self, name: str, parts: str | Iterable[str]) -> None:
        self._add(
            name,
            map(str.encode, [parts] if isinstance(parts, str) else parts),
            zipfile.ZIP_DEFLATED,
        )

    def file(self, name: str, path: Path) -> None:
        with path.open("rb") as file:
            self._add(name, iter(partial(file.read, _CHUNK), b""), zipfile.ZIP_STORED)

    def sign(self, secret: bytes) -> None:
        hashes = "".join(self._hashes)
        signed = {
            "key": signing.public_key(secret),
            "signature": signing.signature(secret, hashes.encode()),
        }
        self.text(HASHES, hashes)
        self.text(SIGNATURE, json.dumps({"algorithm": "Ed25519", "of": HASHES} | signed, indent=1))


class Reader:
    """Nothing is ever unpacked by the name that it has in the archive."""

    def __init__(self, path: Path) -> None:
        try:
            self._zip = zipfile.ZipFile(path)
        except DAMAGED as error:
            why = getattr(error, "strerror", None) or "it is no zip file, or is cut short"
            raise InputError(f"{path}: {why}") from None
        self._members = {each.filename: each for each in self._zip.infolist() if not each.is_dir()}
        if why := self._refusal(path.stat().st_size):
            self._zip.close()
            raise InputError(f"{path}: {why}")
        self.hashes: dict[str, str] = {}
        """Of each member as it is, once `check` has read them."""
        self.key: str | None = None
        """That which signed it, if the signature holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def _refusal(self, size: int) -> str | None:
        listed = self._zip.infolist()
        if len(listed) > MAX_MEMBERS:
            return f"it has over {MAX_MEMBERS:,} members"
        for each in listed:
            shown, is_text = repr(each.filename[:80]), not _AUDIO.match(each.filename)
            if not _NAME.fullmatch(each.orig_filename.removesuffix("/")) or stat.S_ISLNK(
                each.external_attr >> 16
            ):
                return f"its member {shown} is a link, or has a path that could escape its folder"
            if each.flag_bits & 1 or each.compress_type not in {
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            }:
                return f"its member {shown} is encrypted, or packed in a way that we do not use"
            if each.file_size > (MAX_TEXT_BYTES if is_text else MAX_AUDIO_BYTES):
                return f"its member {shown} is too large, at {each.file_size >> 20:,} MB"
        if sum(each.file_size for each in listed) > max(2**24, MAX_RATIO * size):
            return f"it would unpack to over {MAX_RATIO} times its size"
        if len(self._members) < sum(not each.is_dir() for each in listed):
            return "two of its members have one name"
        return None if {HASHES, SIGNATURE} <= self._members.keys() else "it is no bundle of ours"

    def names(self, prefix: str) -> list[str]:
        return sorted(each for each in self._members if each.startswith(prefix))

    def open(self, name: str) -> IO[bytes]:
        return self._zip.open(self._members[name])

    def text(self, name: str) -> str:
        """Raises `KeyError`, or one of `DAMAGED`."""
        with self.open(name) as file:
            return file.read().decode()

    def check(self) -> Iterator[str]:
        """Each problem with its hashes and its signature."""
        try:
            listing, signed = self.text(HASHES), json.loads(self.text(SIGNATURE))
            stated = {
                name: digest for digest, name in (line.split("  ") for line in listing.splitlines())
            }
            is_signed = signing.is_signed(
                str(signed["key"]), str(signed["signature"]), listing.encode()
            )
        except (*DAMAGED, LookupError, TypeError, RecursionError):
            yield "its list of hashes or its signature cannot be read"
            return
        self.key = str(signed["key"]) if is_signed else None
        yield from ["the signature does not fit its list of hashes"] * (not is_signed)
        for name in self._members.keys() - {HASHES, SIGNATURE}:
            self.hashes[name] = self._hash(name)
        for name in sorted(stated.keys() | self.hashes.keys()):
            if name not in self.hashes:
                yield f"{name} is missing"
            elif name not in stated:
                yield f"{name} was added after it was signed"
            elif self.hashes[name] != stated[name]:
                yield f"{name} has been changed"

    def _hash(self, name: str) -> str:
        digest = hashlib.sha256()
        try:
            with self.open(name) as file:
                while chunk := file.read(_CHUNK):
                    digest.update(chunk)
        except DAMAGED:
            return "damaged"
        return digest.hexdigest()
