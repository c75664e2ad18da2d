"""Suites written by hand, and a model on loopback that answers as a test says."""

import json
from contextlib import contextmanager
from pathlib import Path

from platform_servers import serving


def write_case(name, said="Hello?", **more):
    Path("cases").mkdir(exist_ok=True)
    case = {"history": [{"caller": said}], "expect": {"says": "certainly"}} | more
    Path(f"cases/{name}.yaml").write_text(json.dumps(case))


def numbered(count, **more):
    for number in range(count):
        write_case(f"case-{number}", f"Number {number}", **more)


def number_of(request):
    return int(request["messages"][-1]["content"].split()[-1])


def tool(name, **arguments):
    call = {"id": "x1", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"content": None, "tool_calls": [call]}


@contextmanager
def model(respond):
    """`respond` takes the request. It gives text, a message, or a status."""

    def answer(_, request, __):
        given = respond(request)
        if isinstance(given, int):
            return given, {"error": "no"}
        message = {"content": given} if isinstance(given, str) else given
        return 200, {
            "model": message.pop("model", request["model"]),
            "choices": [{"message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5},
        }

    with serving(answer) as server:
        server.arm = lambda name="m", **more: {"base_url": server.url, "model": name} | more
        server.asked = lambda: [request for _, request, _ in server.requests]
        yield server


def verdict(answer):
    return json.dumps({"reason": "as I see it", "answer": answer})
