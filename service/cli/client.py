"""A running service, as the commands that talk to one see it."""

import re
import time
import uuid
from typing import Any

import httpx
import orjson

from service.cli import terminal
from service.errors import InvalidError, UnavailableError

_LONGEST_PAUSE = 5.0


class Client:
    """Every request is tried again through a break, so a write needs its key or its times."""

    def __init__(self, url: str, key: str | None, patience: float) -> None:
        self.url, self._patience, self._reached = url.rstrip("/"), patience, False
        if not self.url.startswith(("http://", "https://")):
            self.url = f"http://{self.url}"
        self.shown = re.sub(r"//[^/]*@", "//", self.url)  # without any password
        if key and not (key.isascii() and key.isprintable()):
            raise InvalidError("the API key must be printable ASCII")
        self.headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        try:
            self._http = httpx.Client(base_url=self.url, headers=self.headers, timeout=120)
        except httpx.InvalidURL as error:
            raise InvalidError(f"--url: {error}") from None

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        allow: int = 0,
        keyed: bool = True,
        **query: Any,
    ) -> Any:
        """The JSON of a reply that is a success, or has the allowed status."""
        content = None if body is None else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        headers, pause, started = (
            {"Idempotency-Key": uuid.uuid4().hex} if keyed else {},
            0.1,
            time.monotonic(),
        )
        while True:
            try:
                reply = self._http.request(
                    method, path, content=content, params=query, headers=headers
                )
                self._reached, trouble = True, _detail(reply)
                if reply.status_code not in (502, 503, 504):
                    break
            except httpx.TransportError as error:
                trouble = str(error) or type(error).__name__
                if not self._reached:
                    advice = "start `switchpoint serve`, or give --url"
                    raise UnavailableError(
                        f"cannot reach {self.shown} ({trouble}): {advice}"
                    ) from None
            if time.monotonic() - started > self._patience:
                raise UnavailableError(f"gave up on {self.shown}: {trouble}")
            if pause == 0.1:
                terminal.say(f"{trouble}; trying again")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        if reply.status_code == 401:
            raise InvalidError(f"{self.shown} needs its API key: set SWITCHPOINT_API_KEY")
        if "json" not in reply.headers.get("content-type", ""):
            raise InvalidError(f"{self.shown} is not a Switchpoint service: check --url")
        if not reply.is_success and reply.status_code != allow:
            raise InvalidError(trouble)
        return orjson.loads(reply.content)


def _detail(reply: httpx.Response) -> str:
    if reply.headers.get("content-type") == "application/problem+json":
        return str(orjson.loads(reply.content)["detail"])
    return f"status {reply.status_code}"
