import math
import time
from urllib.parse import quote

import cramjam
import numpy as np
import pytest
import redis
from hypothesis import given, settings
from hypothesis import strategies as st

from service.config import Config
from service.errors import ServiceError
from service.prometheus import wire
from service.prometheus.remote_write import Batch
from tests import remote_write as rw
from tests.remote_write import field, send, version_1, version_2
from tests.servers import START, Server, minutes, step
from tests.service.api.test_operations import samples

WRITTEN = "X-Prometheus-Remote-Write-Samples-Written"


@pytest.fixture
def metric(name):
    return name.replace("-", "_")


def series(metric, values, first=0, **labels):
    return {"__name__": metric} | labels, minutes(len(values), first), values


def values_of(server, stream):
    return server.scores(quote(stream, safe=""))["value"]


@pytest.mark.parametrize(
    ("encode", "kind"), [(version_1, "application/x-protobuf"), (version_2, rw.V2)]
)
def test_a_series_becomes_a_stream_and_a_retry_is_harmless(server, metric, encode, kind):
    body = encode(series(metric, step(0, (10, 20)), job="api", path='/a"b', empty=""))
    for _ in range(2):
        reply = send(server, body, kind)
        assert (reply.status_code, reply.headers[WRITTEN]) == (204, "200")
    [stream] = server.get("/v1/streams", label=f"__name__={metric}")["streams"]
    assert (stream["name"], stream["count"]) == (metric + r'{job="api",path="/a\"b"}', 200)
    [change] = server.get("/v1/changes", stream=stream["name"])["changes"]
    assert (change["index"], change["alert"], change["labels"]["job"]) == (100, True, "api")


def test_a_counter_is_a_rate_through_resets_gaps_and_processes(server, other_server, metric):
    totals = [0, 60, 180, 30, rw.STALE, 270, 330]
    for first, (each, total) in enumerate(zip([server, other_server] * 4, totals, strict=False)):
        for _ in range(2):
            assert (
                send(each, version_1(series(f"{metric}_total", [total], first))).status_code == 204
            )
    assert values_of(server, f"{metric}_total") == [None, 1, 2, 0.5, None, 2, 1]


def test_a_reset_raises_nothing_and_a_new_rate_does(server, metric):
    gains = np.random.default_rng(0).poisson(np.repeat([600, 1200], [200, 60]))
    totals = np.append(gains[:90].cumsum(), gains[90:].cumsum() - gains[90] + 7)
    send(server, version_1(series(f"{metric}_count", totals.tolist())))
    [change] = server.changes(f"{metric}_count")
    assert change["index"] == 200
    assert "as a rate a second, rose" in change["summary"]


def test_metadata_overrules_a_name(server, metric):
    send(server, version_2(series(f"{metric}_a", [0, 60]), kind=rw.COUNTER), rw.V2)
    send(server, version_2(series(f"{metric}_b_count", [0, 60]), kind=rw.GAUGE), rw.V2)
    assert values_of(server, f"{metric}_a") == [None, 1]
    assert values_of(server, f"{metric}_b_count") == [0, 60]

    gauge, counter, twin = f"{metric}_c_total", f"{metric}_d", f"{metric}_e"
    names, levels = (gauge, counter, twin, f"{twin}_total"), step(0, (1000, 1000), 40)
    send(server, version_1(*(series(name, levels[:40]) for name in names)))
    kinds = [(gauge, rw.GAUGE), (counter, rw.COUNTER), (twin, rw.COUNTER)]
    assert send(server, version_1(metadata=kinds)).status_code == 204
    send(server, version_1(*(series(name, levels[40:], 40) for name in names)))
    assert values_of(server, gauge)[40:] == values_of(server, twin)[40:] == levels[40:]
    assert values_of(server, counter)[40] is None
    assert server.get(f"/v1/streams/{gauge}")["regime"]["level"] == pytest.approx(1000, abs=1)


def test_bad_samples_are_counted_and_cost_the_others_nothing(server, metric):
    send(server, version_1(series(metric, [1, 2, 3])))
    before, labels = samples(server), {"__name__": metric}
    odd = (labels, [START + 30, START + 60, START + 180, START + 240], [9, 2, math.inf, 4])
    assert send(server, version_1(odd)).status_code == 204
    reply = send(server, version_2(odd, (labels, [time.time() + 9000], [5])), rw.V2)
    assert (reply.status_code, reply.headers[WRITTEN]) == (400, "2")
    assert "1 late" in reply.json()["detail"]
    assert values_of(server, metric) == [1, 2, 3, 4]
    for reason, count in {"late": 2, "infinite": 2, "out_of_range": 1}.items():
        key = ("switchpoint_samples_skipped_total", reason)
        assert samples(server)[key] - before.get(key, 0) == count


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        (lambda s: version_1(s, extra=field(4, b"")), "application/x-protobuf", "1 histogram"),
        (lambda s: version_2(s, extra=field(3, b"") + field(4, b"")), rw.V2, "1 exemplar"),
        (
            lambda s: version_1(s, ({"job": "x"}, [START], [1])),
            "application/x-protobuf",
            "bad_labels",
        ),
        (
            lambda s: version_2(s) + field(5, field(1, b"\x63\x64") + field(2, b"")),
            rw.V2,
            "bad_labels",
        ),
    ],
)
def test_what_cannot_be_used_is_reported(server, metric, body, kind, words):
    reply = send(server, body(series(metric, [7])), kind)
    assert (reply.status_code, reply.headers[WRITTEN]) == (400, "1")
    assert reply.headers["X-Prometheus-Remote-Write-Histograms-Written"] == "0"
    assert words in reply.json()["detail"]
    assert values_of(server, metric) == [7]


