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

from pydantic_core import to_jsonable_python

_ONLY_DATA = re.compile(r"earwitness(\.core(?!\.listening|\.timeline)|$)")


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
    """A digest of a module, of the modules of its own project that it uses, and of any `REVISION`.

    Comments and layout do not count. Nor do the parts of `earwitness.core` that only hold data.
    """
    found, waiting = {module}, [module]
    while waiting:
        for name in _used_by(waiting.pop()):
            used = sys.modules.get(name)
            if used is not None and used not in found and _same_project(module, used):
                found.add(used)
                waiting.append(used)
    return digest(
        sorted(
            digest(_parsed(file.read_bytes())[0], vars(each).get("REVISION"))
            for each in found
            if (file := _file(each))
        )
    )


def _used_by(module: ModuleType) -> Iterator[str]:
    for value in list(vars(module).values()):
        name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        # A package gains its modules as attributes whenever anything at all imports them.
        if isinstance(name, str) and not name.startswith(f"{module.__name__}."):
            yield name
    # A constant does not say where it came from.
    if file := _file(module):
        for name in _parsed(file.read_bytes())[1]:
            yield resolve_name(name, module.__package__)


def _file(module: ModuleType) -> Path | None:
    name = getattr(module, "__file__", None)
    return Path(name) if name and name.endswith(".py") and Path(name).is_file() else None


def _same_project(module: ModuleType, other: ModuleType) -> bool:
    ours, theirs = _file(module), _file(other)
    if ours is None or theirs is None or _ONLY_DATA.match(other.__name__):
        return False
    package = module.__name__.partition(".")[0]
    return other.__name__.partition(".")[0] == package or theirs.parent == ours.parent


@cache
def _parsed(source: bytes) -> tuple[str, list[str]]:
    """The code without its comments, and what it imports, or imports from."""
    tree = ast.parse(source)
    imported = []
    for node in tree.body:
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            source_name = "." * node.level + (node.module or "")
            prefix = source_name + "." * bool(node.module)
            imported += [source_name, *(prefix + alias.name for alias in node.names)]
    return ast.unparse(tree), imported
