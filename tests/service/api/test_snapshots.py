from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.detector.test_every_model import every_model, sample
from tests.servers import minutes, step


def take(server, name):
    return server.http.post(f"/v1/streams/{name}/snapshots").raise_for_status().json()["id"]


def restore(server, name, snapshot):
    response = server.http.post(f"/v1/streams/{name}/restore", json={"snapshot": snapshot})
    assert response.status_code == 200, response.text
    return response.json()


def outcome(server, name):
    rows = server.scores(name)
    del rows["updated_at"]
    return rows, [(c["index"], c["probability"], c["after"]) for c in server.changes(name)]


@every_model
@pytest.mark.parametrize("at", [0, 10, 152, 290])
def test_a_fork_in_another_process_goes_on_as_the_original_does(
    server, other_server, name, model, at
):
    (options, values), times, fork = sample(model), minutes(300), f"{name}-fork"
    values[5] = None
    server.create(name, retention=200, **options)
    server.write(name, values[:at], times[:at])
    file = server.http.get(f"/v1/snapshots/{take(server, name)}/file").content
    uploaded = other_server.http.post("/v1/snapshots", content=file).json()
    assert restore(other_server, fork, uploaded["id"])["replaced"] is None
    assert outcome(server, fork) == outcome(server, name)
    server.write(name, values[at:], times[at:])
    other_server.write(fork, values[at:], times[at:])
    assert outcome(server, fork) == outcome(server, name)
    [own], [forked] = server.changes(name), server.changes(fork)
    assert (own["id"] == forked["id"], forked["stream"], own["alert"]) == (False, fork, True)
    assert server.get(f"/v1/streams/{fork}")["config"]["alert"]["muted"]


def test_a_fork_shows_no_rows_that_it_never_had(server, name):
    server.create(name, retention=150)
    server.write(name, step(length=500))
    restore(server, f"{name}-fork", take(server, name))
    server.http.patch(f"/v1/streams/{name}-fork", json={"retention": 5000, "lag": 3})
    assert None not in server.scores(f"{name}-fork")["value"]


def test_restoring_in_place_keeps_what_it_replaces_and_reuses_no_id(server, name):
    server.create(name, labels={"of": name})
    server.write(name, step()[:102])
    early = take(server, name)
    [first] = server.write(name, step()[102:], key="k")["changes"]
    server.http.patch(f"/v1/streams/{name}", json={"labels": {"of": None, "later": name}})
    whole = outcome(server, name)

    restored = restore(server, name, early)
    assert (restored["count"], restored["config"]["alert"]["muted"]) == (102, False)
    assert server.get("/v1/streams", label=f"later={name}")["streams"] == []
    assert len(server.get("/v1/streams", label=f"of={name}")["streams"]) == 1
    [second] = server.write(name, step()[102:], key="k")["changes"]
    assert (second["index"], second["id"] == first["id"]) == (100, False)

    restore(server, name, restored["replaced"])
    assert (outcome(server, name), server.changes(name)) == (whole, [first])


def test_a_point_written_during_a_restore_is_in_one_stream_or_the_other(server, other_server, name):
    server.create(name)
    empty = take(server, name)
    server.write(name, [-1] * 15_000, scores=False)
    with ThreadPoolExecutor(1) as pool:
        restoring, sent = pool.submit(restore, server, name, empty), 0
        while not restoring.done():
            sent += other_server.write(name, [sent])["accepted"]
    restore(server, f"{name}-old", restoring.result()["replaced"])
    kept = server.scores(f"{name}-old")["value"][15_000:] + server.scores(name)["value"]
    assert kept == list(range(sent))
    assert len(server.get("/v1/snapshots", stream=name)["snapshots"]) == 2


def test_snapshots_are_listed_outlive_their_stream_and_are_deleted(server, name):
    server.write(name, [1])
    ids = [take(server, name) for _ in range(3)]
    server.http.delete(f"/v1/streams/{name}")
    page = server.get("/v1/snapshots", stream=name, limit=2)
    rest = server.get("/v1/snapshots", stream=name, after=page["cursor"])
    assert [snapshot["id"] for snapshot in page["snapshots"] + rest["snapshots"]] == ids
    assert restore(server, name, ids[0])["count"] == 1
    assert server.http.delete(f"/v1/snapshots/{ids[0]}").status_code == 204
    assert server.http.get(f"/v1/snapshots/{ids[0]}/file").status_code == 404
    assert (
        server.http.post(f"/v1/streams/{name}/restore", json={"snapshot": ids[0]}).status_code
        == 404
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: b"hello", "not a snapshot"),
        (lambda file: file[:-1], "checksum"),
        (lambda file: file[:4] + b"\x02\x00" + file[6:], "format 2"),
    ],
)
def test_a_bad_file_is_refused(server, name, damage, cause):
    server.write(name, step())
    file = server.http.get(f"/v1/snapshots/{take(server, name)}/file").content
    refused = server.http.post("/v1/snapshots", content=damage(file))
    assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)


@pytest.mark.parametrize("after", [0, 20])
def test_a_stream_with_a_long_gap_is_restored_and_updated(server, name, after):
    server.create(name, retention=100)
    for values in (step(), [None] * 4500, [5.0] * after):
        server.write(name, values)
    restore(server, f"{name}-fork", take(server, name))
    for own in (name, f"{name}-fork"):
        server.http.patch(f"/v1/streams/{own}", json={"lag": 3}).raise_for_status()
        server.write(own, step(sizes=[5], length=30))
    assert server.scores(name)["score"] == server.scores(f"{name}-fork")["score"]
    assert None not in server.scores(name)["score"][-30:-3]


def test_a_snapshot_taken_during_writes_is_whole(server, other_server, name):
    server.create(name, retention=300, lag=0)
    server.write(name, [1.0] * 1280)
    with ThreadPoolExecutor(1) as pool:
        taking = pool.submit(lambda: [take(server, name) for _ in range(40)])
        while not taking.done():
            other_server.write(name, [1.0] * 384, scores=False)
    for snapshot in taking.result():
        restore(server, f"{name}-{snapshot}", snapshot)
        assert len(server.scores(f"{name}-{snapshot}")["value"]) == 300
