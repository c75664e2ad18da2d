"""Start a project."""

from pathlib import Path

from earwitness.config.scenarios import SHIPPED, schema
from earwitness.config.settings import DEFAULT_MODEL, FILE_NAME, Settings
from earwitness.config.suites import PLAN_SCHEMA, write_schema
from earwitness.core.errors import InputError
from earwitness.core.listening import Side
from earwitness.core.plan import Plan
from earwitness.core.scenario import Persona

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


_PLAN = """\
# yaml-language-server: $schema={schema}
suite: {name}
arms:
  # Your own agent: {{call: "ws://localhost:8000/ws", protocol: twilio}}
  current: {{practice: {{}}}}
personas: [ordinary]   # or all
caller: frozen         # or moving
concurrency: 2
"""


def init(folder: Path, caller: Side | None = None, scenarios: str | None = None) -> Path:
    """Write commented settings, and schemas for editors. Gives the settings' path, or the plan's.

    `scenarios` names a set that we ship, which is copied in with the personas and a plan.
    """
    path, plan = folder / FILE_NAME, folder / f"{scenarios}.yaml"
    for each in [plan, folder / scenarios] if scenarios else [path]:
        if each.exists():
            raise InputError(f"{each}: it already exists; edit it, or delete it to start again")
    folder.mkdir(parents=True, exist_ok=True)
    write_schema(folder, SCHEMA_NAME, Settings.model_json_schema())
    write_schema(folder, PLAN_SCHEMA, Plan.model_json_schema())
    if not path.exists():
        line = f"caller: {caller}" if caller else "# caller: left"
        path.write_text(_TEMPLATE.format(schema=SCHEMA_NAME, caller=line, model=DEFAULT_MODEL))
    if not scenarios:
        return path
    for name, model in (scenarios, schema()), ("personas", Persona.model_json_schema()):
        (folder / name).mkdir(exist_ok=True)
        write_schema(folder / name, "schema.json", model)
        for each in (SHIPPED / name).glob("*.yaml"):
            if not (copy := folder / name / each.name).exists():
                copy.write_text(f"# yaml-language-server: $schema=schema.json\n{each.read_text()}")
    plan.write_text(_PLAN.format(schema=PLAN_SCHEMA, name=scenarios))
    return plan
