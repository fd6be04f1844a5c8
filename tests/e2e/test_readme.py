import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.e2e

README = (Path(__file__).parents[2] / "README.md").read_text()


def test_the_readmes_curl_command_detects_its_change(server):
    [command] = re.findall(r"```sh\n(curl .*?)```", README, re.DOTALL)
    printed = subprocess.check_output(command.replace("localhost:8000", server.url), shell=True)
    [change] = json.loads(printed)["changes"]
    assert change["summary"].partition(", at")[0] in README
