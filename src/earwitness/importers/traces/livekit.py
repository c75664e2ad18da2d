"""A LiveKit agent's trace."""

from contextlib import suppress

from earwitness.core.arrival import Arrival
from earwitness.importers.dialogue import Dialogue, arguments_of
from earwitness.importers.platforms.livekit import ENDINGS
from earwitness.importers.platforms.livekit import SOURCE as SOURCE
from earwitness.importers.platforms.payload import arrival, ending, moment, ms
from earwitness.importers.traces.otlp import Span, children, extent, first, took_ms, words
from earwitness.tables.json_rows import parse_json


def recognises(spans: list[Span]) -> bool:
    return any(key.startswith("lk.") for each in spans for key in each["attributes"])


def _instructions(given: str | None) -> str | None:
    """They are plain text, or else a list of parts as JSON."""
    with suppress(ValueError, TypeError, LookupError):
        return "\n\n".join(each["content"] for each in parse_json(given or ""))
    return given


def read(trace_id: str, spans: list[Span]) -> Arrival:
    zero = next((each for each in spans if each["name"] == "agent_session"), spans[0])["start"]
    offered = [each["attributes"].get("lk.function_tools") for each in spans]
    names = [
        name for each in offered if isinstance(each, list) for name in each if isinstance(name, str)
    ]
    reason = first(spans, "lk.close_reason")
    stated = {
        "agent": first(spans, "lk.agent_name") or first(spans, "lk.agent_label"),
        "started_at": moment(zero),
        "prompt": _instructions(first(spans, "gen_ai.system_instructions"))
        or first(spans, "lk.instructions"),
        "tools": [{"name": name} for name in dict.fromkeys(names)],
        "tools_logged": True,
        "ended_by": ending(reason, ENDINGS),
        "ended_reason": reason,
        "fields": {
            "room": first(spans, "lk.room_name"),
            "model": first(spans, "gen_ai.request.model", "llm_request"),
        },
    }
    return arrival(
        SOURCE,
        first(spans, "lk.job_id") or trace_id,
        spans,
        _dialogue(spans, zero),
        stated,
        read_as="LiveKit trace",
        caller=first(spans, "lk.sip.phoneNumber"),
    )


def _dialogue(spans: list[Span], zero: float) -> Dialogue:
    under, dialogue = children(spans), Dialogue()
    events: list[tuple[float, Span, list[Span]]] = []
    for each in spans:
        party = each["name"].removesuffix("_turn")
        if each["name"] in {"user_turn", "agent_turn", "function_tool"}:
            speech = under.get((each["id"], f"{party}_speaking"), [])
            events.append(((speech or [each])[0]["start"], each, speech))
    has_voice = any(speech for _, each, speech in events if each["name"] == "agent_turn")
    for at, each, speech in sorted(events, key=lambda event: event[0]):
        attributes = each["attributes"]
        times = extent(speech, zero) if speech else {"start_ms": ms(at, zero=zero)}
        if each["name"] == "function_tool":
            dialogue.use_tool(
                name=words(each, "lk.function_tool.name"),
                arguments=arguments_of(attributes.get("lk.function_tool.arguments")),
                result=attributes.get("lk.function_tool.output"),
                failed=attributes.get("lk.function_tool.is_error") is True,
                **extent([each], zero),
            )
        elif each["name"] == "user_turn" and (said := words(each, "lk.user_transcript")):
            dialogue.say("caller", said, **times)
        elif said := words(each, "lk.response.text"):
            cut = attributes.get("lk.interrupted") is True
            if cut and has_voice and not speech:
                continue  # it was cancelled before it played
            dialogue.say("agent", said, interrupted=cut, **times)
            model, voice = (
                next(iter(under.get((each["id"], n), ())), None) for n in ("llm_node", "tts_node")
            )
            if total_ms := took_ms(each, "lk.e2e_latency"):
                dialogue.report(
                    total_ms,
                    dialogue.turn,
                    model=took_ms(model, "lk.response.ttft"),
                    voice=took_ms(voice, "lk.response.ttfb"),
                )
    return dialogue
