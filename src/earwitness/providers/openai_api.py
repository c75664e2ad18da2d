"""A connection to an OpenAI-compatible endpoint, with its failures in our own terms."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from earwitness.core.errors import InputError, ProviderError
from earwitness.net.addresses import host_of
from earwitness.net.retry import TIMEOUT_S, PassingError, asked_wait, is_passing, with_retries

if TYPE_CHECKING:
    from openai import OpenAI

_FOR_GOOD = {401, 402, 403, 404, 410}


class Connection:
    """`setting` is what error messages call it."""

    def __init__(
        self,
        setting: str,
        base_url: str,
        model: str,
        api_key_env: str | None,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        if not (host := host_of(base_url)):
            raise InputError(
                f"{setting}.base_url must be like https://host/v1, with any key in api_key_env"
            )
        self._setting, self._base_url, self._timeout_s = setting, base_url, timeout_s
        self._api_key_env = api_key_env
        self.name = f"{model} at {host}"
        self.takes_temperature = True
        self.down: str | None = None
        """Why it is no use asking again. The rest of a batch is then not made to wait."""

    @cached_property
    def key(self) -> str:
        key = os.environ.get(self._api_key_env, "").strip() if self._api_key_env else "unused"
        if not key:
            raise InputError(
                f"{self._setting}.api_key_env must name an environment variable that is set"
            )
        return key

    @cached_property
    def _client(self) -> OpenAI:
        import openai

        from earwitness.net.web import tls

        # Only the key that the user names is sent. Left alone, the SDK sends OpenAI's to any host.
        return openai.OpenAI(
            base_url=self._base_url,
            api_key=self.key,
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            max_retries=0,
            timeout=self._timeout_s,
            http_client=openai.DefaultHttpxClient(follow_redirects=False, verify=tls()),
        )

    def request(self, send: Callable[[OpenAI], Any]) -> Any:
        if self.down:
            raise ProviderError(self.down)
        try:
            return with_retries(lambda: self._once(send))
        except PassingError as error:
            self.down = str(error)
            raise

    def _once(self, send: Callable[[OpenAI], Any]) -> Any:
        import openai

        try:
            return send(self._client)
        except openai.APIConnectionError as error:
            raise PassingError(f"{self.name} could not be reached: {error.message}") from None
        except openai.APIStatusError as error:
            said = error.response.text.replace(self.key, "[key]")[:200]
            message = f"{self.name} answered {error.status_code}: {said}"
            if is_passing(error.status_code):
                raise PassingError(message, asked_wait(error.response.headers)) from None
            if error.status_code in _FOR_GOOD:
                self.down = message
            raise ProviderError(message) from None
        except ValueError:
            raise ProviderError(f"{self.name} did not answer with JSON") from None
