import os
from uuid import uuid4

import pytest
from flaky_proxy import FlakyProxy

from adversem_core.store import bucket as buckets
from adversem_core.store.locations import open_store


@pytest.fixture(autouse=True)
def empty_disk(tmp_path, monkeypatch):
    """Return a function that simulates a worker with nothing of the run on its disk."""

    def move():
        folder = tmp_path / uuid4().hex
        for module in ("store.s3", "llm.cache", "ingest.web.scraper"):
            monkeypatch.setattr(f"adversem_core.{module}.user_cache_path", lambda name: folder)
        return folder

    move()
    return move


@pytest.fixture(params=["disk", "s3"])
def location(request, tmp_path):
    if request.param == "disk":
        return str(tmp_path / "run")
    return f"{request.getfixturevalue('bucket')}/a/run"


@pytest.fixture
def store(location):
    return open_store(location)


@pytest.fixture
def connect(monkeypatch):
    """Return a function that sets the variables with which S3 is reached from then on."""

    def connect(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        buckets._get_client.cache_clear()

    yield connect
    buckets._get_client.cache_clear()


@pytest.fixture
def link(bucket, connect):
    flaky = FlakyProxy(os.environ["AWS_ENDPOINT_URL"])
    connect(AWS_ENDPOINT_URL=flaky.url)
    yield flaky
    flaky.close()
