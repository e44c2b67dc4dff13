import json

import pytest

from adversem_core.service.service_file import Service
from adversem_core.service.worker_config import WorkerConfig

LISTED = {
    "datasets": {"sample": None},
    "judges": {"ours": "python:ours:judge", "hardened": {"train": "org/base"}},
}


@pytest.fixture
def worker_with(tmp_path, monkeypatch):
    """A worker whose service file has these entries beside those of LISTED."""

    def worker(**entries):
        path, root = tmp_path / "service.yaml", str(tmp_path.resolve() / "runs")
        path.write_text(json.dumps(LISTED | entries))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("ADVERSEM_ROOT", root)
        return WorkerConfig(Service.read(path), root)

    return worker
