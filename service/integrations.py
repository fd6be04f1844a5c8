"""The other systems that the operator's settings name: queries to poll, and routes for alerts."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)
from standardwebhooks import Webhook

from service.stream_config import Labels, LeastSize

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_USUAL_HISTORY, _MOST_USUAL_STEPS = 15 * 86_400, 25_000  # two weekly cycles, unless that is a lot


def _seconds(duration: Any) -> Any:
    found = re.fullmatch(r"(\d+)([smhdw])", duration) if isinstance(duration, str) else None
    return int(found[1]) * _UNITS[found[2]] if found else duration


def _web_address(url: SecretStr) -> SecretStr:
    parts = urlsplit(text := url.get_secret_value())
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        or parts.port == 0
        or not text.isprintable()
    ):
        raise ValueError("give an address that starts with http:// or https://")
    return url


def _header_text(text: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", text.get_secret_value()):
        raise ValueError("a header's value is printable ASCII, with no space at either end")
    return text


Duration = Annotated[int, BeforeValidator(_seconds), Field(ge=0, le=10**9)]  # or such as "15m"
Url = Annotated[SecretStr, AfterValidator(_web_address)]  # it may hold a password or a token


class _Integration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    name: str = Field(pattern=r"^[\w:.-]{1,100}$")
    headers: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")],
        Annotated[SecretStr, AfterValidator(_header_text)],
    ] = {}

    @property
    def revealed_headers(self) -> dict[str, str]:
        """To send with each request."""
        return {name: value.get_secret_value() for name, value in self.headers.items()}


class Query(_Integration):
    """A PromQL query. Each series of its result is a stream."""

    url: Url
    query: str = Field(min_length=1)
    step: Duration = Field(60, ge=1)
    history: Duration | None = None
    delay: Duration = 15  # for scrapes that are under way to finish
    labels: Labels = {}

    @property
    def past(self) -> int:
        """Seconds of history to load."""
        usual = min(_USUAL_HISTORY, _MOST_USUAL_STEPS * self.step)
        return usual if self.history is None else self.history

    @property
    def endpoint(self) -> str:
        """Where to ask."""
        return self.url.get_secret_value().rstrip("/") + "/api/v1/query_range"


class Route(_Integration, LeastSize):
    """Which alerts go to one Alertmanager, with all its replicas, or to one webhook."""

    alertmanager: Annotated[
        list[Url], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = []
    hold: Duration = Field(900, ge=1)  # outlasts the default group_wait and group_interval together
    webhook: Url | None = None
    secret: SecretStr | None = None
    format: Literal["standard", "slack"] = "standard"
    labels: dict[str, str] = {}
    cooldown: Duration = 0

    @property
    def destinations(self) -> dict[str, str]:
        """Each address to post to, under a name that has no secret in it."""
        if self.webhook:
            return {self.name: self.webhook.get_secret_value()}
        urls = [url.get_secret_value().rstrip("/") for url in self.alertmanager]
        hosts = (urlsplit(url).netloc.rpartition("@")[2] + urlsplit(url).path for url in urls)
        return {
            f"{self.name}@{host}": f"{url}/api/v2/alerts"
            for host, url in zip(hosts, urls, strict=True)
        }

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if bool(self.alertmanager) == bool(self.webhook):
            raise ValueError("give either `alertmanager` or `webhook`")
        if self.webhook and self.format == "standard" and not self.secret:
            raise ValueError("secret: a webhook needs one, such as from `openssl rand -base64 32`")
        if self.secret:
            if not re.fullmatch(r"(whsec_)?[A-Za-z0-9+/]{32,}=*", self.secret.get_secret_value()):
                raise ValueError("secret: give 24 random bytes or more, in base64")
            Webhook(self.secret.get_secret_value())
        return self
