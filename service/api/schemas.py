"""The shapes of replies, for the OpenAPI document. A test holds real replies to them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, RootModel

from service.stream_config import StreamConfig

_CHANGE: dict[str, Any] = {
    "id": "5f0c3a9be1d24c77-1",
    "stream": "checkout-latency",
    "labels": {"region": "eu"},
    "index": 1767,
    "timestamp": "2026-04-16T03:24:00Z",
    "interval": [1766, 1767],
    "detected_index": 1774,
    "detected_timestamp": "2026-04-16T03:59:00Z",
    "probability": 0.999,
    "kind": "level",
    "direction": "up",
    "size": 60.0,
    "relative_change": 0.5,
    "before": {"level": 120.0, "spread": 4.1},
    "after": {"level": 180.0, "spread": 5.0},
    "summary": "checkout-latency rose 50%, from 120 to 180, at 03:24 UTC on 16 April",
    "backfill": False,
    "alert": True,
}
_SCORES: dict[str, Any] = {
    "index": [1767],
    "timestamp": ["2026-04-16T03:24:00Z"],
    "value": [181.2],
    "score": [0.97],
    "outlier": [0.0],
    "updated_at": ["2026-04-16T03:59:00.012000Z"],
}


def _example(example: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [example]})


class Reply(BaseModel):
    """A reply that has no fields but those named."""

    model_config = ConfigDict(extra="forbid")


class Regime(Reply):
    """How a stream behaves between two changes."""

    level: float | None
    spread: float | None
    slope: float | None = None
    slope_unit: Literal["second", "point"] | None = None
    shares: dict[str, float] | None = None


class FoundChange(Reply):
    """A decision, made once, that a new regime began at `index`."""

    stream: str
    index: int
    timestamp: datetime
    interval: tuple[int, int] = Field(description="95% credible range of the index.")
    detected_index: int
    detected_timestamp: datetime
    probability: float
    kind: Literal["level", "spread", "trend", "mix"]
    direction: Literal["up", "down"] | None
    size: float = Field(description="Signed, in the stream's units.")
    relative_change: float | None = Field(description="The size as a share of the level before.")
    before: Regime
    after: Regime
    summary: str
    alert: bool


class Change(FoundChange):
    """A stored change."""

    model_config = _example(_CHANGE)

    id: str
    labels: dict[str, str]
    backfill: bool


class ChangeMessage(Change):
    """A change sent to a subscriber."""

    model_config = _example(_CHANGE | {"cursor": "42"})

    cursor: str


class Changes(Reply):
    """A page of changes, oldest first. Pass `cursor` as `after` to go on."""

    changes: list[Change]
    cursor: str


class Scores(Reply):
    """Rows as columns. A missing or pending point has a null score."""

    model_config = _example(_SCORES)

    index: list[int]
    timestamp: list[datetime]
    value: list[float | str | None]
    score: list[float | None]
    outlier: list[float | None]
    updated_at: list[datetime | None] = Field(description="When a row became final.")
    zscore: list[float | None] | None = Field(None, description="Given `zscore_window`.")


class ScoresMessage(Scores):
    """Rows that have become final, sent to a subscriber."""

    model_config = _example(_SCORES | {"cursor": "5f0c3a9be1d24c77-1768"})

    cursor: str


class ManyWritten(Reply):
    """The answer to a write."""

    model_config = _example({"accepted": 2, "duplicates": 0, "changes": []})

    accepted: int
    duplicates: int
    changes: list[Change]
    replayed: bool = Field(False, description="This was a retry, and the answer is the first one.")


class Written(ManyWritten):
    """The answer to a write to one stream, with the rows that it made final."""

    model_config = _example(
        {"accepted": 1, "duplicates": 0, "scores": _SCORES, "changes": [_CHANGE]}
    )

    scores: Scores | None = None


class WrittenMessage(ManyWritten):
    """The answer to a message. A refusal is a `Problem` with the same `id`."""

    model_config = _example({"id": "a-1", "accepted": 2, "duplicates": 0, "changes": []})

    id: str | int | None


class Rejection(Reply):
    """A stream that refused its part of a write."""

    stream: str
    row: int
    reason: str


class Problem(BaseModel):
    """RFC 9457 problem details."""

    model_config = _example(
        {
            "type": "about:blank",
            "title": "Unprocessable Entity",
            "status": 422,
            "detail": "row 3: value inf is not a finite number",
            "row": 3,
        }
    )

    type: str
    title: str
    status: int
    detail: str
    row: int | None = None
    rejected: list[Rejection] | None = None


class StreamOutline(Reply):
    """A stream, as it is listed."""

    name: str
    count: int
    status: Literal["warming_up", "running"]
    by_index: bool = Field(description="Its first points had no timestamps.")
    config: StreamConfig
    version: int = Field(description="Of the settings, from 1.")
    warmup_left: int
    pending: int = Field(description="Rows that are not final yet.")
    change_count: int
    created_at: datetime
    last_timestamp: datetime | None
    last_change_at: datetime | None


class CurrentRegime(Regime):
    """The likeliest regime now."""

    expected_run_length: float


class Forecast(Reply):
    """The next point: its mean and central 95% interval, or each category's probability."""

    mean: float | None = None
    interval: tuple[float, float] | None = None
    shares: dict[str, float] | None = None


class Stream(StreamOutline):
    """A stream. During the warm-up it has no regime and no forecast."""

    regime: CurrentRegime | None
    forecast: Forecast | None


class Restored(Stream):
    """A restored stream."""

    replaced: str | None = Field(description="The snapshot of what was there before, if anything.")


class Patch(RootModel[dict[str, Any]]):
    """Any fields of `StreamConfig`, as a JSON merge patch: null restores a default.

    `job` stands for the settings that a `tune` or `decomposition` job found.
    """

    model_config = _example({"lag": 20, "alert": {"muted": True}, "labels": {"canary": None}})


class Preview(Reply):
    """The changes that other settings would have found in the retained history."""

    config: StreamConfig
    changes: list[FoundChange]


class Restore(Reply):
    """Which snapshot to restore."""

    snapshot: str = Field(examples=["018f3a9be1d25f0c4c77a1b2"], max_length=100)


class Snapshot(Reply):
    """An immutable copy of a stream."""

    id: str
    stream: str
    count: int
    created_at: datetime
    bytes: int


class Snapshots(Reply):
    """A page of snapshots, oldest first. `cursor` is null on the last."""

    snapshots: list[Snapshot]
    cursor: str | None


class ListedStream(StreamOutline):
    """A stream in a list."""

    recent: list[float | None] | None = Field(None, description="Given `recent`.")


class Streams(Reply):
    """A page of streams in name order. `cursor` is null on the last."""

    streams: list[ListedStream]
    cursor: str | None
    total: int = Field(description="Of all streams, whatever the filters.")


class RunLength(Reply):
    """The run-length posterior. An entry pools the lengths from `shortest` to `longest`."""

    run_length: list[int]
    shortest: list[int]
    longest: list[int]
    probability: list[float]


class HeatMap(Reply):
    """`probability` has a row for each bin, from its `run_length` up, and a column a point."""

    index: list[int]
    timestamp: list[datetime]
    run_length: list[int]
    probability: list[list[float]]


class Detected(Reply):
    """A file's changes, and a report on them."""

    changes: list[dict[str, Any]]
    points: int
    series: list[dict[str, Any]]
    report: dict[str, Any] = Field(description="The tables and figures that the web page shows.")
