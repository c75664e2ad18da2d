"""YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from earwitness.core.errors import InputError

MAX_BYTES = 2**20


class _TextLoader(yaml.BaseLoader):
    """Every value stays as typed, so `0871234567`, `no` and `1.10` reach pydantic as text."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            # A few nested aliases can stand for gigabytes.
            raise yaml.MarkedYAMLError(
                problem="aliases (*name) are not supported", problem_mark=self.get_mark()
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value} is set twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_mapping(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: it is over 1 MB; move long lists into your own scorer")
        document = yaml.load(path.read_bytes(), _TextLoader) or {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: write one setting a line, such as `caller: left`")
    return document
