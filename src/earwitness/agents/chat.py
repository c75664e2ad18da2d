"""A model behind an OpenAI-compatible endpoint."""

from typing import Any

from earwitness.agents.stepping import Answer, CrashError, blamed
from earwitness.core.agent import AgentSettings, Moment
from earwitness.core.errors import InputError
from earwitness.importers.platforms.payload import dig
from earwitness.net.keys import bearer
from earwitness.net.web import Web


class Chat:
    def __init__(self, settings: AgentSettings) -> None:
        if ours := settings.options.keys() & {"messages", "tools", "model", "stream", "n"}:
            raise InputError(f"an agent's options cannot set {min(ours)}")
        self._settings, headers = settings, bearer(settings.api_key_env)
        self._web = Web(settings.base_url, headers, timeout_s=settings.timeout_s, redirects=0)

    def pinned(self) -> dict[str, Any]:
        return {
            "base_url": self._settings.base_url,
            "model": self._settings.model,
        } | self._settings.options

    def answer(self, moment: Moment) -> Answer:
        system = [{"role": "system", "content": moment.prompt}] * bool(moment.prompt)
        body = self._settings.options | {
            "model": self._settings.model,
            "messages": system + moment.messages,
        }
        body |= {"tools": moment.tools} if moment.tools else {}
        reply = blamed(lambda: self._web.json("/chat/completions", body=body, attempts=1))
        message = dig(next(iter(dig(reply, "choices", list) or ()), None), "message", dict)
        if message is None:
            raise CrashError(f"its answer holds no message: {self._web.masked(str(reply)):.100}")
        given, made = (dig(reply, f"usage.{name}_tokens", int) for name in ("prompt", "completion"))
        tokens = None if given is None or made is None else (given, made)
        return Answer({"content": None} | message, dig(reply, "model", str), tokens)
