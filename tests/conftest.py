import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from service.store.embedded import embedded_redis
from tests.servers import Server

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Only the choice of Redis binary carries over from the developer's own settings.
REDIS_SERVER = os.environ.get("SWITCHPOINT_REDIS_SERVER")
for variable in list(os.environ):
    if variable.startswith("SWITCHPOINT_") and variable != "SWITCHPOINT_REDIS_SERVER":
        del os.environ[variable]


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with embedded_redis(tmp_path_factory.mktemp("redis"), REDIS_SERVER) as url:
        yield url


@pytest.fixture
def own_redis(tmp_path):
    """A Redis that no other test uses."""
    with embedded_redis(tmp_path, REDIS_SERVER) as url:
        yield url


@pytest.fixture(scope="session")
def server(redis_url):
    with Server(redis_url=redis_url) as running:
        yield running


@pytest.fixture(scope="session")
def other_server(redis_url):
    """A second process on the same Redis."""
    with Server(redis_url=redis_url) as running:
        yield running


@pytest.fixture
def name():
    return f"stream-{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("DATA") or "DATA is not set")
    assert folder.is_dir(), "set DATA to the folder of reference data"
    return folder
