"""Workers as processes: running as one, and keeping some running beside the server."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from earwitness.core.errors import EarwitnessError
from earwitness.jobs.logs import log_to_stderr

if TYPE_CHECKING:
    from earwitness.jobs.worker import Takes

_log = logging.getLogger(__name__)


def work(
    folder: Path,
    takes: Takes,
    threads: int,
    ready: Callable[[str], None],
    *,
    is_child: bool = False,
) -> NoReturn:
    """`ready` is given the worker's id."""
    from earwitness.jobs.worker import Worker

    log_to_stderr()
    sys.setswitchinterval(0.0005)  # a thread that holds the store's lock is soon back to let go
    try:
        worker = Worker(folder, takes, threads)
    except EarwitnessError as error:
        if not is_child:
            raise
        _log.error("worker cannot start", extra={"told": {"why": str(error)}})
        sys.exit(2)
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, lambda *_: worker.stopping.set())
    if is_child:

        def follow_server() -> None:
            os.read(sys.stdin.fileno(), 1)
            worker.stopping.set()

        threading.Thread(target=follow_server, daemon=True).start()
    status = 0
    try:
        worker.run(lambda: ready(worker.id))
    except Exception:
        _log.exception("worker failed")
        status = 1
    os._exit(status)  # a job that has been put back may still hold a thread


@contextmanager
def workers_beside(folder: Path, count: int, takes: Takes, threads: int) -> Iterator[None]:
    """One that dies is started again."""
    command = [sys.executable, "-P", "-m", "earwitness.jobs", str(folder), takes, str(threads)]
    stopping = threading.Event()

    def keep_one() -> None:
        pause_s = 1.0
        while not stopping.is_set():
            began = time.monotonic()
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=sys.stderr.fileno()
            ) as child:
                if hasattr(os, "setpriority") and takes != "runs":
                    with suppress(OSError):  # a webhook's answer comes first
                        os.setpriority(os.PRIO_PROCESS, child.pid, 5)
                while child.poll() is None and not stopping.wait(0.2):
                    pass
            if not stopping.is_set():
                _log.error("worker died", extra={"told": {"status": child.returncode}})
                pause_s = 1 if time.monotonic() > began + 10 else min(30, 2 * pause_s)
                stopping.wait(pause_s)

    keepers = [threading.Thread(target=keep_one) for _ in range(count)]
    for each in keepers:
        each.start()
    try:
        yield
    finally:
        stopping.set()
        for each in keepers:
            each.join()
