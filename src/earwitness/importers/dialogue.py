"""Number the turns of a conversation as its utterances and tool calls arrive."""

from dataclasses import dataclass, field
from typing import Any

from earwitness.core.call import ToolCall
from earwitness.core.listening import Speaker
from earwitness.core.transcript import Transcript, Utterance

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(["caller", "user", "customer", "client", "patient"], "caller"),
    **dict.fromkeys(["agent", "assistant"], "agent"),
    "unknown": "unknown",
}


def speaker_named(name: object) -> Speaker:
    speaker = _SPEAKERS.get(str(name).strip().lower())
    if speaker is None:
        raise ValueError(f"cannot tell who {name!r} is; write caller or agent")
    return speaker


@dataclass
class Dialogue:
    """Each utterance is a turn. Tool calls made in silence share the turn of the speech after."""

    utterances: list[Utterance] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    _turn: int = 0
    _awaiting_speech: bool = False

    def say(self, speaker: Speaker, text: str, **times: Any) -> None:
        if not (self._awaiting_speech and speaker == "agent"):
            self._turn += 1
        self._awaiting_speech = False
        self.utterances.append(Utterance(turn=self._turn, speaker=speaker, text=text, **times))

    def use_tool(self, *, while_speaking: bool = False, **details: Any) -> int:
        """Returns the tool call's place in `tool_calls`."""
        if not while_speaking and not self._awaiting_speech:
            self._turn += 1
            self._awaiting_speech = True
        self.tool_calls.append(ToolCall(turn=self._turn, position=len(self.utterances), **details))
        return len(self.tool_calls) - 1

    def record_fields(self, source: str) -> dict[str, Any]:
        fields: dict[str, Any] = {"tool_calls": tuple(self.tool_calls)} if self.tool_calls else {}
        if self.utterances:
            fields["supplied"] = Transcript(
                kind="supplied", source=source, utterances=tuple(self.utterances)
            )
        return fields
