"""Query parameters. Unknown ones are refused, since a misspelt `backfill` would page someone."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from detector import Timezone
from detector.fits import KindName
from service.api.job_schemas import JobStatus
from service.feed import Filter
from service.files.series import FileOptions, ManyOptions
from service.stream_config import parse_label_filters


class NoQuery(BaseModel):
    """The base of them all."""

    model_config = ConfigDict(extra="forbid")


class WriteQuery(NoQuery):
    """For any write."""

    backfill: bool = Field(False, description="Store the changes, but make none an alert.")


class StreamWriteQuery(WriteQuery, FileOptions):
    """For a write to one stream."""

    scores: bool = Field(True, description="Return the rows that the write made final.")


class UpdateQuery(NoQuery):
    """For a change of settings."""

    dry_run: bool = Field(False, description="Change nothing, and show what would have been found.")


class Resume(NoQuery):
    """For anything that goes on from a cursor."""

    after: str | None = Field(None, description="A cursor from an earlier reply.")


class Paging(Resume):
    """For a page of changes."""

    limit: int = Field(1000, ge=1, le=10_000)


class _Labelled(NoQuery):
    label: list[str] = Field([], description="`name=value`. If repeated, all must match.")


class StreamsQuery(Resume, _Labelled):
    """For a page of streams."""

    prefix: str = ""
    search: str = Field("", max_length=1024, description="Words that the name must all have.")
    recent: int = Field(0, ge=0, le=128, description="Add this many of each one's last values.")
    limit: int = Field(100, ge=1, le=10_000)


class SnapshotsQuery(Resume):
    """For a page of snapshots."""

    stream: str | None = None
    limit: int = Field(100, ge=1, le=10_000)


class JobsQuery(Resume):
    """For a page of jobs."""

    kind: KindName | None = None
    status: JobStatus | None = None
    limit: int = Field(100, ge=1, le=10_000)


class FeedQuery(Resume, _Labelled):
    """For the feed of all changes."""

    stream: list[str] = Field([], description="A stream's name. If repeated, any may match.")
    alerts: bool = Field(False, description="Only changes that passed their alert rule.")

    def wanted(self) -> Filter:
        """The filter that these parameters ask for."""
        return Filter(frozenset(self.stream), parse_label_filters(self.label), self.alerts)


class FeedPaging(FeedQuery, Paging):
    """For a page of the feed."""

    recent: int | None = Field(None, ge=0, le=10**9, description="Start this many from the end.")


class HeatMapQuery(NoQuery):
    """For the run-length posterior over a range of rows."""

    from_index: int = Field(-20_000, gt=-(2**53), lt=2**53, description="Negative counts back.")
    to_index: int | None = Field(None, ge=0, lt=2**53, description="The last row, included.")
    columns: int = Field(400, ge=1, le=2000, description="At most this many rows are shown.")


class DetectQuery(NoQuery, ManyOptions):
    """For a file whose changes are wanted."""

    timezone: Timezone = "UTC"


class ScoresQuery(NoQuery):
    """For a stream's rows."""

    start: str | None = Field(None, description="Earliest timestamp: ISO 8601 or Unix seconds.")
    end: str | None = Field(None, description="Latest timestamp, included.")
    from_index: int = Field(
        0, gt=-(2**53), lt=2**53, description="First index. -100 means the last 100 rows."
    )
    limit: int = Field(20_000, ge=1, le=1_000_000)
    zscore_window: int | None = Field(None, ge=2, le=1_000_000, description="Adds `zscore`.")
    format: Literal["json", "csv"] | None = Field(None, description="Or use the Accept header.")
