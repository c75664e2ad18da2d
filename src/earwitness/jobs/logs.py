"""Logs as lines of JSON. An exception's own words may quote a call, so only its place is logged."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from pathlib import Path

_QUOTING = re.compile(r"\n.*|\[(SQL|parameters).*|(?<=://)[^/\s]*@", re.DOTALL)


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # A library's message may be put together from anything, so its arguments are left out.
        event = _QUOTING.sub("", str(record.msg))[:200]
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "from": record.name,
            "pid": record.process,
            "event": event,
        } | getattr(record, "told", {})
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])[-8:]
            line["error"] = record.exc_info[0].__name__
            line["where"] = ["/".join(Path(f.filename).parts[-2:]) + f":{f.lineno}" for f in frames]
        return json.dumps(line)


def log_to_stderr() -> None:
    (handler := logging.StreamHandler()).setFormatter(_Lines())
    logging.raiseExceptions = False  # a log on a full disk is not worth a traceback for each line
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("earwitness").setLevel(logging.INFO)
    logging.captureWarnings(True)
    engine = logging.getLogger("dbos")
    engine.handlers, engine.propagate = [handler], False
