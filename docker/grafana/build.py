"""Writes the dashboards with Grafana's foundation SDK: `make dashboards`."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

FOLDER = Path(__file__).with_name("dashboards")
SOURCE = model.DataSourceRef(type_val="prometheus", uid="${source}")


def of_streams(metric: str) -> str:
    return f'switchpoint_stream_{metric}{{stream=~"$stream"}}'


def query(expression: str, legend: str = "{{stream}}") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(SOURCE).expr(expression).legend_format(legend)


def panel(kind, title: str, span: int, *queries: prometheus.Dataquery, height: int = 8):
    built = kind.Panel().title(title).datasource(SOURCE).span(span).height(height)
    for letter, each in zip("ABCD", queries, strict=False):
        built.with_target(each.ref_id(letter))
    return built


def base(name: str) -> dashboard.Dashboard:
    source = dashboard.DatasourceVariable("source").label("Prometheus").type("prometheus")
    return (
        dashboard.Dashboard(f"Switchpoint {name}")
        .uid(f"switchpoint-{name}")
        .tags(["switchpoint"])
        .refresh("30s")
        .time("now-1h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(source)
    )


def streams() -> dashboard.Dashboard:
    onset = "max by (stream) (switchpoint_stream_last_change_timestamp_seconds) * 1000"
    # Every process shows the same streams, hence `max`. The counter keeps what a gauge would miss.
    changed = (
        f"max by (stream) (increase({of_streams('changes_total')}[$__rate_interval])) > bool 0"
    )
    latest = query(f"topk(20, {onset})").instant().format(PromQueryFormat.TABLE)
    chosen = "var-stream=${__data.fields.stream:percentencode}&${__url_time_range}"
    link = {"title": "Show this stream", "url": f"/d/switchpoint-streams?{chosen}"}
    names = {"excludeByName": {"Time": True}, "renameByName": {"Value": "changed"}}
    return (
        base("streams")
        .with_variable(
            dashboard.QueryVariable("stream")
            .label("Stream")
            .datasource(SOURCE)
            .query("label_values(switchpoint_stream_changes_total, stream)")
            .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
            .sort(model.VariableSort.ALPHABETICAL_ASC)
            .multi(True)
        )
        .with_panel(
            panel(table, "Changed most recently", 8, latest, height=22)
            .with_transformation(model.DataTransformerConfig(id_val="organize", options=names))
            .with_transformation(
                model.DataTransformerConfig(
                    id_val="sortBy", options={"sort": [{"field": "changed", "desc": True}]}
                )
            )
            .override_by_name("changed", [model.DynamicConfigValue("unit", "dateTimeFromNow")])
            .override_by_name("stream", [model.DynamicConfigValue("links", [link])])
        )
        .with_panel(
            placed(
                panel(timeseries, "Value", 16, query(f"max by (stream) ({of_streams('value')})")),
                0,
                9,
            )
        )
        .with_panel(
            placed(
                panel(
                    timeseries,
                    "Score, and changes declared",
                    16,
                    query(f"max by (stream) ({of_streams('score')})"),
                    query(changed, "{{stream}} changed"),
                )
                .description(
                    "A change shows at full height, even if its score fell between two scrapes."
                )
                .min(0)
                .max(1)
                .override_by_query(
                    "B", [model.DynamicConfigValue("custom.drawStyle", common.GraphDrawStyle.BARS)]
                ),
                9,
                7,
            )
        )
        .with_panel(
            placed(
                panel(
                    timeseries,
                    "Run length, in points",
                    16,
                    query(f"max by (stream) ({of_streams('expected_run_length')})"),
                ),
                16,
                6,
            )
        )
    )


def placed(built, top: int, height: int):
    return built.grid_pos(model.GridPos(h=height, w=16, x=8, y=top))


def health() -> dashboard.Dashboard:
    def rate(metric: str, by: str) -> prometheus.Dataquery:
        legend = " ".join(f"{{{{{label}}}}}" for label in by.split(", "))
        return query(f"sum by ({by}) (rate(switchpoint_{metric}[$__rate_interval]))", legend)

    def most(metric: str, by: str = "", how: str = "max") -> prometheus.Dataquery:
        return query(f"{how} by ({by}) (switchpoint_{metric})", f"{{{{{by}}}}}" if by else metric)

    buckets = (
        "sum by (le, route) (rate(switchpoint_request_duration_seconds_bucket[$__rate_interval]))"
    )
    green_at_one = (
        dashboard.ThresholdsConfig()
        .mode(model.ThresholdsMode.ABSOLUTE)
        .steps([model.Threshold(color="red"), model.Threshold(value=1, color="green")])
    )
    plain = dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("text")
    built = base("health").with_panel(
        panel(stat, "Redis answers", 4, most("store_up", how="min"), height=4).thresholds(
            green_at_one
        )
    )
    for title, figure in (
        ("Streams", most("streams")),
        ("Streams with no series", most("streams_over_cap")),
        ("Subscribers", most("subscribers", how="sum")),
        ("Open jobs", most("jobs_open")),
    ):
        built.with_panel(panel(stat, title, 5, figure, height=4).color_scheme(plain))
    for title, unit, queries in (
        ("Points", "cps", [rate("observations_total", "result")]),
        ("Samples skipped", "cps", [rate("samples_skipped_total", "reason")]),
        (
            "Changes and alerts",
            "cps",
            [rate(f"{name}_total", "").legend_format(name) for name in ("changes", "alerts")],
        ),
        ("Requests", "reqps", [rate("requests_total", "status")]),
        (
            "Latency, 99th percentile",
            "s",
            [query(f"histogram_quantile(0.99, {buckets})", "{{route}}")],
        ),
        ("Queries overdue", "s", [most("query_overdue_seconds", "query")]),
        ("Notifications", "cps", [rate("notifications_total", "destination, result")]),
        ("Destinations up", "none", [most("destination_up", "destination", "min")]),
        ("Destinations' backlog", "short", [most("destination_backlog", "destination")]),
    ):
        built.with_panel(panel(timeseries, title, 8, *queries).unit(unit).min(0))
    return built


def documents() -> dict[str, dict]:
    """Each dashboard's JSON, by its file's name."""
    found = {
        f"{make.__name__}.json": json.loads(JSONEncoder().encode(make().build()))
        for make in (streams, health)
    }
    for document in found.values():
        for number, each in enumerate(document["panels"], 1):
            each["id"] = number
    # The SDK has no fields for these options of Prometheus's own annotations.
    onsets = f"max by (stream) ({of_streams('last_change_timestamp_seconds')}) * 1000"
    annotation = (
        dashboard.AnnotationQuery()
        .name("Changes")
        .datasource(SOURCE)
        .enable(True)
        .icon_color("orange")
    )
    options = {
        "expr": onsets,
        "useValueForTime": True,
        "titleFormat": "{{stream}} changed",
        "step": "15s",
    }
    found["streams.json"]["annotations"] = {
        "list": [json.loads(JSONEncoder().encode(annotation.build())) | options]
    }
    return found


if __name__ == "__main__":
    for name, document in documents().items():
        (FOLDER / name).write_text(json.dumps(document, indent=2, sort_keys=True) + "\n")
