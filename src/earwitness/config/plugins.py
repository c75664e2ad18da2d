"""Load the object that a setting names as `module:object`."""

import pkgutil
import sys
from pathlib import Path

from earwitness.core.errors import InputError


def load_object(name: str, folder: Path) -> object:
    """The module may be installed, or lie in the project's folder."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot load {name} ({problem}); name it as module:object") from error
