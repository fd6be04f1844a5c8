"""Other work at a usual size and at ten times that: part of `make bench`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calls import process_seconds
from benchmarks.fits import stepped
from benchmarks.fleet import Fleet
from benchmarks.load import RNG, as_json, serving
from benchmarks.timing import best_seconds, seconds
from detector.fits import fit
from tests.detector.fits.shop import sales
from tests.servers import COMMAND, START, Server

_RUNS = 3


def _of_a_stream(server: Server, points: int) -> dict[str, float]:
    """Seconds for each piece of work on a stream that retains this many points."""
    http, path = server.http, f"/v1/streams/long-{points}"
    server.create(f"long-{points}", retention=points)
    body = as_json(values=stepped(points, points // 500), timestamps=START + 60 * np.arange(points))
    http.post(f"{path}/observations?scores=false", content=body).raise_for_status()
    saved, lags = http.post(f"{path}/snapshots").json()["id"], iter(range(8, 100))
    work = {
        "Read all scores": lambda: http.get(f"{path}/scores?limit={points}"),
        "Read the last 100 scores": lambda: http.get(f"{path}/scores?from_index=-100"),
        "Take a snapshot": lambda: http.post(f"{path}/snapshots"),
        "Update the model": lambda: http.patch(path, json={"lag": next(lags)}),
        "Restore a snapshot": lambda: http.post(f"{path}/restore", json={"snapshot": saved}),
    }
    return {name: best_seconds(partial(_answered, call)) for name, call in work.items()}


def _answered(call) -> None:
    call().raise_for_status()


def _stream_rows():
    sizes = (20_000, 200_000)
    with tempfile.TemporaryDirectory() as folder:
        with Server("--data-dir", folder) as server:
            usual, large = (_of_a_stream(server, points) for points in sizes)
        for name in usual:
            yield name, "20,000 points", usual[name], large[name]
        with Server("--data-dir", folder) as server:
            server.write("other", [1.0] * 30)  # so that neither of these is the process's first
            firsts = [seconds(partial(server.write, f"long-{n}", [0.0])) for n in sizes]
        yield "A stream's first point after a restart", "20,000 points", *firsts


def _of_a_fleet(streams: int) -> dict[str, float]:
    with serving() as server:
        Fleet(server, streams).fill(30)

        def list_all() -> None:
            page = server.get("/v1/streams", limit=1000)
            while page["cursor"]:
                page = server.get("/v1/streams", limit=1000, after=page["cursor"])

        return {
            "List 100 streams": best_seconds(lambda: server.get("/v1/streams")),
            "List all streams": best_seconds(list_all),
            "Scrape `/metrics`": best_seconds(
                partial(_answered, lambda: server.http.get("/metrics"))
            ),
        }


def _fleet_rows():
    usual, large = _of_a_fleet(5000), _of_a_fleet(50_000)
    for name in usual:
        yield name, "5,000 streams", usual[name], large[name]


def _fit_input(kind: str, scale: int) -> tuple[pd.DataFrame, dict]:
    if kind == "decomposition":
        dates, values = sales(years=3 * scale)
        return pd.DataFrame({"x": dates.astype(str), "y": values}), {"x": "x", "y": "y"}
    if kind == "ordinal":
        x = RNG.normal(size=2000 * scale)
        return pd.DataFrame({"x": x, "y": np.digitize(RNG.logistic(x), [-1, 1])}), {"y": "y"}
    return pd.DataFrame({"y": stepped(10_000 * scale, 20 * scale)}), {"y": "y"}


def _of_a_fit(server: Server, kind: str, table: pd.DataFrame, options: dict) -> list[float]:
    """Seconds in Python, as a command, and as a job from its upload to its result."""
    columns = table.to_dict("list")
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "data.csv"), index=False)
        flags = [word for name, value in options.items() for word in (f"--{name}", value)]
        return [
            best_seconds(lambda: fit(kind, columns, **options), _RUNS),
            process_seconds(COMMAND, "fit", kind, path, *flags, runs=_RUNS),
            best_seconds(lambda: server.result(server.submit(kind, columns, **options)), _RUNS),
        ]


def _fit_rows():
    with serving() as server:
        for kind in ("changepoints", "ordinal", "decomposition", "tune"):
            inputs = [_fit_input(kind, scale) for scale in (1, 10)]
            timed = zip(*(_of_a_fit(server, kind, *own) for own in inputs), strict=True)
            for how, pair in zip(("in Python", "as a command", "as a job"), timed, strict=True):
                yield f"`{kind}` {how}", f"{len(inputs[0][0]):,} rows", *pair


def _send_row():
    with serving() as server, tempfile.TemporaryDirectory() as folder:
        path, taken = Path(folder, "data.csv"), []
        for points in (100_000, 1_000_000):
            table = {
                "timestamp": START + 60 * np.arange(points),
                "value": stepped(points, points // 500).round(4),
            }
            pd.DataFrame(table).to_csv(path, index=False)
            flags = ("--url", server.url, "--stream", f"sent-{points}")
            taken.append(process_seconds(COMMAND, "send", path, *flags, runs=1))
        yield "`switchpoint send`", "100,000 rows", *taken


def rows():
    """The work, its usual size, milliseconds at that and at ten times it, and their ratio."""
    for source in (_stream_rows, _fleet_rows, _send_row, _fit_rows):
        for work, size, usual, large in source():
            shown = (f"{own * 1e3:,.{int(own < 0.01)}f}" for own in (usual, large))
            yield work, size, *shown, f"{large / usual:.1f}"
