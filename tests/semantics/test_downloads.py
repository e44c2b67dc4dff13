import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adversem_core.semantics import downloads


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A source for each archive on a loopback server."""
    monkeypatch.setattr(downloads, "user_cache_path", lambda name: tmp_path / "cache")
    (tmp_path / "model-1.0").mkdir()
    (tmp_path / "model-1.0" / "config.cfg").write_text("weights " * 5000)
    with tarfile.open(tmp_path / "whole.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "model-1.0", "package/model-1.0")
    (tmp_path / "cut.tar.gz").write_bytes((tmp_path / "whole.tar.gz").read_bytes()[:250])
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield lambda name: partial(
            downloads.unpack_archive, f"http://127.0.0.1:{server.server_port}/{name}.tar.gz"
        )
        server.shutdown()


def test_the_first_source_that_works_fills_the_cache(release):
    folder = downloads.cached_folder(
        "model", "*/config.cfg", [release("missing"), release("whole")]
    )
    assert (folder / "config.cfg").read_text().startswith("weights")
    assert downloads.cached_folder("model", "*/config.cfg", []) == folder


def test_half_a_download_leaves_nothing(release, tmp_path):
    assert downloads.cached_folder("model", "*/config.cfg", [release("cut")]) is None
    assert list((tmp_path / "cache").iterdir()) == []
