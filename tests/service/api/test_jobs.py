import json

import arviz
import numpy as np
import pytest

from detector.fits import fit
from service.documents import to_json
from tests.detector.fits.shop import sales
from tests.detector.fits.test_changepoints import COAL
from tests.servers import minutes, step

COAL_OPTIONS = {"family": "poisson", "count": 1, "priors": {"rate": 1}}


def test_a_job_gives_what_the_function_gives_every_time(server):
    ids = [server.submit("changepoints", {"y": step()}) for _ in range(10)]
    expected = json.loads(to_json(fit("changepoints", {"y": step()}).result))
    assert [server.result(each) for each in ids] == [expected] * 10
    job = server.job(ids[0])
    assert (job["progress"], job["attempts"], job["ok"], job["error"]) == (1, 1, True, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]


def test_a_file_may_be_a_form_or_the_body(server):
    fields = {"kind": "changepoints", "options": json.dumps(COAL_OPTIONS)}
    semicolons = COAL.read_text().replace(",", ";").encode("utf-16")
    replies = [
        server.http.post("/v1/jobs", data=fields, files={"file": ("coal.csv", COAL.read_bytes())}),
        server.http.post("/v1/jobs", params=fields, content=semicolons),
    ]
    for reply in replies:
        assert reply.headers["location"] == f"/v1/jobs/{reply.json()['id']}"
        assert server.result(reply.json()["id"])["changes"][0]["x"] == 1892


def test_arviz_opens_the_draws(server, tmp_path):
    job_id = server.submit("changepoints", {"y": [5, 6, 4, 7, 0, 1, 0, 1]}, **COAL_OPTIONS)
    expected = server.result(job_id)["parameters"]["rate[1]"]["mean"]
    (path := tmp_path / "draws.json").write_bytes(
        server.http.get(f"/v1/jobs/{job_id}/draws").content
    )
    old = arviz.__version__.startswith("0.")
    opened = arviz.from_json(path) if old else arviz.from_dict(json.loads(path.read_text()))
    assert float(arviz.summary(opened).loc["rate[1]", "mean"]) == pytest.approx(expected, abs=0.05)


def test_a_report_keeps_a_name_as_text_and_has_no_origin(server):
    name = "</script><img src=x onerror=alert(1)>"
    job_id = server.submit("changepoints", {name: step()})
    server.result(job_id)
    page = server.http.get(f"/v1/jobs/{job_id}/report")
    assert "<img src=x" not in page.text
    assert "&lt;img src=x" in page.text
    assert page.headers["content-security-policy"].startswith("sandbox")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"kind": "guess", "data": {"columns": {}}}, "kind"),
        ({"kind": "tune", "data": {}}, "either `columns` or `stream`"),
        (
            {"kind": "tune", "data": {"columns": {"y": [1]}}, "options": {"z": 1}},
            "z: unknown field",
        ),
        ({"kind": "changepoints", "data": {"columns": {"y": [1, "a"]}}}, "row 1: 'a'"),
        ({"kind": "changepoints", "data": {"columns": {"y": [[1], {}]}}}, "column 'y'"),
        ({"kind": "ordinal", "data": {"columns": {"y": ["a", "b"]}}}, "levels: give the order"),
    ],
)
def test_a_bad_job_is_refused_when_it_is_submitted(server, body, words):
    before = server.get("/v1/jobs", limit=1)["jobs"][:1]
    reply = server.http.post("/v1/jobs", json=body)
    assert (reply.status_code, words in reply.json()["detail"]) == (422, True), reply.text
    assert [job["id"] for job in server.get("/v1/jobs", limit=1)["jobs"]] == [
        j["id"] for j in before
    ]


def test_jobs_are_listed_newest_first_and_deleted(server):
    ids = [server.submit("ordinal", {"y": [0, 1, 1]}, draws=400) for _ in range(3)]
    server.result(ids[0])
    page = server.get("/v1/jobs", kind="ordinal", limit=2)
    later = server.get("/v1/jobs", kind="ordinal", after=page["cursor"], status="succeeded")
    assert [job["id"] for job in page["jobs"] + later["jobs"][:1]] == ids[::-1]
    assert [server.http.delete(f"/v1/jobs/{ids[0]}").status_code for _ in range(2)] == [204, 404]
    assert server.http.get(f"/v1/jobs/{ids[0]}/result").status_code == 404


def test_one_call_applies_a_tuning_to_the_stream_that_it_came_from(server, name):
    counts = np.random.default_rng(0).poisson(np.repeat([2, 9, 3, 14, 1, 6], 100)).tolist()
    server.create(name, timezone="Europe/Paris", labels={"team": "a"})
    server.write(name, counts, minutes(600))
    job_id = server.submit("tune", {"stream": name})
    result, path = server.result(job_id), f"/v1/streams/{name}"
    preview = server.http.patch(path, params={"dry_run": True}, json={"job": job_id}).json()
    assert [c["index"] for c in preview["changes"]] == [c["index"] for c in result["changes"]]
    config = server.http.patch(path, json={"job": job_id, "lag": 3}).json()["config"]
    assert (config["model"], config["lag"]) == ("poisson", 3)
    assert (config["timezone"], config["labels"]) == ("Europe/Paris", {"team": "a"})


def test_a_baseline_keeps_a_live_stream_quiet_and_lets_a_shift_through(server, other_server, name):
    dates, values = sales(7)
    values[-60:] *= 0.95
    days, values = dates.astype(str).tolist(), values.tolist()
    server.create(name, timezone="America/New_York")
    server.write(name, values[:-500], days[:-500], backfill=True)
    job_id = server.submit("decomposition", {"stream": name}, country="US")
    server.result(job_id)
    server.http.patch(f"/v1/streams/{name}", json={"job": job_id}).raise_for_status()
    assert server.write(name, values[-500:-60], days[-500:-60])["changes"] == []
    [change] = other_server.write(name, values[-60:], days[-60:])["changes"]
    assert change["index"] == pytest.approx(len(days) - 60, abs=3)
    assert server.scores(name)["value"] == values
    assert server.result(server.submit("tune", {"stream": name}))["diagnostics"]["ok"]


def test_only_a_finished_fit_with_settings_can_be_applied(server, name):
    server.write(name, step())
    job_id = server.submit("changepoints", {"stream": name})
    assert server.result(job_id)["changes"][0]["x"] == 100
    for job, status in ((job_id, 409), ("absent", 404), (5, 422)):
        assert server.http.patch(f"/v1/streams/{name}", json={"job": job}).status_code == status
