"""Replay against Retell, Vapi and ElevenLabs agents, each played by a server on loopback."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from platform_servers import KEY, serving
from stage import write_json

import earwitness
from earwitness.agents import prompts
from earwitness.agents.definitions import as_function
from earwitness.core.errors import EarwitnessError, InputError

MODEL_KEY = "sk-of-the-model"
HISTORY = [
    {"agent": "Maple Dental."},
    {"caller": "Is Monday free?"},
    {"tool": "get_slots", "arguments": {"day": "Monday"}, "result": {"free": ["9:00"]}},
    {"agent": "At nine."},
    {"system": "The caller is a member."},
    {"caller": "Book it."},
]
LLM = {
    "llm_id": "llm1",
    "model": "gpt-4.1",
    "general_prompt": "Be brief.",
    "general_tools": [
        {"type": "custom", "name": "get_slots"},
        {"type": "end_call", "name": "wrap_up"},
        {"type": "transfer_call", "name": "front_desk"},
    ],
    "states": [{"name": "booking", "tools": [{"type": "custom", "name": "book"}]}],
}
FLOW = {
    "conversation_flow_id": "flow1",
    "tools": [{"type": "custom", "name": "book", "tool_id": "t1"}],
    "nodes": [
        {"id": "n1", "name": "Greet", "type": "conversation"},
        {"id": "n2", "name": "Book", "type": "function", "tool_id": "t1"},
        {"id": "n3", "name": "Front desk", "type": "transfer_call"},
        {"id": "n4", "name": "Farewell", "type": "end"},
        {"id": "n5", "type": "component", "component_type": "local", "component_id": "c1"},
    ],
    "components": [
        {
            "name": "Paying",
            "nodes": [{"id": "n6", "name": "Card", "type": "conversation"}],
            "tools": [{"type": "custom", "name": "charge", "tool_id": "t2"}],
        }
    ],
}


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for platform in ("RETELL", "VAPI", "ELEVENLABS"):
        monkeypatch.setenv(f"{platform}_API_KEY", KEY)
    monkeypatch.setenv("MODEL_KEY", MODEL_KEY)


def replayed(agent, repeats=1, **case):
    Path("suite").mkdir(exist_ok=True)
    case = {"history": HISTORY, "expect": {"says": "booked"}} | case
    Path("suite/monday.yaml").write_text(yaml.safe_dump(case))
    Path("earwitness.yaml").write_text(yaml.safe_dump({"agents": {"it": agent}}))
    with earwitness.Project() as project:
        return earwitness.replay("suite", "it", repeats=repeats, concurrency=1, project=project)


def kept(result):
    """All that a run leaves behind."""
    files = [each for each in Path().rglob("*") if each.is_file() and each.suffix != ".json"]
    assert any(b"plan_hash" in each.read_bytes() for each in files)
    return repr(result) + "".join(each.read_text("latin-1") for each in files)


def says(text):
    return {"role": "agent", "content": text}


def calls(name, **arguments):
    fixed = {"role": "tool_call_invocation", "tool_call_id": "c1"}
    return fixed | {"name": name, "arguments": json.dumps(arguments)}


class Retell:
    def __init__(self, *messages, engine=LLM, ended=False, edit=None, status=200):
        self.engine, self.edit, self.status, self.sent = engine, edit or {}, status, []
        self.reply = {"messages": list(messages or [says("Booked.")]), "call_ended": ended}
        self.kind = "conversation-flow" if "nodes" in engine else "retell-llm"

    def __call__(self, path, asked, headers):
        assert headers["Authorization"] == f"Bearer {KEY}"
        if path == "/get-agent/a1":
            ids = {"llm_id": "llm1", "conversation_flow_id": "flow1"}
            return 200, {"version": 7, "response_engine": {"type": self.kind, "version": 7} | ids}
        if path in {"/get-retell-llm/llm1", "/get-conversation-flow/flow1"}:
            return 200, self.engine
        assert path == "/agent-playground-completion/a1"
        self.sent.append(asked)
        self.engine = self.engine | self.edit
        return self.status, self.reply if self.status == 200 else {"error": f"bad key {KEY}"}

    def replayed(self, **case):
        with serving(self) as server:
            return replayed({"retell": "a1", "platform_url": server.url}, **case)

    def mocks(self):
        return {each["tool_name"]: each["output"] for each in self.sent[-1]["tool_mocks"]}


@pytest.mark.parametrize(
    ("engine", "tools"),
    [(LLM, {"get_slots", "wrap_up", "front_desk"}), (FLOW, {"charge", "Front desk"})],
)
def test_every_retell_tool_gets_a_mock_that_matches_anything(engine, tools):
    retell = Retell(calls("book", day="Monday"), says("Booked."), engine=engine)
    result = retell.replayed(results=[{"tool": "book", "result": {"ref": 12}}])
    assert result.verdict == "pass" and KEY not in kept(result)
    assert retell.mocks().keys() == tools | {"book"} and retell.mocks()["book"] == '{"ref": 12}'
    assert all(each["input_match_rule"] == {"type": "any"} for each in retell.sent[0]["tool_mocks"])


def test_retell_is_sent_the_prefix_and_nothing_of_the_answer():
    retell = Retell()
    retell.replayed(original=[{"agent": "We are shut."}], variables={"name": "Ann", "visits": 3})
    [body] = retell.sent
    assert [(each["role"], each.get("content") or each["name"]) for each in body["messages"]] == [
        ("agent", "Maple Dental."),
        ("user", "Is Monday free?"),
        ("tool_call_invocation", "get_slots"),
        ("tool_call_result", '{"free": ["9:00"]}'),
        ("agent", "At nine."),
        ("injected", "The caller is a member."),
        ("user", "Book it."),
    ]
    assert body["messages"][2]["tool_call_id"] == body["messages"][3]["tool_call_id"]
    assert body["dynamic_variables"] == {"name": "Ann", "visits": "3"}
    assert "shut" not in str(body) and "booked" not in str(body)


@pytest.mark.parametrize(
    "engine",
    [
        {},
        LLM | {"general_tools": [{"type": "custom"}]},
        LLM | {"general_tools": [{"type": "agent_swap", "name": "billing", "agent_id": "a2"}]},
        *(FLOW | {"nodes": [{"id": "n", "type": kind}]} for kind in ("sms", "code", "mcp", "new")),
        FLOW | {"nodes": [{"id": "n", "type": "function", "tool_id": "from_the_library"}]},
        FLOW | {"nodes": [{"id": "n", "type": "subagent", "tool_ids": ["t1", "another"]}]},
        FLOW | {"nodes": [{"id": "n", "type": "component", "component_type": "shared"}]},
        "custom-llm",
    ],
)
def test_a_retell_agent_whose_tools_cannot_all_be_mocked_is_refused(engine):
    retell = Retell(engine=engine)
    retell.kind = engine if isinstance(engine, str) else retell.kind
    with pytest.raises(InputError, match="might really run it"):
        retell.replayed()
    assert not retell.sent


@pytest.mark.parametrize(
    ("engine", "node", "place"),
    [
        (LLM, None, {}),
        (LLM, "booking", {"current_state": "booking"}),
        (LLM | {"states": None}, "booking", {}),
        (FLOW, "Book", {"current_node_id": "n2"}),
        (FLOW, "n1", {"current_node_id": "n1"}),
        (FLOW, "Card", {"current_node_id": "n6", "component_id": "c1"}),
    ],
)
def test_retell_resumes_at_the_cases_node_or_state(engine, node, place):
    retell = Retell(engine=engine)
    assert retell.replayed(node=node).verdict == "pass"
    usual = {"messages", "dynamic_variables", "tool_mocks"}
    assert {key: each for key, each in retell.sent[0].items() if key not in usual} == place


@pytest.mark.parametrize("engine", [LLM, FLOW])
def test_a_node_that_the_agent_lacks_is_an_error(engine):
    retell = Retell(engine=engine)
    [case] = retell.replayed(node="Gone").cases
    assert case.status == "error" and "'Gone'" in case.reason and not retell.sent


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        ({"general_prompt": "Be long."}, "invalid"),
        ({"states": []}, "invalid"),
        ({"model_temperature": 0.9}, "invalid"),
        ({"default_dynamic_variables": {"clinic": "Oak"}}, "invalid"),
        ({"last_modification_timestamp": 5, "is_published": True}, "pass"),
    ],
)
def test_a_draft_that_is_edited_during_the_run_makes_it_invalid(edit, verdict):
    assert Retell(edit=edit).replayed().verdict == verdict


def test_a_tool_that_is_added_to_a_draft_during_the_run_is_never_left_to_run():
    retell = Retell(edit={"general_tools": [{"type": "custom", "name": "refund"}]})
    assert retell.replayed(repeats=2).verdict == "invalid"
    assert len(retell.sent) == 2 and "refund" in retell.mocks()
    retell = Retell(engine=FLOW, edit={"nodes": [{"id": "n", "type": "sms"}]})
    assert retell.replayed(repeats=2).verdict == "invalid" and len(retell.sent) == 1


@pytest.mark.parametrize(
    ("engine", "last", "results", "hung_up"),
    [
        (LLM, [calls("wrap_up")], [], True),
        (LLM, [calls("wrap_up"), says("Bye.")], [{"tool": "wrap_up", "result": "ok"}], True),
        (FLOW, [calls("Farewell")], [], True),
        (FLOW, [calls("anything") | {"type": "end_call"}], [], True),
        (FLOW, [], [], True),
        (LLM, [calls("front_desk")], [], False),
        (LLM, [calls("front_desk")], [{"tool": "front_desk", "result": "ok"}], False),
        (FLOW, [calls("Front desk")], [], False),
    ],
)
def test_a_hang_up_is_known_by_the_tools_type_and_not_its_name(engine, last, results, hung_up):
    retell = Retell(says("Sorry."), *last, engine=engine, ended=True)
    [case] = retell.replayed(results=results, expect={"hangs_up": False, "says": "booked"}).cases
    assert case.reason == "it hung up; " * hung_up + "it did not say 'booked'"


def test_words_that_go_with_a_hang_up_are_kept():
    retell = Retell(calls("wrap_up"), says("Goodbye."), ended=True)
    assert retell.replayed(expect={"hangs_up": True, "says": "goodbye"}).verdict == "pass"


def test_what_follows_a_made_up_result_is_left_out():
    retell = Retell(calls("book"), says("Booked."), calls("wrap_up"), ended=True)
    [case] = retell.replayed().cases
    assert (case.status, case.turn.stopped_at, case.turn.said) == ("error", "book", "")
    assert not case.turn.hung_up


def test_a_turn_goes_on_only_from_the_result_that_retell_was_really_given():
    retell = Retell(calls("get_slots", day="Monday"), says("Booked."))
    assert retell.replayed().verdict == "pass"
    assert retell.mocks()["get_slots"] == '{"free": ["9:00"]}'
    friday = {"tool": "get_slots", "arguments": {"day": "Friday"}, "result": "none"}
    [case] = retell.replayed(results=[friday]).cases
    assert retell.mocks()["get_slots"] == "none"
    assert (case.status, case.turn.stopped_at) == ("error", "get_slots")


@pytest.mark.parametrize(
    ("status", "outcome", "requests"), [(401, "error", 1), (429, "error", 4), (500, "fail", 1)]
)
def test_retells_failures_are_sorted_by_whose_they_are(status, outcome, requests):
    retell = Retell(status=status)
    result = retell.replayed()
    assert (result.cases[0].status, len(retell.sent)) == (outcome, requests)
    assert str(status) in result.cases[0].reason and KEY not in kept(result)


DAY = {"type": "object", "properties": {"day": {"type": "string"}}, "required": ["day"]}
HOOK = {"url": "https://hooks.example/book", "headers": {"X-Auth": "hook-s3cret"}}
VAPI = {
    "endCallFunctionEnabled": True,
    "model": {
        "model": "gpt-4o",
        "temperature": 0.3,
        "messages": [{"role": "system", "content": "Help {{name}} at {{clinic}}."}],
        "tools": [{"type": "endCall"}],
        "toolIds": ["t1"],
    },
}
ELEVEN_PROMPT = {
    "prompt": "Help {{name}} at {{clinic}}.",
    "llm": "gpt-4o",
    "temperature": 0.3,
    "tools": [{"type": "system", "name": "end_call"}],
    "built_in_tools": {"end_call": {"type": "system", "name": "end_call"}, "skip_turn": None},
    "tool_ids": ["t1"],
}
FILLED_IN = {"caller": {"type": "string", "dynamic_variable": "system__caller_id"}}
BODY = {"properties": DAY["properties"] | FILLED_IN, "required": ["day", "caller"]}
ELEVEN_TOOL = {"name": "book", "api_schema": HOOK | {"request_body_schema": BODY}}


def eleven(**prompt):
    defaults = {"dynamic_variable_placeholders": {"name": "you", "clinic": "Maple"}}
    agent = {"prompt": ELEVEN_PROMPT | prompt, "dynamic_variables": defaults}
    return {"conversation_config": {"agent": agent}}


RECORDS = {
    "/assistant/a1": VAPI,
    "/tool/t1": {
        "type": "function",
        "function": {"name": "book", "parameters": DAY},
        "server": HOOK,
    },
    "/v1/convai/agents/a1": eleven(),
    "/v1/convai/tools/t1": {"tool_config": ELEVEN_TOOL},
}


def records(path, *_):
    return 200, RECORDS[path]


def booker(_, body, __):
    call = {"id": "c1", "type": "function", "function": {"name": "book", "arguments": "{}"}}
    done = body["messages"][-1]["role"] == "tool"
    return 200, {
        "choices": [{"message": {"content": "Booked."} if done else {"tool_calls": [call]}}]
    }


def through(agent, platform=records, model=booker, **case):
    with serving(platform) as home, serving(model) as chat:
        places = {"platform_url": home.url, "base_url": chat.url, "api_key_env": "MODEL_KEY"}
        result = replayed(agent | places, results=[{"tool": "book", "result": "ok"}], **case)
    assert MODEL_KEY not in str(home.requests) and KEY not in str(chat.requests)
    assert all(KEY in str(headers) and not asked for _, asked, headers in home.requests)
    return result, [body for _, body, _ in chat.requests]


@pytest.mark.parametrize("name", ["a1", "exported.json"])
@pytest.mark.parametrize(
    ("platform", "record", "clinic", "ending"),
    [("vapi", VAPI, "{{clinic}}", "endCall"), ("elevenlabs", eleven(), "Maple", "end_call")],
)
def test_an_assistant_is_read_and_replayed_on_a_model(platform, record, clinic, ending, name):
    write_json("exported.json", record)
    result, [first, second] = through({platform: name}, variables={"name": "Ann"}, prompt="Old.")
    assert result.verdict == "pass" and second["messages"][-1]["content"] == "ok"
    assert (first["model"], first["temperature"]) == ("gpt-4o", 0.3)
    assert first["messages"][0] == {"role": "system", "content": f"Help Ann at {clinic}."}
    tools = [each["function"] for each in first["tools"]]
    assert sorted(each["name"] for each in tools) == ["book", ending]
    assert {"name": "book", "parameters": DAY} in tools
    assert any("cannot fill: clinic" in each for each in result.notes) == (platform == "vapi")
    for secret in (KEY, MODEL_KEY, "hook-s3cret"):
        assert secret not in kept(result) + str(first)


def test_a_file_that_holds_its_tools_needs_no_key_of_the_platforms(monkeypatch):
    monkeypatch.delenv("ELEVENLABS_API_KEY")
    own = {"llm": "custom-llm", "custom_llm": {"model_id": "llama"}}
    write_json("a.json", eleven(tools=[ELEVEN_TOOL], **own))
    result, [first, _] = through({"elevenlabs": "a.json"}, platform=None)
    assert (result.verdict, first["model"]) == ("pass", "llama")


@pytest.mark.parametrize("platform", ["vapi", "elevenlabs"])
def test_the_settings_override_what_the_assistant_has(platform):
    Path("new.txt").write_text("Be new.")
    changes = {"model": "mini", "options": {"temperature": 0}, "prompt": "new.txt"}
    _, [first, _] = through({platform: "a1"} | changes)
    assert (first["model"], first["temperature"]) == ("mini", 0)
    assert first["messages"][0]["content"] == "Be new." and len(first["tools"]) == 2


@pytest.mark.parametrize(
    ("platform", "record", "why"),
    [
        ("vapi", {"model": {"model": "gpt-4o"}}, "no prompt"),
        ("vapi", [1, 2], "no prompt"),
        ("vapi", {"model": VAPI["model"] | {"temperature": "hot"}}, "must be a number"),
        ("elevenlabs", eleven(llm=None), "no model"),
        ("elevenlabs", eleven() | {"workflow": {"nodes": {"a": {}, "b": {}}}}, "a workflow"),
    ],
)
def test_an_assistant_that_cannot_be_replayed_is_refused(platform, record, why):
    write_json("a.json", record)
    with pytest.raises(InputError, match=why):
        through({platform: "a.json"})


@pytest.mark.parametrize("platform", ["retell", "vapi", "elevenlabs"])
def test_a_platform_that_quotes_the_key_does_not_get_it_shown(platform):
    with serving(lambda *_: (401, {"error": f"bad key {KEY}"})) as server:
        model = {} if platform == "retell" else {"base_url": server.url}
        with pytest.raises(EarwitnessError, match="401") as raised:
            replayed({platform: "a1", "platform_url": server.url} | model)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_model_that_quotes_the_key_does_not_get_it_stored(status):
    result, _ = through({"vapi": "a1"}, model=lambda *_: (status, {"error": f"bad {MODEL_KEY}"}))
    assert result.verdict != "pass" and "bad [key]" in result.cases[0].reason
    assert MODEL_KEY not in kept(result)


def test_vapis_api_requests_go_by_their_own_names():
    body = {"type": "object", "properties": {"day": {"type": "string"}}}
    tool = {"type": "apiRequest", "name": "book", "body": body, "parameters": [{"key": "k"}]}
    found = as_function(tool | {"function": {"name": "api_request_tool"}})
    assert found["function"] == {"name": "book", "parameters": body}


def test_a_prompt_with_logic_is_run_as_liquid():
    now = datetime(2027, 1, 6, 2, 30, tzinfo=UTC)
    moment = earwitness.Moment([], None, [], {"vip": True, "name": "{{now}}"}, None, now)
    template = (
        '{{"now" | date: "%A %H:%M", "America/Los_Angeles"}}. '
        "{% if vip %}Dear {{name}}{% else %}Hi {{other}}{% endif %}"
    )
    assert prompts.filled(template, moment) == "Tuesday 18:30. Dear {{now}}"
    assert prompts.unfilled(template, moment) == {"other"}
    with pytest.raises(EarwitnessError, match="Liquid"):
        prompts.filled("{% if %}", moment)


@pytest.mark.parametrize(
    ("template", "filled", "lacking"),
    [
        ("{% if visits < 10 %}new{% endif %}", "new", set()),
        ("{% if visits >= 3 and 10 > visits and visits <= 3.5 %}yes{% endif %}", "yes", set()),
        ("{% if blank_one < 10 or lost < 10 %}new{% endif %}", "", {"lost"}),
        ("{% for each in items %}{{forloop.index}}{{each}}{% endfor %}", "1a2b", set()),
        ("{{customer | strip}} {{customer.size}} {{items.last}}", '{"name": "Bo"} 1 b', set()),
        ("{{customer.email | upcase}}{{lost.name}}", "", {"customer.email", "lost"}),
        ('{{lost | date: "%A"}}{{1799202600 | date: "%F %R"}}', "2027-01-06 02:30", {"lost"}),
        ('{{ ["prénom"] | upcase }}', "ZOÉ", set()),
    ],
)
def test_liquid_reads_variables_as_platforms_send_them(template, filled, lacking):
    variables = {"visits": "3", "blank_one": "", "items": ["a", "b"], "prénom": "Zoé"}
    moment = earwitness.Moment([], None, [], variables | {"customer": {"name": "Bo"}}, None, None)
    assert prompts.filled(template, moment) == filled
    assert prompts.unfilled(template, moment) == lacking
    with pytest.raises(EarwitnessError, match="on line 2"):
        prompts.filled(f"{template}\n{{{{prénom}}}}", moment)


@pytest.mark.parametrize(
    "template",
    [
        "{% for i in (1..400) %}{% for j in (1..400) %}{% endfor %}{% endfor %}",
        "{% for i in (1..5000) %}" + "x" * 1000 + "{% endfor %}",
    ],
    ids=["loops", "output"],
)
def test_a_prompt_that_runs_away_is_stopped(template):
    with pytest.raises(EarwitnessError, match="Liquid"):
        prompts.filled(template, earwitness.Moment([], None, [], {}, None, None))
