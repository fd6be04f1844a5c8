"""One webhook, or one replica of an Alertmanager: posting to it until it answers."""

import asyncio
import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import httpx

from service import metrics
from service.documents import Document
from service.integrations import Route
from service.notify import messages
from service.runtime import Service

log = logging.getLogger(__name__)

_TIMEOUT = 15.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_UNACCEPTABLE = (400, 413, 422)  # these fault the message, and all else faults the destination
_TRIES_IF_UNACCEPTABLE = 4
_RESEND_SECONDS = 60.0


class Destination(ABC):
    """`name` is how its progress is stored and shown, and has no secret in it."""

    at_once = 1  # alerts in one request

    def __init__(
        self, service: Service, client: httpx.AsyncClient, route: Route, name: str, url: str
    ) -> None:
        self.route, self.name = route, name
        self._client, self._url, self._store = client, url, service.deliveries
        self._public_url = service.config.address
        self._failing: bool | None = None
        for result in ("sent", "dropped", "missed"):  # or `increase` would miss the first of each
            self.count(result, 0)

    @abstractmethod
    async def send(self, changes: list[Document]) -> bool:
        """Return once they have been taken, or with False if they never will be."""

    async def keep_up(self) -> None:  # noqa: B027
        """Whatever else must go on while this process is the one that delivers."""

    def count(self, result: str, alerts: int = 1) -> None:
        """Add to its metric."""
        metrics.NOTIFICATIONS.labels(self.name, result).inc(alerts)

    async def _try(self, body: bytes, headers: dict[str, str]) -> tuple[int, float]:
        """The status, or 0 with none; and how long the destination asks to be left alone."""
        headers = {"content-type": "application/json"} | self.route.revealed_headers | headers
        try:
            async with (
                asyncio.timeout(_TIMEOUT),
                self._client.stream(
                    "POST", self._url, content=body, headers=headers, timeout=None
                ) as reply,
            ):
                status, asked = reply.status_code, reply.headers.get("retry-after", "")
                trouble = None if reply.is_success else f"status {status}"
        except (httpx.HTTPError, TimeoutError) as error:
            status, asked, trouble = 0, "", type(error).__name__  # its text may hold the address
        if self._failing != bool(trouble):
            if trouble:
                log.warning("alerts cannot be sent to %s (%s), and are waiting", self.name, trouble)
            await self._store.set_failing(self.name, bool(trouble))
            self._failing = bool(trouble)
        return status, min(float(asked), 3600) if asked.isdecimal() else 0.0

    async def _post(self, message: Callable[[], tuple[bytes, dict[str, str]]]) -> bool:
        """Try with back-off. The message is made afresh for each attempt."""
        pause, refusals = _FIRST_PAUSE, 0
        while True:
            status, asked = await self._try(*message())
            if 200 <= status < 300:
                return True
            self.count("retried")
            if (refusals := refusals + (status in _UNACCEPTABLE)) == _TRIES_IF_UNACCEPTABLE:
                log.warning(
                    "%s refused an alert with status %d, so it is dropped", self.name, status
                )
                return False
            await asyncio.sleep(max(asked, pause * random.uniform(0.7, 1)))
            pause = min(2 * pause, _LONGEST_PAUSE)


class WebhookDestination(Destination):
    """Each alert is a request, and they go in order."""

    async def send(self, changes: list[Document]) -> bool:
        [change] = changes
        body = messages.webhook_body(self.route, change, messages.link(self._public_url, change))
        return await self._post(lambda: (body, messages.signed(self.route, change["id"], body)))


class AlertmanagerDestination(Destination):
    """Alertmanager keeps alerts only in memory, so they are sent again for as long as they hold."""

    at_once = 200

    async def send(self, changes: list[Document]) -> bool:
        alerts: list[bytes] = []

        def message() -> tuple[bytes, dict[str, str]]:
            now, hold = time.time(), self.route.hold
            links = (messages.link(self._public_url, change) for change in changes)
            alerts[:] = [
                messages.alert(*pair, now, now + hold) for pair in zip(changes, links, strict=True)
            ]
            return _listed(alerts), {}

        if taken := await self._post(message):
            await self._store.hold(self.name, alerts, time.time() + self.route.hold)
        return taken

    async def keep_up(self) -> None:
        alerts = await self._store.held(self.name, time.time() + 1)
        for start in range(0, len(alerts), self.at_once):
            await self._try(_listed(alerts[start : start + self.at_once]), {})
        await asyncio.sleep(min(_RESEND_SECONDS, self.route.hold / 4))


def _listed(alerts: list[bytes]) -> bytes:
    return b"[" + b",".join(alerts) + b"]"


def of_route(service: Service, client: httpx.AsyncClient, route: Route) -> list[Destination]:
    """Each goes at its own pace, so a dead one holds up no other."""
    kind = WebhookDestination if route.webhook else AlertmanagerDestination
    return [kind(service, client, route, name, url) for name, url in route.destinations.items()]
