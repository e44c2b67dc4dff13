import hashlib
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adversem_core.amr import backends, downloads
from adversem_core.amr.syntax import spacy_model
from adversem_core.errors import AdversemError

RELEASE = "en_core_web_md-3.8.0"


class Releases(SimpleHTTPRequestHandler):
    """A server that gives the same archive at any address, unless the address asks for a fault."""

    def translate_path(self, path):
        return f"{self.directory}/{'none' if 'missing' in path else 'whole.tar.gz'}"

    def copyfile(self, source, destination):
        destination.write(source.read(250 if "cut" in self.path else None))


@pytest.fixture
def address(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "user_cache_path", lambda name: tmp_path / "cache")
    (tmp_path / RELEASE).mkdir()
    (tmp_path / RELEASE / "config.cfg").write_text("weights " * 5000)
    (tmp_path / RELEASE / "amrlib_meta.json").write_text("{}")
    with tarfile.open(tmp_path / "whole.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / RELEASE, f"package/{RELEASE}")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Releases, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def release(address, tmp_path):
    sha256 = hashlib.sha256((tmp_path / "whole.tar.gz").read_bytes()).hexdigest()
    return lambda name: partial(downloads.unpack_archive, f"{address}/{name}.tar.gz", sha256)


def test_the_first_source_that_works_fills_the_cache(release, tmp_path):
    (tmp_path / "cache" / "model").mkdir(parents=True)
    sources = [release("missing"), release("cut"), release("whole")]
    folder = downloads.fetch_model_folder("model", "*/config.cfg", sources)
    assert (folder / "config.cfg").read_text().startswith("weights")
    assert downloads.fetch_model_folder("model", "*/config.cfg", []) == folder


def test_a_partial_download_leaves_nothing(release, tmp_path):
    assert downloads.fetch_model_folder("model", "*/config.cfg", [release("cut")]) is None
    assert list((tmp_path / "cache").iterdir()) == []


def test_another_archive_than_spacys_stops_the_search_and_leaves_nothing(
    address, tmp_path, monkeypatch
):
    monkeypatch.setattr(spacy_model, "_RELEASES", address)
    monkeypatch.setattr(spacy_model, "_find_installed", lambda name: None)
    monkeypatch.setattr(spacy_model, "_install_from_conda_forge", lambda *_: pytest.fail("went on"))
    with pytest.raises(AdversemError, match=r"its SHA-256 is \w{64}, not \w{64}"):
        spacy_model.find_spacy_model("en_core_web_md")
    assert list((tmp_path / "cache" / "spacy").iterdir()) == []


@pytest.mark.parametrize("name", ["parse_xfm_bart_base", "parse_xfm_bart_large"])
def test_an_amrlib_parser_is_unpacked_only_with_its_hash(address, tmp_path, monkeypatch, name):
    monkeypatch.setattr(backends, "_RELEASES", address)
    with pytest.raises(AdversemError, match="did not give the published file"):
        backends.find_amrlib_model(name)
    assert list((tmp_path / "cache" / "amrlib").iterdir()) == []
    served = hashlib.sha256((tmp_path / "whole.tar.gz").read_bytes()).hexdigest()
    monkeypatch.setitem(backends._SHA256, name, served)
    assert backends.find_amrlib_model(name) == tmp_path / "cache" / "amrlib" / name


def test_a_model_with_no_known_hash_is_left_to_the_user_to_fetch(address, tmp_path, monkeypatch):
    monkeypatch.setattr(backends, "_RELEASES", address)
    folder = tmp_path / "cache" / "amrlib" / "generate_t5wtense"
    with pytest.raises(AdversemError, match=f"no checksum.*curl -fL {address}.* -C {folder}"):
        backends.find_amrlib_model("generate_t5wtense")
    assert not (tmp_path / "cache").exists()
    shutil.copytree(tmp_path / RELEASE, folder)
    assert backends.find_amrlib_model("generate_t5wtense") == folder
