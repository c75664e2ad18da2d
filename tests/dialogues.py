"""Calls written as scripts, for the scorers of words."""

import json
import re
from itertools import count
from pathlib import Path

import earwitness
from earwitness import Project

_numbers = count()


def script(text, **record):
    """Lines are parted by ` / `. `A:` is the agent, `C:` the caller, and `T:` a tool call.

    A tool call is `T: name {"arguments"} -> result`.
    """
    utterances, tools = [], []
    for line in filter(None, text.split(" / ")):
        who, said = line.split(": ", 1)
        if who == "T":
            name, arguments, result = re.fullmatch(
                r"(\S+) ?(\{.*?\})?(?: ?-> (.*))?", said
            ).groups()
            tool = {
                "name": name,
                "arguments": json.loads(arguments or "{}"),
                "result": result or "ok",
            }
            tools.append(tool | {"after": len(utterances)})
        else:
            utterances.append({"speaker": {"A": "agent", "C": "caller"}[who], "text": said})
    return {"utterances": utterances} | ({"tool_calls": tools} if tools else {}) | record


def stored(*calls, project):
    path = Path(f"calls-{next(_numbers)}.json")
    path.write_text(json.dumps(calls))
    assert earwitness.import_calls(path, project=project).errors == []


def scored(call, **settings):
    with Project(transcriber=None, **settings) as project:
        stored(call | {"id": (name := f"call-{next(_numbers)}")}, project=project)
        earwitness.score(project=project)
        return earwitness.show(name, project=project).scores
