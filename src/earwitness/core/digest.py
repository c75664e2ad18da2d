"""Digests that say whether data, a file or a piece of code has changed."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

_ONLY_DATA = re.compile(r"earwitness(\.core(?!\.listening|\.timeline)|$)")
_BODY = re.compile(rb"\n(?:def |async def |class |@)")
"""Our own modules import nothing after this."""


def _ordered(value: object) -> object:
    """Sets iterate differently in each process, so they are sorted first."""
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, BaseModel):  # pydantic 2.12 builds a deferred serialiser only this way
        return value.model_dump(mode="json", by_alias=True, fallback=repr)
    if isinstance(value, dict):
        return {str(key): _ordered(item) for key, item in value.items()}
    return [_ordered(item) for item in value] if isinstance(value, list | tuple) else value


def digest(*values: object) -> str:
    """64 bits of the SHA-256 of the values' canonical JSON."""
    plain = to_jsonable_python(_ordered(values), fallback=repr)
    return text_digest(json.dumps(plain, sort_keys=True, separators=(",", ":")))


def canonical_sha256(value: object) -> str:
    """Of its JSON in UTF-8, with sorted keys and no spaces."""
    plain = to_jsonable_python(value)
    return hashlib.sha256(
        json.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    ).hexdigest()


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_digest(module: ModuleType) -> str:
    """A digest of a module, of the modules of its own project that it uses, and of any `REVISION`.

    In a user's code, comments do not count. Nor do the parts of `earwitness.core` that hold data.
    """
    found, waiting = {module}, [module]
    while waiting:
        new = _read(waiting.pop())[1] - found
        found |= new
        waiting += new
    return digest(sorted(_read(each)[0] for each in found))


def _read(module: ModuleType) -> tuple[str, set[ModuleType]]:
    """A digest of its own code and any `REVISION`, and the modules that it uses."""
    return _read_ours(module) if module.__name__.startswith("earwitness.") else _read_any(module)


def _read_any(module: ModuleType, *, as_written: bool = False) -> tuple[str, set[ModuleType]]:
    file = _file(module)
    source = file.read_bytes() if file else b""
    tree = ast.parse(_BODY.split(source, 1)[0] if as_written else source)
    names = {*_used_by(module), *(resolve_name(n, module.__package__) for n in _imported(tree))}
    used = {sys.modules[name] for name in names if name in sys.modules}
    code = source.decode() if as_written else ast.unparse(tree)
    data = vars(module).get("REVISION")
    own = text_digest(code) + (digest(data) if data else "")
    return own, {each for each in used if _same_project(module, each)}


@cache
def _read_ours(module: ModuleType) -> tuple[str, set[ModuleType]]:
    """These do not change while we run, and taking their comments out would slow every start."""
    return _read_any(module, as_written=True)


def _used_by(module: ModuleType) -> Iterator[str]:
    for value in list(vars(module).values()):
        name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        # A package gains its modules as attributes whenever anything at all imports them.
        if isinstance(name, str) and not name.startswith(f"{module.__name__}."):
            yield name


def _file(module: ModuleType) -> Path | None:
    name = getattr(module, "__file__", None)
    return Path(name) if name and name.endswith(".py") and Path(name).is_file() else None


def _same_project(module: ModuleType, other: ModuleType) -> bool:
    if _ONLY_DATA.match(other.__name__):
        return False
    ours, theirs = _file(module), _file(other)
    if ours is None or theirs is None:
        return False
    package = module.__name__.partition(".")[0]
    return other.__name__.partition(".")[0] == package or theirs.parent == ours.parent


def _imported(tree: ast.Module) -> Iterator[str]:
    """What a module imports, or imports from. A constant does not say where it came from."""
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            yield source
            yield from (source + "." * bool(node.module) + alias.name for alias in node.names)
