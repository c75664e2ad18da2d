"""The practice agent: a restaurant's receptionist that really listens and speaks."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from earwitness.core.agent import PracticeSettings
from earwitness.core.digest import code_digest
from earwitness.core.errors import ProviderError

_SERVER = f"{__name__}.server"


def version() -> str:
    return code_digest(import_module(_SERVER))


@contextmanager
def running(settings: PracticeSettings) -> Iterator[str]:
    """Its address on loopback. It has a process of its own, as any agent would."""
    command = [sys.executable, "-P", "-m", _SERVER, settings.model_dump_json()]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert process.stdout
        if not (said := process.stdout.readline().strip()).startswith("ws://"):
            raise ProviderError(f"the practice agent did not start: {said or 'it crashed'}")
        yield said
