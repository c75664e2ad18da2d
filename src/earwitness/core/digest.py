"""Digests that say whether data, a file or a piece of code has changed."""

import ast
import hashlib
import json
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from pydantic_core import to_jsonable_python


def _ordered(value: object) -> object:
    """Sets iterate differently in each process, so they are sorted first."""
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, dict):
        return {str(key): _ordered(item) for key, item in value.items()}
    return [_ordered(item) for item in value] if isinstance(value, list | tuple) else value


def digest(*values: object) -> str:
    """64 bits of the SHA-256 of the values' canonical JSON."""
    plain = to_jsonable_python(_ordered(values), fallback=repr)
    canonical = json.dumps(plain, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_digest(module: ModuleType) -> str:
    """A digest of a module and of the modules of its own project that it uses.

    Comments and layout do not count. Nor does `earwitness.core`, which only holds evidence.
    """
    found, waiting = {module}, [module]
    while waiting:
        for value in list(vars(waiting.pop()).values()):
            name = (
                value.__name__
                if isinstance(value, ModuleType)
                else getattr(value, "__module__", "")
            )
            used = sys.modules.get(name) if isinstance(name, str) else None
            if used is not None and used not in found and _same_project(module, used):
                found.add(used)
                waiting.append(used)
    return digest(sorted(_code(file) for each in found if (file := _file(each))))


def _file(module: ModuleType) -> Path | None:
    name = getattr(module, "__file__", None)
    return Path(name) if name and name.endswith(".py") and Path(name).is_file() else None


def _same_project(module: ModuleType, other: ModuleType) -> bool:
    ours, theirs = _file(module), _file(other)
    if ours is None or theirs is None or other.__name__.startswith("earwitness.core"):
        return False
    package = module.__name__.partition(".")[0]
    return other.__name__.partition(".")[0] == package or theirs.parent == ours.parent


def _code(path: Path) -> str:
    return _without_comments(path.read_bytes())


@cache
def _without_comments(source: bytes) -> str:
    return ast.unparse(ast.parse(source))
