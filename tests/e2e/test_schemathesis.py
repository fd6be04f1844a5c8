import os
import subprocess
from pathlib import Path

import pytest

from tests.servers import COMMAND, Server, step

pytestmark = pytest.mark.e2e

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)
HOOKS = """
import schemathesis
schemathesis.serializer.alias("application/x-protobuf", "application/octet-stream")
"""


def test_generated_requests_get_documented_replies(own_redis, tmp_path):
    with Server(redis_url=own_redis) as server:
        server.write("checkout-latency", step())
        command = [Path(COMMAND).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        options = [
            "--checks",
            CHECKS,
            "--seed",
            "1",
            "--max-examples",
            "40",
            "--request-timeout",
            "60",
        ]
        (tmp_path / "hooks.py").write_text(HOOKS)
        env = os.environ | {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            [*command, *options], cwd=tmp_path, env=env, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout[-6000:]
