"""Write docs/commands.md from the commands' own help.

python -m scripts.write_command_reference
"""

from pathlib import Path

import click

from earwitness.cli import SECTIONS, main

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
MARK = "<!-- The rest is written by scripts/write_command_reference.py. -->\n"


def page():
    style = main.context_settings | {"terminal_width": 98, "max_content_width": 98}
    root = click.Context(main, info_name="earwitness", **style)
    parts = [PAGE.read_text().partition(MARK)[0] + MARK]
    for command in (command for commands in SECTIONS.values() for command in commands):
        context = click.Context(command, root, info_name=command.name)
        parts.append(f"## {command.name}\n\n```text\n{command.get_help(context)}\n```\n")
        for name, each in getattr(command, "commands", {}).items():
            text = each.get_help(click.Context(each, context, info_name=name))
            parts.append(f"### {command.name} {name}\n\n```text\n{text}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
