import socket

import pytest
from web_site import WebSite

from adversem_core.config.settings import ScrapeSettings
from adversem_core.ingest.web import Link, fetch_pages


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """A fake DNS table. No other name resolves, so no test can leave loopback."""
    known = {}

    def look_up(host, port, *_, **__):
        if not (answers := known.get(host)):
            raise socket.gaierror
        addresses = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port)) for a in addresses.split()]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.delenv("ADVERSEM_ALLOWED_NETWORKS", raising=False)
    return known


@pytest.fixture
def new_site():
    sites = []
    yield lambda *arguments, **named: sites.append(WebSite(*arguments, **named)) or sites[-1]
    for site in sites:
        site.close()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def fetch(tmp_path):
    def fetch(*links, **settings):
        quick = {"allowed_networks": ["127.0.0.1"], "host_delay": 0, "attempts": 2}
        links = [link if isinstance(link, Link) else Link(link) for link in links]
        return fetch_pages(links, ScrapeSettings(**quick | settings), tmp_path / "pages")

    return fetch
