"""Start a project."""

from pathlib import Path

from earwitness.config.settings import DEFAULT_MODEL, FILE_NAME, Settings
from earwitness.config.suites import PLAN_SCHEMA, write_schema
from earwitness.core.errors import InputError
from earwitness.core.listening import Side
from earwitness.core.plan import Plan

SCHEMA_NAME = "earwitness.schema.json"

_TEMPLATE = """\
# yaml-language-server: $schema={schema}
# Every setting is optional.

# The caller's channel in stereo recordings. Platforms differ, so it is never guessed.
{caller}

# For calls whose own record does not say.
# language: en
# agent: front-desk

# Whisper runs on this machine. Timing works with `transcriber: off` too.
transcriber:
  model: {model}

# scorers:
#   reply_gap: {{slow_ms: 2000}}
#   talk_ratio: off
#   must_not_say: {{phrases: ["guarantee*"]}}
#   my_check: {{use: "my_scorers:my_check"}}

# Transcripts are sent to a judge. `earwitness score --list` shows what it would add.
# judges:
#   models: [{{model: my-judge, base_url: "http://localhost:8080/v1"}}]

# What `earwitness replay --agent current` tries.
# agents:
#   current: {{base_url: "http://localhost:8080/v1", model: mine, prompt: prompt.txt}}
"""


def init(folder: Path, caller: Side | None = None) -> Path:
    """Write commented settings, and schemas for editors."""
    path = folder / FILE_NAME
    if path.exists():
        raise InputError(f"{path}: it already exists; edit it, or delete it to start again")
    folder.mkdir(parents=True, exist_ok=True)
    write_schema(folder, SCHEMA_NAME, Settings)
    write_schema(folder, PLAN_SCHEMA, Plan)
    line = f"caller: {caller}" if caller else "# caller: left"
    path.write_text(_TEMPLATE.format(schema=SCHEMA_NAME, caller=line, model=DEFAULT_MODEL))
    return path
