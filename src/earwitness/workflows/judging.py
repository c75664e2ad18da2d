"""The configured judges: their cache, their budget, and what happens when one misbehaves."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from earwitness.config.settings import JudgeModel, JudgeSettings
from earwitness.core.call import Call
from earwitness.core.digest import digest
from earwitness.core.errors import ProviderError
from earwitness.core.judging import Panel, Prompt
from earwitness.core.timeline import merge
from earwitness.providers import chat
from earwitness.providers.openai_api import Connection
from earwitness.scorers.conversation import conversation
from earwitness.store import Store
from earwitness.text.hiding import hidden

HEARD_MS = 180_000
_GIVE_UP_AFTER = 8
_CHARACTERS_A_TOKEN = 3


@dataclass
class Spent:
    requests: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """None if a model that was asked has no price."""


@dataclass
class _Judge:
    settings: JudgeModel
    connection: Connection
    tried: bool = False
    failures: int = 0
    undercount: float = 1.0
    """The most by which the server's count of a prompt has exceeded our guess, as a factor."""
    trial: threading.Lock = field(default_factory=threading.Lock)

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        prices = self.settings.input_price, self.settings.output_price
        if prices[0] is None or prices[1] is None:
            return None
        return (input_tokens * prices[0] + output_tokens * prices[1]) / 1e6


class _Unstored:
    """Replies about replayed turns, which are no stored calls. They last for one batch."""

    def __init__(self) -> None:
        self._kept: dict[str, str] = {}

    def get(self, key: str, _: list[str]) -> str | None:
        return self._kept.get(key)

    def put(self, key: str, _: list[str], body: str) -> None:
        self._kept[key] = body


