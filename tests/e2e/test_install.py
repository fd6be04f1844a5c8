import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Server, step

pytestmark = pytest.mark.e2e

ROOT = Path(__file__).parents[2]
UV = ROOT / ".tools/bin/uv"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_serves_and_detects(tmp_path, source):
    target = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run([UV, "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
        [target] = tmp_path.glob("*.whl")
    environment = tmp_path / "environment"
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, environment], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", environment, target], check=True)
    command = environment / "bin/switchpoint"

    (tmp_path / "a.csv").write_text("\n".join(map(str, step())))
    printed = subprocess.check_output([command, "detect", "a.csv", "--json"], cwd=tmp_path)
    assert [change["index"] for change in json.loads(printed)["changes"]] == [100]
    with Server("--data-dir", "data", command=[command], cwd=tmp_path) as server:
        assert [change["index"] for change in server.write("a", step())["changes"]] == [100]
        server.result(job_id := server.submit("changepoints", {"stream": "a"}))
        assert "Plotly" in server.http.get(f"/v1/jobs/{job_id}/report").text
