"""OpenAI's Realtime API. It is a model and no agent, so we give it a prompt and run its tools."""

from binascii import a2b_base64, b2a_base64
from contextlib import suppress
from math import floor
from typing import Any

from pydantic_core import from_json

from earwitness.audio.pcm import Format
from earwitness.line.codec import Events, Message, Receiver, as_text, said

FORMAT = Format("pcm16", 24_000)
_BYTES_A_MS = 48
_MAY_FAIL = "may-fail"
"""The id of a request that the model may have overtaken, with no harm done."""
_RESPOND = as_text({"type": "response.create", "event_id": _MAY_FAIL})
_STATUSES = {"rate_limit_exceeded": 429, "insufficient_quota": 402, "invalid_api_key": 401}


class Realtime(Events):
    platform, format, is_accepted = "the Realtime API", FORMAT, False

    def __init__(self, session: dict[str, Any], *, greets: bool) -> None:
        self._session, self._greets = session, greets
        heard = session["audio"]["input"]
        self._yields = (heard.get("turn_detection") or {}).get("interrupt_response") is not False
        self._transcribes = bool(heard.get("transcription"))
        self._received: dict[str, int] = {}
        """Bytes of audio by item, since the caller last cut in."""
        self._response = self._cut_off = ""
        self._asked: set[str] = set()
        self._owes_reply = self._is_leaving = self._has_replied = False

    def opening(self) -> list[Message]:
        return [as_text({"type": "session.update", "session": self._session})]

    def frame(self, audio: bytes) -> Message:
        chunk = b2a_base64(audio, newline=False)
        return b'{"type":"input_audio_buffer.append","audio":"%s"}' % chunk, True

    def told(self, kind: str, event: Any, line: Receiver) -> None:
        key = "said", event.get("item_id")
        if kind == "response.output_audio.delta" and event["response_id"] != self._cut_off:
            line.play(audio := a2b_base64(event["delta"]))
            line.note(
                {}, key
            )  # its words come when it has been made, and may have been cut by then
            self._received[key[1]] = self._received.get(key[1], 0) + len(audio)
            self._has_replied = True
        elif kind == "input_audio_buffer.speech_started" and self._yields:
            self._stop(line)
        elif kind == "input_audio_buffer.committed":
            line.note({}, key)
        elif kind == "conversation.item.input_audio_transcription.completed":
            line.note(said("caller", event["transcript"]), key)
        elif kind == "response.output_audio_transcript.done":
            line.note(said("agent", event["transcript"]), key)
        elif kind == "response.function_call_arguments.done":
            arguments = event["arguments"]
            with suppress(ValueError):
                arguments = from_json(arguments, allow_inf_nan=False)
            if event["response_id"] != self._cut_off or isinstance(arguments, dict):
                self._asked.add(event["call_id"])
                line.ask(event["call_id"], event["name"], arguments)
        elif kind == "response.created":
            self._response = event["response"]["id"]
        elif kind == "response.done":
            self._response = ""
            if event["response"].get("status") == "failed":
                self._failed((event["response"].get("status_details") or {}).get("error"), line)
            self._go_on(line)
        elif kind == "session.updated" and not self.is_accepted:
            self.is_accepted, self._owes_reply = True, self._greets
            line.note({"type": "agent_only"} if not self._transcribes else {})
            self._go_on(line)
        elif kind == "error" and (
            event["error"].get("event_id") != _MAY_FAIL or event["error"].get("code") in _STATUSES
        ):
            self._failed(event["error"], line)

    def _stop(self, line: Receiver) -> None:
        """The model is told how much was heard, or it would go on as if all had been."""
        unheard_ms = line.queued_ms()
        line.clear()
        for item, size in reversed(self._received.items()):
            if unheard_ms <= 0:
                break
            heard_ms = max(0, floor(size / _BYTES_A_MS - unheard_ms))
            cut = {"item_id": item, "content_index": 0, "audio_end_ms": heard_ms}
            line.send(as_text({"type": "conversation.item.truncate", "event_id": _MAY_FAIL} | cut))
            line.note({"interrupted": True}, ("said", item))
            unheard_ms -= size / _BYTES_A_MS
        self._received, self._cut_off = {}, self._response or self._cut_off

    def _failed(self, error: Any, line: Receiver) -> None:
        """The requests and the account are ours, so only the model's own failure is the agent's."""
        error = error or {}
        about = error.get("message") or error.get("code") or "it gave no reason"
        is_ours = error.get("type") == "invalid_request_error"
        if status := _STATUSES.get(error.get("code", ""), 400 * is_ours):
            # Once it has had a turn, to dial again would give it a second chance.
            line.refuse(f"refused it: {about}", 400 if self._has_replied else status)
        elif self.is_accepted:
            line.fault(f"the model failed: {about}")
        else:
            line.refuse(f"refused it: {about}", 503)

    def answered(self, id_: str, result: str | None, is_error: bool, line: Receiver) -> None:
        self._asked.discard(id_)
        if result is None:
            self._is_leaving = True
        else:
            item = {"type": "function_call_output", "call_id": id_, "output": result}
            line.send(as_text({"type": "conversation.item.create", "item": item}))
            self._owes_reply = True
        self._go_on(line)

    def _go_on(self, line: Receiver) -> None:
        """It takes one response at a time."""
        if self._response or self._asked:
            return
        if self._is_leaving:
            line.end("agent")
        elif self._owes_reply:
            self._owes_reply = False
            line.send(_RESPOND)