class Judges:
    def __init__(self, settings: JudgeSettings, store: Callable[[], Store]) -> None:
        self.settings, self._store = settings, store
        self.all = [
            _Judge(m, Connection("judges", m.base_url, m.model, m.api_key_env, settings.timeout_s))
            for m in settings.models
        ]
        self._lock = threading.Condition()
        self._reserved, self._unstored = (0, 0.0), _Unstored()
        self.spent = Spent()
        self.hide: tuple[str, ...] = ()
        """Names that no judge is shown."""
        self.afresh = False
        """Whether to ask even what has been answered before."""
        self.on_spending: Callable[[int, float], None] = lambda tokens, cost: None
        self.has_run_out = False

    @property
    def is_down(self) -> bool:
        """Whether a judge could not be reached in this batch, or turned us away."""
        return any(each.connection.down and each.failures < _GIVE_UP_AFTER for each in self.all)

    def begin_batch(self) -> None:
        self.spent, self._unstored, self.has_run_out = Spent(), _Unstored(), False
        for judge in self.all:
            judge.connection.key  # noqa: B018  (a missing key should stop us before the slow part)
            judge.connection.down, judge.tried, judge.failures = None, False, 0

    def panel(self, *, hears: bool) -> Panel | None:
        members = [each for each in self.all if each.settings.hears == hears]
        return _Panel(self, members) if members else None

    def answer(self, judge: _Judge, calls: list[Call], prompt: Prompt) -> Any:
        if self.hide:
            prompt = replace(prompt, evidence=hidden(prompt.evidence, self.hide))
        sent = chat.messages(prompt, self._track(calls[0]) if prompt.hears else None)
        key = digest(judge.connection.name, judge.settings.temperature, prompt.schema, sent)
        ids = [call.id for call in calls if call.id]
        replies = self._store().replies if ids else self._unstored
        if not self.afresh and (kept := replies.get(key, ids)) is not None:
            with self._lock:
                self.spent.cached += 1
            return chat.parse(kept)
        if ids:
            self._store().copies.add(ids, f"the judge {judge.connection.name}")
        # The first request goes alone, so that a retired model or a bad key costs just the one.
        with judge.trial:
            text, judge.tried = None if judge.tried else self._checked(judge, prompt, sent), True
        text = text or self._checked(judge, prompt, sent)
        if not self.afresh:
            replies.put(key, ids, text)
        return chat.parse(text)

    def _checked(self, judge: _Judge, prompt: Prompt, sent: list[dict[str, Any]]) -> str:
        """A reply that cannot be used is sent back once, with what is wrong with it."""
        for _ in range(2):
            reply = self._metered(judge, prompt, sent)
            if problem := reply.problem:
                break
            try:
                prompt.check(chat.parse(reply.text))
            except ValueError as error:
                problem = str(error)
            else:
                judge.failures = 0
                return reply.text
            again = {"role": "user", "content": f"That cannot be used: {problem}. Answer again."}
            again["content"] = again["content"].replace("<", "\\u003c")
            sent = [*sent, {"role": "assistant", "content": reply.text}, again]
        message = f"the reply of {judge.connection.name} could not be used: {problem}"
        judge.failures += 1
        if judge.failures >= _GIVE_UP_AFTER:
            judge.connection.down = f"given up after {_GIVE_UP_AFTER} bad replies; {message}"
        raise ProviderError(message)

    def _metered(self, judge: _Judge, prompt: Prompt, sent: list[dict[str, Any]]) -> chat.Reply:
        """The most that a request could take is set aside first, so that none overshoots."""
        if judge.connection.down:
            raise ProviderError(judge.connection.down)
        limits, model = self.settings, judge.settings
        text = len(prompt.instructions) + HEARD_MS // 10 if prompt.hears else len(str(sent))
        guess = text // _CHARACTERS_A_TOKEN
        likely = math.ceil(guess * judge.undercount)
        most = likely + limits.reply_tokens, judge.cost(likely, limits.reply_tokens) or 0.0
        self._reserve(*most)
        options: dict[str, Any] = {
            "model": model.model,
            "max_completion_tokens": limits.reply_tokens,
        }
        options |= {} if model.temperature is None else {"temperature": model.temperature}
        try:
            reply = chat.complete(judge.connection, prompt, sent, **options)
            used = (
                reply.input_tokens or guess,
                reply.output_tokens or len(reply.text) // _CHARACTERS_A_TOKEN,
            )
            with self._lock:
                spent, cost = self.spent, judge.cost(*used)
                judge.undercount = max(judge.undercount, used[0] / guess)
                spent.input_tokens += used[0]
                spent.output_tokens += used[1]
                spent.cost = None if cost is None or spent.cost is None else spent.cost + cost
            self.on_spending(sum(used), cost or 0)
            return reply
        finally:
            self._reserve(-most[0], -most[1])

    def _reserve(self, tokens: int, cost: float) -> None:
        def short_of() -> str | None:
            spent, limits, (held, held_cost) = self.spent, self.settings, self._reserved
            if spent.input_tokens + spent.output_tokens + held + tokens > limits.max_tokens:
                return "max_tokens"
            over = limits.max_cost and (spent.cost or 0) + held_cost + cost > limits.max_cost
            return "max_cost" if over else None

        with self._lock:
            if tokens > 0:
                # Requests under way will use less than is set aside for them.
                self._lock.wait_for(lambda: not (short_of() and self._reserved[0]))
                self.has_run_out |= bool(limit := short_of())
                if limit and self.spent.input_tokens:
                    raise ProviderError(f"judges.{limit} is spent; `score` again goes on")
                if limit:
                    raise ProviderError(f"judges.{limit} cannot cover a prompt and reply_tokens")
                self.spent.requests += 1
            self._reserved = self._reserved[0] + tokens, self._reserved[1] + cost
            self._lock.notify_all()

    def _track(self, call: Call) -> bytes:
        from earwitness.audio.playback import agent_track

        assert call.recording and call.listening
        end_ms = conversation(call).handover_ms or call.listening.duration_ms
        speech = [each for each in call.listening.lanes["agent"].speech if each.start_ms <= end_ms]
        spans = merge((each.padded(150) for each in speech), 1000)
        begins = accumulate((each.duration_ms for each in spans), initial=0)
        spans = tuple(
            span for span, before in zip(spans, begins, strict=False) if before < HEARD_MS
        )
        paths = [self._store().blobs.path(file) for file in call.recording.files]
        return agent_track(paths, call.recording.layout, spans)


class _Panel(Panel):
    def __init__(self, judges: Judges, members: list[_Judge]) -> None:
        self._judges, self._members = judges, members
        self.names = tuple(each.settings.model for each in members)

    def __repr__(self) -> str:
        models = [(each.connection.name, each.settings.temperature) for each in self._members]
        return f"Panel({models}, {self._judges.settings.agent_model})"

    def ask(self, calls: list[Call], prompt: Prompt, *, first_only: bool = False) -> list[Any]:
        members = self._members[:1] if first_only else self._members
        if down := next(filter(None, (each.connection.down for each in members)), None):
            raise ProviderError(down)  # the others' replies would be paid for and not used
        return [self._judges.answer(each, calls, prompt) for each in members]

    def kin_of(self, call: Call) -> list[str]:
        stated = call.fields.get("model") or self._judges.settings.agent_model
        own = chat.family(stated) if isinstance(stated, str) else None
        return [name for name in self.names if chat.family(name) == own]
