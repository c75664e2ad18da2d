"""Number the turns of a conversation as its utterances and tool calls arrive."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from earwitness.core.call import Instruction, ReportedLatency
from earwitness.core.listening import Speaker
from earwitness.core.transcript import Transcript, Utterance
from earwitness.tables.json_rows import parse_json

MAX_UTTERANCES = 100_000


@dataclass
class Dialogue:
    """Each utterance is a turn. Tool calls made in silence share the turn of the speech after."""

    utterances: list[Utterance] = field(default_factory=list)
    latencies: list[ReportedLatency] = field(default_factory=list)
    coarse: bool = False
    turn: int = 0
    _instructions: list[Instruction] = field(default_factory=list)
    _tools: list[dict[str, Any]] = field(default_factory=list)
    _unanswered: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    _awaiting_speech: bool = False

    def instruct(self, text: str) -> None:
        if text:
            self._instructions.append(
                Instruction(position=len(self.utterances), tools=len(self._tools), text=text)
            )

    def say(self, speaker: Speaker, text: str, **details: Any) -> None:
        if not (self._awaiting_speech and speaker == "agent"):
            self.turn += 1
        self._awaiting_speech = False
        self.utterances.append(Utterance(turn=self.turn, speaker=speaker, text=text, **details))

    def use_tool(self, id_: object = None, /, **details: Any) -> None:
        """With `while_speaking`, it belongs to the turn of the agent's last utterance."""
        if not details.pop("while_speaking", False) and not self._awaiting_speech:
            self.turn += 1
            self._awaiting_speech = True
        self._tools.append({"turn": self.turn, "position": len(self.utterances)} | details)
        self._unanswered.setdefault(str(id_ or ""), []).append(self._tools[-1])

    def answer(self, id_: object, name: object = None, **details: Any) -> bool:
        """Ids get reused, so a result answers the latest call with its id, or else its name."""
        lists = [self._unanswered.get(str(id_), [])] if id_ else self._unanswered.values()
        waiting = [(t, each) for each in lists for t in each if id_ or name in (None, t["name"])]
        if not waiting:
            return False
        tool, among = max(waiting, key=lambda pair: pair[0]["turn"])
        among.remove(tool)
        if (details.get("end_ms") or 0) < (tool.get("start_ms") or 0):
            details.pop("end_ms", None)
        tool |= details
        return True

    def report(
        self, total_ms: int | None, turn: int | None = None, **stages_ms: int | None
    ) -> None:
        stages = {name: ms for name, ms in stages_ms.items() if ms is not None}
        if total_ms or any(stages.values()):
            self.latencies.append(
                ReportedLatency(turn=turn, total_ms=total_ms or None, stages_ms=stages)
            )

    def record_fields(self, source: str) -> dict[str, Any]:
        if max(len(self.utterances), len(self._tools)) > MAX_UTTERANCES:
            raise ValueError(f"it has over {MAX_UTTERANCES:,} turns; split it into calls")
        fields: dict[str, Any] = {"tool_calls": self._tools} if self._tools else {}
        if self._instructions:
            fields["prompt"] = "\n\n".join(each.text for each in self._instructions)
            if later := [each for each in self._instructions if each.position or each.tools]:
                fields["later_instructions"] = later
        if self.utterances:
            rough: dict[str, Any] = {"coarse": True} if self.coarse else {}
            fields["supplied"] = Transcript(
                kind="supplied", source=source, utterances=tuple(self.utterances), **rough
            )
        return fields | ({"reported_latencies": self._placed()} if self.latencies else {})

    def _placed(self) -> list[ReportedLatency]:
        """A bare list of figures is matched to the replies only if there is one for each."""
        replies = [
            b.turn
            for a, b in pairwise(self.utterances)
            if (a.speaker, b.speaker) == ("caller", "agent")
        ]
        if len(replies) != len(self.latencies) or any(each.turn for each in self.latencies):
            return self.latencies
        pairs = zip(self.latencies, replies, strict=True)
        return [each.model_copy(update={"turn": turn}) for each, turn in pairs]


def arguments_of(given: object) -> object:
    """Arguments that the model garbled stay as text. That is the agent's fault, not the file's."""
    try:
        return parse_json(given) if isinstance(given, str) else given
    except ValueError:
        return given