def test_our_own_series_are_dropped(server):
    assert send(server, version_1(series("switchpoint_streams", [1]))).status_code == 204
    assert server.get("/v1/streams", prefix="switchpoint_")["streams"] == []


def test_a_long_or_unprintable_series_gets_a_name_of_its_own(server, metric):
    texts = ["x" * 1020 + "1", "x" * 1020 + "2", "line\nbreak\u2028"]
    assert (
        send(server, version_1(*(series(metric, [1], a=text) for text in texts))).status_code == 204
    )
    streams = server.get("/v1/streams", label=f"__name__={metric}")["streams"]
    assert {stream["config"]["labels"]["a"] for stream in streams} == set(texts)


def test_other_types_and_broken_or_huge_bodies_are_refused(server):
    assert send(server, b"", "application/json").status_code == 415
    assert send(server, b"", "application/x-protobuf;proto=other").status_code == 415
    assert send(server, b"", **{"Content-Encoding": "gzip"}).status_code == 415
    assert send(server, b"\xff").status_code == 400
    assert send(server, bytes(17 << 20)).status_code == 413


def test_a_restless_or_slight_series_is_quiet_by_default(server, metric):
    levels = np.repeat([100, 200, 100, 190, 105, 800], 150).tolist()
    slight = np.repeat([100, 104], 150).tolist()
    names = {metric: levels, f"{metric}_slight": slight, f"{metric}_created": levels}
    names[f"{metric}_stairs"] = np.repeat([100, 200, 300, 400, 500], 120).tolist()
    for half in (slice(500), slice(500, None)):
        send(server, version_1(*(series(n, v[half], half.start or 0) for n, v in names.items())))
    found = [[change["alert"] for change in server.changes(name)] for name in names]
    assert found == [
        [True, True, False, False, True],
        [False],
        [False] * 5,
        [True, True, False, False],
    ]


def test_templates_and_settings_apply_and_overload_is_a_503(own_redis):
    templates = '[{"labels": {"job": "a"}, "settings": {"lag": 2, "alert": {"direction": "up"}}}]'
    with Server(
        redis_url=own_redis, templates=templates, counters='["node_vm*"]', max_streams=1
    ) as server:
        reply = send(server, version_1(series("node_vmstat", [0, 60], job="a"), series("b", [1])))
        assert (reply.status_code, "max_streams" in reply.text) == (400, True)
        [stream] = server.get("/v1/streams")["streams"]
        config, alert = stream["config"], stream["config"]["alert"]
        assert (config["lag"], alert["direction"], alert["min_relative_change"]) == (2, "up", 0.15)
        assert values_of(server, stream["name"]) == [None, 1]
        with redis.Redis.from_url(own_redis) as client:
            client.config_set("maxmemory", 1)
            assert (
                send(server, version_1(series("node_vmstat", [120], 2, job="a"))).status_code == 503
            )
            client.config_set("maxmemory", 0)


CONFIG = Config()
GOOD = [
    (version_1(series("a_total", [1, 2], b="c"), metadata=[("a", 1)]), wire.V1),
    (version_2(series("a", [1, 2], b="c"), kind=1), wire.V2),
]


@settings(max_examples=3000)
@given(
    st.sampled_from(GOOD),
    st.lists(st.tuples(st.integers(0, 200), st.binary(max_size=4)), max_size=4),
    st.booleans(),
)
def test_an_altered_body_is_read_or_refused(sample, edits, packed_first):
    body, proto = sample
    body = bytearray(cramjam.snappy.compress_raw(body) if packed_first else body)
    for at, new in edits:
        body[at % len(body) : at % len(body) + 1] = new or b"\0"
    try:
        batch = Batch(
            bytes(body if packed_first else cramjam.snappy.compress_raw(body)), proto, CONFIG
        )
    except ServiceError as error:
        status = error.status
    else:
        status = 204
        assert all(name.isprintable() and 0 < len(name) <= 1024 for name in batch.series)
    assert status in (204, 400, 413)
