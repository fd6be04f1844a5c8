"""The Dow Jones example from GraphLab Create's user guide."""

import pytest

from tests.detector.test_gaussian import GRAPHLAB_PRIOR
from tests.servers import Server

pytestmark = pytest.mark.reference

PUBLISHED = {"2008-09-15": 0.408, "2007-02-27": 0.365, "2007-07-20": 0.164, "2007-02-26": 0.158}


def post(server, name, lines):
    server.create(name, model="gaussian", prior=GRAPHLAB_PRIOR, lag=20)
    path, csv = f"/v1/streams/{name}/observations", {"Content-Type": "text/csv"}
    return server.http.post(path, content="\n".join(lines), headers=csv).json()["scores"]


def test_scores_match_the_published_ones_and_survive_a_restart(data, tmp_path):
    header, *rows = (data / "djia/DJIA.csv").read_text().splitlines()
    with Server("--data-dir", tmp_path) as server:
        whole = post(server, "whole", [header, *rows])
        first = post(server, "split", [header, *rows[:-90]])
    with Server("--data-dir", tmp_path) as server:
        second = post(server, "split", [header, *rows[-90:]])

    scores = {day[:10]: s for day, s in zip(whole["timestamp"], whole["score"], strict=True) if s}
    assert set(sorted(scores, key=scores.get)[-5:]) >= set(PUBLISHED)
    assert {day: scores[day] for day in PUBLISHED} == pytest.approx(PUBLISHED, abs=0.035)
    assert [score is None for score in whole["score"]] == [v is None for v in whole["value"]]

    pending = [
        s for i, s in zip(second["index"], second["score"], strict=True) if i < len(rows) - 90
    ]
    assert (len(pending), pending.count(None)) == (22, 2)
    assert first["score"] + second["score"] == whole["score"]
