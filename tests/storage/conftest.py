import os
from uuid import uuid4

import pytest
from flaky_link import FlakyLink

from adversem_core.store import bucket as buckets
from adversem_core.store.locations import store_at


@pytest.fixture(autouse=True)
def empty_disk(tmp_path, monkeypatch):
    """Call it to become a worker that has nothing of a run on its disk."""

    def move():
        folder = tmp_path / uuid4().hex
        for module in ("store.bucket_folders", "llm.cache", "ingest.web.scraper"):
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
    return store_at(location)


@pytest.fixture
def connect(monkeypatch):
    """Call it with the variables under which S3 is reached from then on."""

    def connect(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        buckets._client.cache_clear()

    yield connect
    buckets._client.cache_clear()


@pytest.fixture
def link(bucket, connect):
    flaky = FlakyLink(os.environ["AWS_ENDPOINT_URL"])
    connect(AWS_ENDPOINT_URL=flaky.url)
    yield flaky
    flaky.close()
