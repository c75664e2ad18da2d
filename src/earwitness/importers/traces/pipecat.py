"""A Pipecat bot's trace."""

from collections import Counter
from typing import Any

from earwitness.core.arrival import Arrival
from earwitness.importers.dialogue import Dialogue, arguments_of
from earwitness.importers.messages import requests_in, text_of
from earwitness.importers.platforms.payload import arrival, language, moment, ms
from earwitness.importers.traces.otlp import Span, children, first, took_ms, words

SOURCE = "pipecat"

_MARKS = {"conversation.type", "turn.number", "metrics.ttfb"}
_MODELS = {"llm", "llm_response"}


def recognises(spans: list[Span]) -> bool:
    return any(not _MARKS.isdisjoint(each["attributes"]) for each in spans)


def read(trace_id: str, spans: list[Span]) -> Arrival:
    zero = spans[0]["start"]
    prompts = [m for each in spans for m in _context(each)[:1] if m.get("role") == "system"]
    tools = arguments_of(first(spans, "tools", "llm"))
    stated = {
        "agent": spans[0]["service"],
        "started_at": moment(zero),
        "stated_language": language(first(spans, "language", "stt")),
        "prompt": first(spans, "gen_ai.system_instructions")
        or (text_of(prompts[0]) if prompts else None),
        "tools": tools if isinstance(tools, list) else None,
        # A tool call shows only in the next request, so the last one, such as a hang-up, may not.
        "tools_logged": False,
        "fields": {"model": first(spans, "gen_ai.request.model", *_MODELS)},
    }
    id_ = first(spans, "conversation.id") or trace_id
    return arrival(SOURCE, id_, spans, _dialogue(spans, zero), stated, read_as="Pipecat trace")


def _context(each: Span) -> list[dict[str, Any]]:
    given = arguments_of(words(each, "input")) if each["name"] == "llm" else None
    return [m for m in given if isinstance(m, dict)] if isinstance(given, list) else []


def _dialogue(spans: list[Span], zero: float) -> Dialogue:
    """Spans show when services worked, and not when anybody spoke, so there are no ends."""
    under, dialogue = children(spans), Dialogue(coarse=True)
    turns = {each["id"]: each for each in spans if each["name"] == "turn"}
    seen, reported = Counter[str](), set()
    pending: list[Span] = []

    def speak() -> None:
        if not pending:
            return
        parent = pending[0]["parent"]
        said = " ".join(
            words(s, "text") or words(s, "output") or words(s, "text_output") for s in pending
        )
        cut = parent in turns and turns[parent]["attributes"].get("turn.was_interrupted") is True
        dialogue.say("agent", said, start_ms=ms(pending[0]["start"], zero=zero), interrupted=cut)
        total_ms = took_ms(turns.get(parent), "turn.user_bot_latency_seconds")
        if total_ms and parent not in reported:
            reported.add(parent)
            stages = {
                ours: took_ms(next(iter(under.get((parent, theirs), ())), None), "metrics.ttfb")
                for theirs, ours in (("stt", "recogniser"), ("llm", "model"), ("tts", "voice"))
            }
            dialogue.report(total_ms, dialogue.turn, **stages)
        pending.clear()

    has_voice = any(each["name"] == "tts" for each in spans)
    for each in spans:
        name, attributes, at_ms = each["name"], each["attributes"], ms(each["start"], zero=zero)
        if pending and (name != "tts" or each["parent"] != pending[0]["parent"]):
            speak()
        if (heard := words(each, "transcript")) and attributes.get(
            "transcript.is_input"
        ) is not False:
            # `is_final` is whether the service confirmed the text. Interim results get no span.
            dialogue.say("caller", heard, start_ms=at_ms)
        elif name == "llm_tool_call":
            dialogue.use_tool(
                first([each], "gen_ai.tool.call.id") or words(each, "tool.call_id"),
                name=words(each, "gen_ai.tool.name") or words(each, "tool.function_name"),
                arguments=arguments_of(
                    words(each, "gen_ai.tool.call.arguments") or words(each, "tool.arguments")
                ),
                start_ms=at_ms,
            )
        elif name == "llm_tool_result":
            id_ = words(each, "gen_ai.tool.call.id") or words(each, "tool.call_id")
            result = words(each, "gen_ai.tool.call.result") or words(each, "tool.result")
            dialogue.answer(id_, result=result, end_ms=at_ms)
        _add_tools(dialogue, _context(each), seen)
        written = name in _MODELS and (words(each, "output") or words(each, "text_output"))
        if (name == "tts" and words(each, "text")) or (written and not has_voice):
            pending.append(each)
    speak()
    return dialogue


def _add_tools(dialogue: Dialogue, context: list[dict[str, Any]], seen: Counter[str]) -> None:
    """Those in a request's history that no earlier request held."""
    here = Counter[str]()
    for message in context:
        for id_, name, arguments in requests_in(message):
            here[key := f"{id_} {name}"] += 1
            if here[key] > seen[key]:
                seen[key] += 1
                dialogue.use_tool(id_, name=name, arguments=arguments)
        if message.get("role") == "tool" and message.get("content") != "IN_PROGRESS":
            dialogue.answer(message.get("tool_call_id"), result=message.get("content"))
