"""Redact a whole call: its transcripts, tool calls, values and originals, and when to mute it."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from earwitness.core.call import Call, ToolCall
from earwitness.core.errors import InputError
from earwitness.core.timeline import Span, Timeline, merge
from earwitness.core.transcript import Transcript, Utterance
from earwitness.importers.platforms.payload import scrubbed
from earwitness.redaction.keys import ROOT, Walker, root_of
from earwitness.redaction.learning import Learner
from earwitness.redaction.passage import LANGUAGES, language
from earwitness.redaction.prompts import learn_from_prompt
from earwitness.redaction.rewriting import Rewriter
from earwitness.text.language import is_as_assumed, primary

_TRANSCRIPTS = ("supplied", "aligned", "heard")
_VALUES = ("variables", "expected", "facts", "fields")
# Ten digits that begin with 1 or 20 are likelier a time.
_PHONE_IN_A_NAME = re.compile(
    r"\+\d{8,15}|(?<![^\W_])(?:1\d{10}|0\d{9,10}|(?!20)[2-9]\d{9})(?![^\W_])"
)
_MARGIN_MS = 250
_REACH_MS = 1500


def unknown_language(call: Call) -> str | None:
    """Why the call cannot be redacted, if it cannot."""
    if primary(call.language) in LANGUAGES and is_as_assumed(call):
        return None
    which = "seems not to be in English" if call.language_assumed else f"is in {call.language}"
    return f"{call.source_id} {which}, and redaction knows only English and Spanish"


class Redaction:
    """`keep` stays as it is. So does `ours`, unless the caller gives it as their own."""

    def __init__(
        self,
        call: Call,
        originals: Sequence[str],
        seed: str,
        *,
        keep: Iterable[str] = (),
        ours: Sequence[str] = (),
        names: Iterable[str] = (),
    ) -> None:
        if reason := unknown_language(call):
            raise InputError(reason)
        self._call, self._originals = call, [json.loads(each) for each in originals]
        learner = Learner(
            language(call.language), (call.started_at or datetime.now(UTC)).year, keep
        )
        prompt = call.prompt or ""
        for each in (prompt, *ours):
            learner.ours(each)
        for name in names:
            learner.scalar(name, "name")
        for transcript in filter(None, (call.supplied, call.heard)):
            learner.speech(transcript.utterances)
        for name in _VALUES:
            Walker(learner.scalar, learner.pieces)(getattr(call, name), ROOT)

        def unless_ours(text: str, kind: Any) -> str:
            is_ours = text in ours or (len(text) > 40 and text.strip() in prompt)
            return text if is_ours else learner.scalar(text, kind)

        for tool in call.tool_calls:
            for value in (tool.arguments, tool.result):
                Walker(unless_ours, learner.pieces)(value, root_of(tool.name))
        Walker(unless_ours, learner.pieces, platforms=True)(self._originals)
        for number in _PHONE_IN_A_NAME.findall(call.source_id):
            learner.scalar(number, "number")
        learn_from_prompt(learner, prompt)
        self._rewriter = Rewriter(learner, seed)
        self._walk = Walker(self._rewriter.scalar, self._rewriter.pieces)

    def text(self, text: str) -> str:
        """For anything else that may quote the call, such as a score's reason."""
        return self._rewriter.scalar(text)

    def data(self, value: Any) -> Any:
        return self._walk(value, ROOT)

    def originals(self) -> list[Any]:
        return list(
            Walker(self._rewriter.scalar, self._rewriter.pieces, platforms=True)(self._originals)
        )

    def call(self) -> Call:
        call = self._call
        changed: dict[str, Any] = {name: self.data(getattr(call, name)) for name in _VALUES}
        changed |= {name: scrubbed(changed[name]) for name in ("variables", "fields")}
        changed |= {name: self._transcript(getattr(call, name)) for name in _TRANSCRIPTS}
        return call.model_copy(
            update=changed
            | {
                "source_id": self.text(call.source_id),
                "tool_calls": tuple(map(self._tool, call.tool_calls)),
                "prompt": call.prompt and self.text(call.prompt),
                "later_instructions": tuple(
                    each.model_copy(update={"text": self.text(each.text)})
                    for each in call.later_instructions
                ),
                "caller_acts": tuple(
                    each.model_copy(
                        update={"text": each.text and self.text(each.text), "sha256": None}
                    )
                    for each in call.caller_acts
                ),
                "tools": tuple(self._walk(call.tools)),
                "tags": tuple(map(self.text, call.tags)),
                "ended_reason": call.ended_reason and self.text(call.ended_reason),
                "redacted": True,
            }
        )

    def _tool(self, tool: ToolCall) -> ToolCall:
        arguments, result = (
            self._walk(each, root_of(tool.name)) for each in (tool.arguments, tool.result)
        )
        return tool.model_copy(update={"arguments": arguments, "result": result})

    def _transcript(self, transcript: Transcript | None) -> Transcript | None:
        return transcript and transcript.model_copy(
            update={"utterances": tuple(map(self._utterance, transcript.utterances))}
        )

    def _utterance(self, utterance: Utterance) -> Utterance:
        text = self.text(utterance.text)
        pieces = self._rewriter.pieces([word.text for word in utterance.words])
        words = tuple(
            word.model_copy(update={"text": new})
            for word, new in zip(utterance.words, pieces, strict=True)
            if new
        )
        return utterance.model_copy(update={"text": text, "words": words})

    def muted(self) -> Timeline:
        """Where a detail was heard, and whatever speech there are no words for.

        Where the agent's transcript has more of a detail than ours, its whole turn goes.
        """
        call = self._call
        heard, aligned = call.heard, call.aligned
        timed = aligned and all(each.span or each.audible is False for each in aligned.utterances)
        if call.listening is None or not (heard or timed):
            raise InputError(
                f"{call.source_id}: muting its recording takes our transcript of it; turn the "
                "transcriber on"
            )
        found = [
            (each, self._rewriter.amount(each.text), self._spans(each))
            for each in (heard.utterances if heard else ())
        ]
        spans = [span for _, _, own in found for span in own]
        for each in aligned.utterances if aligned else ():
            if amount := self._rewriter.amount(each.text):
                whole = each.span or Span(
                    0, call.listening.duration_ms * (each.audible is not False and not spans)
                )
                ours = sum(
                    n
                    for u, n, _ in found
                    if u.span and u.span.shared_ms(whole) and u.speaker in {each.speaker, "unknown"}
                )
                spans += [whole] * (ours < amount)
        source = heard or aligned
        spans += [span for _, span in source.omitted] if source else []
        return merge((span.padded(_MARGIN_MS) for span in spans if span.duration_ms), _MARGIN_MS)

    def _spans(self, utterance: Utterance) -> list[Span]:
        whole, words = utterance.span, utterance.words
        if whole is None or not self._rewriter.amount(utterance.text):
            return []
        if not (touched := self._rewriter.touched([word.text for word in words])):
            return [whole]
        # A recogniser's times are rough, so it is muted from the word before to the word after.
        return [
            Span(
                min(
                    words[at].start_ms,
                    max(
                        words[at - 1].end_ms if at else whole.start_ms,
                        words[at].start_ms - _REACH_MS,
                    ),
                ),
                max(
                    words[at].end_ms,
                    words[at + 1].start_ms if at + 1 < len(words) else whole.end_ms,
                ),
            )
            for at in touched
        ]
