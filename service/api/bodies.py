"""The bodies and messages that carry observations, and their way into parts."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from service.api.exchange import parse_json
from service.config import Config
from service.errors import TooLargeError
from service.files.series import FileOptions, read_observations
from service.ingest.columns import many_streams, one_stream
from service.ingest.parts import Options, Part
from service.stream_config import Labels

# Items are checked a column at a time, which is faster and names the row.
Values = list[Annotated[Any, WithJsonSchema({"type": ["number", "null", "string", "boolean"]})]]
Timestamps = list[Annotated[Any, WithJsonSchema({"type": ["number", "string"]})]]

_TIMES = ["2026-04-16T03:24:00Z", "2026-04-16T03:29:00Z"]
_MANY = {"streams": ["checkout-latency", "cpu"], "values": [121.5, 0.4], "timestamps": _TIMES}


class Observations(BaseModel):
    """Points for one stream."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"values": [121.5, None], "timestamps": [*_TIMES]}]},
    )

    values: Values = Field(description="Null is missing. Text is for categorical streams.")
    timestamps: Timestamps | None = Field(None, description="ISO 8601, or Unix seconds.")
    labels: Labels | None = Field(None, description="For any stream that this write creates.")


class ManyObservations(Observations):
    """Points for many streams, a row a point."""

    model_config = ConfigDict(json_schema_extra={"examples": [dict[str, Any](_MANY)]})

    streams: list[str] = Field(fail_fast=True)


class MessageId(BaseModel):
    """The part of a message that its answer needs, even if the rest is malformed."""

    id: str | int | None = Field(None, description="Echoed in the reply; makes a resend safe.")


class ObservationsMessage(ManyObservations, MessageId):
    """A write over a WebSocket."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"id": "a-1"} | dict[str, Any](_MANY)]}
    )


def check_size(body: bytes, config: Config, commas_a_row: int = 4) -> None:
    """Refuse a body that plainly has too many points, before it becomes millions of objects."""
    most = config.max_request_points
    if len(body) > most and body.count(b",") > commas_a_row * most + 1000:
        raise TooLargeError(f"a request may have {most:,} points at most")


def one_from_json(name: str, body: bytes, options: Options, config: Config) -> Part:
    """The part in a JSON body for one stream."""
    check_size(body, config, commas_a_row=2)
    columns = parse_json(Observations, body)
    return one_stream(name, columns.values, columns.timestamps, columns.labels, options, config)


def one_from_file(
    name: str, body: bytes, how: FileOptions, as_text: bool, options: Options, config: Config
) -> Part:
    """The part in a body that is a file."""
    series = read_observations(body, how, config.max_request_points, as_text)
    return Part(name, series.values, series.times, series.rows, options)


def many_from_json(body: bytes, options: Options, config: Config) -> list[Part]:
    """The parts in a JSON body for many streams."""
    check_size(body, config)
    table = parse_json(ManyObservations, body)
    return many_streams(
        table.streams, table.values, table.timestamps, table.labels, options, config
    )
