"""HTTP with limits: on time, on size, on rate, and on where a key or a request may go."""

import io
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import IO, Any, Self
from urllib.request import getproxies

import httpx2
from pydantic_core import from_json

from earwitness.core.errors import InputError, ProviderError
from earwitness.net.addresses import host_of, public_address
from earwitness.net.retry import MAX_WAIT_S, PassingError, is_passing, with_retries

MAX_JSON_BYTES = 256 * 2**20
MAX_FILE_BYTES = 2 * 2**30
_TURNED_AWAY = {429, 502, 503, 529}
_ATTEMPTS, _REDIRECTS = 7, 5
_TIMEOUT_S, _WHOLE_S = 60, 1800

tls = cache(httpx2.create_ssl_context)
"""Reading the certificates takes longer than most requests."""


class GarbledError(ProviderError):
    """An answer came, and is not JSON."""


class RefusedError(ProviderError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Form(dict[str, str]):
    """A body that is sent as a form."""


class Parts(dict[str, tuple[str, bytes]]):
    """A body that is sent as files, each with a name."""


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


class Web:
    """`headers` go to `base_url` alone. That is the user's own choice, and so may be private."""

    def __init__(
        self,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        allow_private: bool = False,
        timeout_s: float = _TIMEOUT_S,
        redirects: int = _REDIRECTS,
        attempts: int | None = None,
    ) -> None:
        if base_url is not None and not host_of(base_url):
            raise InputError("the address must be like https://host, with no key in it")
        self._base = httpx2.URL(base_url or "")
        self._headers, self._allow_private = dict(headers or {}), allow_private
        if not all(each.isascii() and each.isprintable() for each in self._headers.values()):
            raise InputError("the key has a character that no key has; set its variable again")
        self._client = httpx2.Client(
            verify=tls(),
            timeout=timeout_s,
            headers={"User-Agent": "earwitness"},
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64),
        )
        self._resume_at, self._redirects = 0.0, redirects
        self._attempts = attempts or (_ATTEMPTS if self._base.host else 3)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def json(
        self,
        path: str,
        params: Mapping[str, Any] | None = None,
        body: object = None,
        *,
        attempts: int = _ATTEMPTS,
    ) -> Any:
        """A POST if it has a body, which is JSON or else the bytes of a WAV file."""
        url, file = self._url(path), io.BytesIO()
        url = (
            url.copy_merge_params({k: v for k, v in params.items() if v is not None})
            if params
            else url
        )
        with_retries(lambda: self._fetch(url, body, file, MAX_JSON_BYTES), attempts)
        try:
            return from_json(file.getvalue(), allow_inf_nan=False)
        except ValueError:
            raise GarbledError(f"{_shown(url)} did not answer with JSON") from None

    def post(self, address: str, body: object) -> None:
        """JSON, once. What it answers is of no interest."""
        self._fetch(self._url(address), body, io.BytesIO(), 2**20)

    def form(self, address: str, fields: Mapping[str, str], most_bytes: int) -> bytes:
        """One POST, which is not tried again."""
        self._fetch(self._url(address), _Form(fields), file := io.BytesIO(), most_bytes)
        return file.getvalue()

    def download(self, address: str, target: Path) -> None:
        with target.open("wb") as file:
            with_retries(
                lambda: self._fetch(self._url(address), None, file, MAX_FILE_BYTES),
                self._attempts,
            )

    def masked(self, said: str) -> str:
        """A server's words without our key, which some quote back."""
        for secret in self._headers.values():
            said = said.replace(secret.split()[-1], "[key]")
        return said

    def _url(self, address: str) -> httpx2.URL:
        try:
            return httpx2.URL(
                address
                if "://" in address
                else str(self._base).rstrip("/" * bool(address)) + address
            )
        except httpx2.InvalidURL, ValueError:
            raise ProviderError("its address is malformed") from None

    def _fetch(self, url: httpx2.URL, body: object, into: IO[bytes], most_bytes: int) -> None:
        time.sleep(max(0, self._resume_at - time.monotonic()))
        into.seek(0)
        into.truncate()
        try:
            for _ in range(self._redirects + 1):
                response = self._client.send(self._request(url, body), stream=True)
                try:
                    if not response.has_redirect_location:
                        return self._receive(url, response, into, most_bytes)
                    url = url.join(response.headers["location"])
                    body = body if response.status_code in {307, 308} else None
                finally:
                    response.close()
        except (httpx2.TransportError, httpx2.DecodingError) as error:
            unreached = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
            what = (
                "gave no answer"
                if (arrived := not isinstance(error, unreached))
                else "could not be reached"
            )
            raise PassingError(
                f"{_shown(url)} {what}: {type(error).__name__}", arrived=arrived
            ) from None
        except httpx2.InvalidURL:
            raise ProviderError(f"{_shown(url)} redirects to a malformed address") from None
        raise ProviderError(
            f"{_shown(url)} redirects over {self._redirects} times; give the address that it "
            "leads to"
        )

    def _request(self, url: httpx2.URL, body: object) -> httpx2.Request:
        if url.scheme not in {"http", "https"} or not url.host:
            raise ProviderError("only http and https addresses are fetched")
        is_home = _origin(url) == _origin(self._base)
        headers, extensions = dict(self._headers if is_home else {}), {}
        if not (is_home or self._allow_private or url.host == self._base.host):
            address = public_address(url.host)
            if not getproxies().keys() & {url.scheme, "all"}:  # a proxy looks the name up itself
                headers["Host"], extensions["sni_hostname"] = url.netloc.decode(), url.host
                headers["Connection"] = "close"  # another name may have this address
                url = url.copy_with(host=address)
        method = "GET" if body is None else "POST"
        kinds: dict[type, str] = {bytes: "content", _Form: "data", Parts: "files"}
        sent: dict[str, Any] = {kinds.get(type(body), "json"): body}
        headers |= {"Content-Type": "audio/wav"} if "content" in sent else {}
        request = self._client.build_request(
            method, url, headers=headers, extensions=extensions, **sent
        )
        request.headers.pop("cookie", None)
        return request

    def _receive(
        self, url: httpx2.URL, response: httpx2.Response, into: IO[bytes], most_bytes: int
    ) -> None:
        if not response.is_success:
            said = self.masked(next(response.iter_bytes(), b"")[:2000].decode(errors="replace"))
            message = (
                f"{_shown(url)} answered {response.status_code}: {' '.join(said.split())[:200]}"
            )
            if not is_passing(response.status_code):
                raise RefusedError(message, response.status_code)
            error = PassingError(
                message,
                response.headers.get("retry-after"),
                arrived=response.status_code not in _TURNED_AWAY,
            )
            if response.status_code == 429:  # every thread waits, and not just this one
                self._resume_at = time.monotonic() + min(
                    MAX_WAIT_S, 0.5 if error.wait_s is None else error.wait_s
                )
            raise error
        deadline = time.monotonic() + _WHOLE_S
        for chunk in response.iter_bytes():
            into.write(chunk)
            if into.tell() > most_bytes or time.monotonic() > deadline:
                raise ProviderError(
                    f"{_shown(url)} sent over {most_bytes / 2**20:.4g} MB, or took over 30 minutes"
                )


def _shown(url: httpx2.URL) -> str:
    """Its query may be a signature."""
    return f"{url.netloc.decode()}{url.path}"[:200]
