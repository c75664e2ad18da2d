"""Replay against real LiveKit and Pipecat objects, and Retell's requests held against its SDK."""

import json
import sys
from pathlib import Path

import pytest
from platform_servers import KEY, serving
from test_hosted_agents import FLOW, LLM, Retell, booker, calls, replayed, says

from earwitness.core.errors import InputError

pytestmark = pytest.mark.peers

CASE = {
    "variables": {"name": "Ann"},
    "results": [{"tool": "book", "result": "ref 12"}],
    "expect": {"tools": "book", "says": "booked"},
    "prompt": "The old prompt.",
}
LIVEKIT = '''
from pathlib import Path

from livekit.agents import Agent, APIStatusError, RunContext, function_tool, llm
from livekit.agents.llm.chat_context import Instructions

seen, failing = [], []


class Stream(llm.LLMStream):
    async def _run(self):
        seen.append((self._chat_ctx, self._tools))
        if failing:
            raise APIStatusError("bad key sk-theirs", status_code=failing[0])
        call = llm.FunctionToolCall(name="book", arguments='{"day": "Monday"}', call_id="c1")
        done = self._chat_ctx.items[-1].type == "function_call_output"
        said = [{"content": "Boo"}, {"content": "ked."}] if done else [{"tool_calls": [call]}]
        for each in said:
            self._event_ch.send_nowait(llm.ChatChunk(id="1", delta=llm.ChoiceDelta(**each)))
        usage = llm.CompletionUsage(prompt_tokens=10, completion_tokens=2, total_tokens=12)
        self._event_ch.send_nowait(llm.ChatChunk(id="1", usage=usage))


class Scripted(llm.LLM):
    model = "scripted"

    def chat(self, *, chat_ctx, tools, conn_options, **_):
        return Stream(self, chat_ctx=chat_ctx, tools=tools, conn_options=conn_options)


@function_tool
async def cancel(reference: int):
    """Cancel a visit."""
    Path("ran").touch()


class Desk(Agent):
    def __init__(self, instructions="Help you."):
        super().__init__(instructions=instructions, tools=[cancel], llm=Scripted())

    @function_tool
    async def book(self, context: RunContext, day: str):
        """Book a visit."""
        Path("ran").touch()


class Needy(Desk):
    def __init__(self, database):
        super().__init__()


def factory(variables):
    return Desk(f"Help {variables['name']}.")


async def spoken():
    return Desk(Instructions("Help.", audio="Be brief.", text="Use tables.", dynamic="It is May."))


instance, bare = Desk(), Agent(instructions="Help.")
'''
PIPECAT = '''
from pathlib import Path

from pipecat.adapters.llm.schemas.function_schema import FunctionSchema
from pipecat.adapters.llm.schemas.tools_schema import ToolsSchema
from pipecat.processors.aggregators.llm_context import LLMContext


async def cancel(params, reference: int):
    """Cancel a visit."""
    Path("ran").touch()


book = FunctionSchema("book", "Book a visit.", {"day": {"type": "string"}}, ["day"])
tools = ToolsSchema(standard_tools=[book, cancel])


def factory(variables):
    prompt = {"role": "system", "content": f"Help {variables['name']}."}
    return LLMContext([prompt, {"role": "user", "content": "Greet them."}], tools)


instance, unprompted, toolless = factory({"name": "you"}), LLMContext(tools=tools), LLMContext()
'''
MADE = [
    ("instance", "Help you."),
    ("Desk", "Help you."),
    ("factory", "Help Ann."),
    ("spoken", "Help.\n\nBe brief.\nIt is May."),
]


@pytest.fixture(autouse=True)
def users_code(monkeypatch):
    monkeypatch.setenv("RETELL_API_KEY", KEY)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, code in {"livekit_desk": LIVEKIT, "pipecat_desk": PIPECAT}.items():
        Path(f"{name}.py").write_text(code)
        sys.modules.pop(name, None)
    yield
    assert not Path("ran").exists()


def on_a_model(framework, name):
    with serving(booker) as server:
        agent = {framework: f"{framework}_desk:{name}", "base_url": server.url, "model": "m"}
        [case] = replayed(agent, **CASE).cases
    return case, [body for _, body, _ in server.requests]


