"""Write the reference pages from the code: the commands, the Python API and the YAML files.

python -m scripts.write_reference
"""

import inspect
import json
import textwrap
from pathlib import Path

import click

import earwitness
from earwitness.cli import SECTIONS, main
from earwitness.config.settings import Settings
from earwitness.core.case import Case

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- The rest is written by scripts/write_reference.py. -->\n"
FILES = {"earwitness.yaml": Settings, "A plan": earwitness.Plan, "A case": Case}
OURS = {"is_kept", "mirror", "on_storing", "expire", "spread"}
"""The parameters by which the service calls these functions. They are not public."""
KINDS = {"string": "text", "integer": "whole number", "boolean": "switch", "object": "mapping"}


def commands():
    style = main.context_settings | {"terminal_width": 98, "max_content_width": 98}
    root = click.Context(main, info_name="earwitness", **style)
    for command in (command for commands in SECTIONS.values() for command in commands):
        context = click.Context(command, root, info_name=command.name)
        yield f"## {command.name}\n\n```text\n{command.get_help(context)}\n```\n"
        for name, each in getattr(command, "commands", {}).items():
            text = each.get_help(click.Context(each, context, info_name=name))
            yield f"### {command.name} {name}\n\n```text\n{text}\n```\n"


def signature(name, function):
    def shown(each):
        is_plain = isinstance(each.default, str | float | int | tuple | None)
        bare = each.replace(annotation=each.empty)
        return bare if is_plain or each.default is each.empty else bare.replace(default=...)

    given = inspect.signature(function).parameters
    parameters = [shown(each) for key, each in given.items() if key not in OURS]
    text = f"{name}{inspect.Signature(parameters)}".replace("Ellipsis", "...")
    return textwrap.fill(text, 98, subsequent_indent="    ")


def api():
    public = {name: getattr(earwitness, name) for name in earwitness.__all__}
    for name, each in public.items():
        if inspect.isfunction(each):
            yield f"## {name}\n\n```text\n{signature(name, each)}\n```\n\n{inspect.getdoc(each)}\n"
    rows = [
        f"| `{name}` | {' '.join(each.__doc__.partition(chr(10) * 2)[0].split())} |"
        for name, each in public.items()
        if inspect.isclass(each)
    ]
    yield "\n".join(["## Classes\n", "| Class | What it is |", "|---|---|", *rows, ""])


def kind(schema):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return f"[{name}](#{name.lower()})"
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{each}`" for each in schema.get("enum") or [schema["const"]])
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(kind(e) for e in schema["anyOf"] if e != {"type": "null"}))
    if schema.get("type") == "array":
        return f"list of {kind(schema.get('items', {}))}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"{kind(values)}, by name"
    return KINDS.get(schema.get("type"), schema.get("type", "anything"))


def keys(heading, schema):
    rows = [f"{heading}\n", "| Key | Takes | Default | Note |", "|---|---|---|---|"]
    for name, each in schema["properties"].items():
        default = each.get("default")
        is_shown = isinstance(default, str | int | float) and default != ""
        usual = "Required" if name in schema.get("required", ()) else ""
        usual = f"`{json.dumps(default)}`" if is_shown else usual
        rows.append(f"| `{name}` | {kind(each)} | {usual} | {each.get('description', '')} |")
    return "\n".join([*rows, ""])


def files():
    parts = {}
    for title, model in FILES.items():
        parts |= (schema := model.model_json_schema())["$defs"]
        yield keys(f"## {title}", schema)
    yield "## Their parts\n"
    yield from (keys(f"### {name}", parts[name]) for name in sorted(parts))


def pages():
    """Each keeps the words above its mark."""
    for name, parts in ("commands.md", commands), ("api.md", api), ("keys.md", files):
        path = DOCS / name
        yield path, "\n".join([path.read_text().partition(MARK)[0] + MARK, *parts()])


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
