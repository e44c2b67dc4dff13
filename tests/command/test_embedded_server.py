"""A server that was started early, and is not needed after all, leaves nothing behind."""

import sys

import pytest
from processes import free_port

from adversem_prefect.flows.server_process import prestart_server


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "prefect", raising=False)
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    return tmp_path


def test_the_early_server_stops_after_bad_input(home):
    with prestart_server() as server:
        pass
    assert server.process.poll() is not None
    assert not (home / "prefect.db").exists()


def test_the_early_server_exits_if_a_profile_names_another(home):
    own = f'PREFECT_API_URL = "http://127.0.0.1:{free_port()}/api"'
    (home / "profiles.toml").write_text(f'active = "own"\n[profiles.own]\n{own}\n')
    with prestart_server() as server:
        assert server.process.wait(timeout=120) == 0
    assert not (home / "prefect.db").exists()