@pytest.mark.parametrize(
    ("framework", "name", "prompt"),
    [
        *(("livekit", *each) for each in MADE),
        ("pipecat", "instance", "Help you."),
        ("pipecat", "factory", "Help Ann."),
        ("pipecat", "unprompted", "The old prompt."),
    ],
)
def test_its_prompt_and_tools_go_to_the_model_at_base_url(framework, name, prompt):
    case, [first, second] = on_a_model(framework, name)
    assert case.status == "pass"
    assert [step.tool or step.agent for step in case.turn.steps] == ["book", "Booked."]
    assert [each["content"] for each in first["messages"][:2]] == [prompt, "Maple Dental."]
    tools = {each["function"]["name"]: each["function"] for each in first["tools"]}
    assert {name: list(each["parameters"]["properties"]) for name, each in tools.items()} == {
        "book": ["day"],
        "cancel": ["reference"],
    }
    assert tools["book"]["description"] == "Book a visit."
    assert second["messages"][-1] == {"role": "tool", "tool_call_id": "c1", "content": "ref 12"}


def test_a_context_with_no_tools_offers_none():
    _, [first, _] = on_a_model("pipecat", "toolless")
    assert "tools" not in first


@pytest.mark.parametrize(("name", "prompt"), MADE)
def test_a_livekit_agent_is_replayed_on_its_own_model(name, prompt):
    from livekit.agents import llm

    [case] = replayed({"livekit": f"livekit_desk:{name}"}, **CASE).cases
    assert (case.status, case.turn.model, case.turn.tokens) == ("pass", "scripted", (20, 4))
    assert (case.turn.steps[0].arguments, case.turn.said) == ({"day": "Monday"}, "Booked.")
    _, (context, tools) = sys.modules["livekit_desk"].seen
    offered = llm.ToolContext(tools).parse_function_tools("openai")
    assert sorted(each["function"]["name"] for each in offered) == ["book", "cancel"]
    messages, _ = context.to_provider_format("openai")
    assert messages[0] == {"role": "system", "content": prompt}
    assert messages[-1] == {"role": "tool", "tool_call_id": "c1", "content": "ref 12"}
    # Gemini matches a result to its call by name.
    results = [each for each in context.items if each.type == "function_call_output"]
    assert [each.name for each in results] == ["get_slots", "book"]


@pytest.mark.parametrize(
    ("status", "outcome", "requests"), [(401, "error", 1), (429, "error", 4), (500, "fail", 1)]
)
def test_the_failures_of_a_livekit_model_are_sorted(status, outcome, requests, monkeypatch):
    monkeypatch.setattr("earwitness.net.retry.pause", lambda *_: None)
    Path("livekit_desk.py").write_text(f"{LIVEKIT}\nfailing.append({status})")
    result = replayed({"livekit": "livekit_desk:Desk"}, **CASE)
    assert (result.cases[0].status, len(sys.modules["livekit_desk"].seen)) == (outcome, requests)
    assert str(status) in result.cases[0].reason and "sk-theirs" not in repr(result)


def test_a_mistake_in_the_settings_is_not_held_against_the_agent():
    [case] = replayed({"livekit": "livekit_desk:bare"}, **CASE).cases
    assert case.status == "error" and "no model of its own" in case.reason
    for framework, name in [("livekit", "seen"), ("pipecat", "book")]:
        case, sent = on_a_model(framework, name)
        assert case.status == "error" and "must be a" in case.reason and not sent
    with pytest.raises(InputError, match="database"):
        replayed({"livekit": "livekit_desk:Needy"}, **CASE)
    with pytest.raises(InputError, match="base_url"):
        replayed({"livekit": "livekit_desk:Desk", "model": "another"}, **CASE)


@pytest.mark.parametrize(("engine", "node"), [(LLM, "booking"), (FLOW, "Card")])
def test_retells_request_and_our_mocks_reply_are_of_the_sdks_types(engine, node):
    from pydantic import TypeAdapter
    from retell.types import PlaygroundCompletionParams, PlaygroundCompletionResponse

    last = calls("wrap_up") | {"type": "end_call"}
    retell = Retell(calls("book", day="Monday"), says("Booked."), last, engine=engine, ended=True)
    assert retell.replayed(node=node, **CASE).verdict == "pass"
    # Validation drops unknown keys, and checks an iterable only as it is read.
    checked = TypeAdapter(PlaygroundCompletionParams).validate_python(retell.sent[0])
    assert json.loads(json.dumps(checked, default=list)) == retell.sent[0]
    reply = PlaygroundCompletionResponse.model_validate(retell.reply)
    assert reply.call_ended and not any(each.model_extra for each in (reply, *reply.messages))
