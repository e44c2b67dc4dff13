"""The guard is tried on the check itself, which connects to nothing, and on our loopback servers."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address, ip_network

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from web_site import PROSE, html, redirect

from adversem_core.config.settings import ScrapeSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.web import Link
from adversem_core.ingest.web.guard import is_permitted, parse_web_url
from adversem_core.ingest.web.pages import FetchFailure
from adversem_core.ingest.web.urls import find_original_url, is_same_page, to_raw_capture

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.168.1.1
    192.0.0.192 192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0
    fc00::1 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:0:a00:1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1
    2002:7f00:1:: 2001::1 2001:db8::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_what_is_not_public_is_refused(address):
    assert not is_permitted(ip_address(address))


@pytest.mark.parametrize("address", ["11.0.0.1", "172.32.0.1", "2a00::1", "64:ff9b::b00:1"])
def test_what_is_public_is_permitted(address):
    assert is_permitted(ip_address(address))


def test_an_allowed_network_opens_nothing_else():
    addresses = map(ip_address, ["10.1.2.3", "::ffff:10.1.2.3", "10.2.0.1", "127.0.0.1"])
    permitted = [is_permitted(address, [ip_network("10.1.0.0/16")]) for address in addresses]
    assert permitted == [True, True, False, False]


@pytest.mark.parametrize(
    ("address", "outcome"),
    [
        ("file:///notes.pdf", "refused_address"),
        ("ftp://news.test/a", "refused_address"),
        ("http://ann:secret@news.test/", "refused_address"),
        ("", "not_a_link"),
        ("Metadata", "not_a_link"),
        ("http://", "not_a_link"),
        ("http://[::1/", "not_a_link"),
        ("http://news.test:99999/", "not_a_link"),
        ("http://news.test/a\r\nCookie: b", "not_a_link"),
        ("http://0177.0.0.1/", "not_a_link"),
    ],
)
def test_only_plain_web_addresses_pass(address, outcome):
    with pytest.raises(FetchFailure) as raised:
        parse_web_url(address)
    assert raised.value.outcome == outcome


_PARTS = ["http://", "web.archive.org/web/1/", "xn--", "a.test", *"[]:@%/?#\\. é\0\ud800", "80"]


@given(st.lists(st.sampled_from(_PARTS), min_size=1).map("".join))
def test_any_text_is_an_address_or_has_an_outcome(text):
    address = f"http://{text}"
    assert is_same_page(address, to_raw_capture(address))
    try:
        assert parse_web_url(find_original_url(address)).scheme in ("http", "https")
    except FetchFailure as failure:
        assert failure.outcome in ("not_a_link", "refused_address")


def test_by_default_loopback_is_refused_however_it_is_spelt(site, fetch, names):
    names["inside.test"] = ["127.0.0.1"]
    hosts = ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:7f00:1]", "inside.test"]
    pages = fetch(*(f"http://{host}:{site.port}/a" for host in hosts), allowed_networks=[])
    assert {page.outcome for page in pages} == {"refused_address"}
    assert "scrape.allowed_networks" in pages[0].detail
    assert site.seen == []


def test_no_redirect_archive_or_robots_file_leads_inside(new_site, fetch):
    outside, other, inside = new_site(), new_site(), new_site("127.0.0.2")
    secret = inside.serve("/secret")
    other.serve("/robots.txt", redirect(secret))
    pages = fetch(
        outside.serve("/a", redirect(outside.serve("/b", redirect(secret, 307)))),
        outside.serve(
            "/c", html("", head=f'<meta http-equiv="refresh" content="0; url={secret}">')
        ),
        Link("", archived_url=secret),
        other.serve("/d"),
    )
    assert [page.outcome for page in pages] == ["refused_address"] * 4
    assert inside.seen == [] and other.paths == []


def test_a_name_is_reached_only_at_the_address_that_was_checked(site, fetch, names):
    site.serve("/a")
    names["turns.test"] = ["127.0.0.1", "127.0.0.2"]
    names["mixed.test"] = ["127.0.0.1 127.0.0.2"]
    pages = fetch(*(f"http://{name}:{site.port}/a" for name in names))
    assert [page.outcome for page in pages] == ["refused_address"] * 2
    assert [(seen.path, seen.headers["Host"]) for seen in site.seen] == [
        ("/robots.txt", f"turns.test:{site.port}")
    ]


def test_a_refusal_is_not_cached_and_neither_is_permission(site, fetch, monkeypatch):
    url = site.serve("/a")
    assert fetch(url, allowed_networks=[])[0].outcome == "refused_address"
    monkeypatch.setenv("ADVERSEM_ALLOWED_NETWORKS", "10.1.0.0/16, 127.0.0.1")
    assert fetch(url, allowed_networks=[])[0].text == PROSE
    monkeypatch.delenv("ADVERSEM_ALLOWED_NETWORKS")
    assert fetch(url, allowed_networks=[])[0].outcome == "refused_address"


def test_a_misspelt_network_is_explained(fetch, monkeypatch):
    with pytest.raises(ValidationError, match="host bits"):
        ScrapeSettings(allowed_networks=["10.1.2.3/8"])
    monkeypatch.setenv("ADVERSEM_ALLOWED_NETWORKS", "all")
    with pytest.raises(AdversemError, match=r"ADVERSEM_ALLOWED_NETWORKS.*'all'"):
        fetch("")


def test_a_password_is_not_sent_or_kept(site, fetch):
    url = f"http://ann:secret@127.0.0.1:{site.port}/a"
    pages = fetch(url, site.serve("/b", redirect(url)))
    assert [page.outcome for page in pages] == ["refused_address"] * 2
    assert "secret" not in repr(pages) and site.paths == ["/b"]


def test_the_certificate_must_be_trusted_and_fit_the_name(
    new_site, fetch, names, tmp_path, monkeypatch
):
    pem, tls = _self_signed("news.test", tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    site = new_site(tls=tls)
    site.serve("/a")
    names.update({"news.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]})
    urls = [f"https://{name}:{site.port}/a" for name in names]
    assert "CERTIFICATE_VERIFY_FAILED" in fetch(urls[0], attempts=1)[0].detail
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    assert [page.outcome for page in fetch(*urls, attempts=1)] == ["fetched", "unreachable"]


def _self_signed(host, folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={host}"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path = folder / "site.pem"
    path.write_bytes(
        key.private_bytes(pem, form, serialization.NoEncryption()) + certificate.public_bytes(pem)
    )
    return path
