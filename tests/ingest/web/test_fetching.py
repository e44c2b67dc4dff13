import gzip
import hashlib
import signal
import subprocess
import sys
import zlib
from itertools import pairwise

import pytest
from processes import wait_until
from web_site import PROSE, Reply, closed_port, html, redirect

from adversem_core.ingest.web import Link, WebPage, is_same_page
from adversem_core.records import from_table, to_table

TAKEN = {"Memento-Datetime": "Thu, 02 Jan 2020 03:04:05 GMT"}


def outcomes(pages):
    return [page.outcome for page in pages]


def gaps(site):
    return [later.time - earlier.time for earlier, later in pairwise(site.seen)]


def test_each_link_has_its_outcome_and_provenance_in_order(site, fetch):
    article = html(f"<nav>Home</nav><article><p>{PROSE}</p></article>")
    moved = site.serve("/old", redirect("new#top", 301))
    site.serve("/new", article)
    with closed_port() as closed:
        expected = {
            moved: "fetched",
            f"{site.url}/missing": "dead",
            "Metadata": "not_a_link",
            "http://unknown.test/": "unreachable",
            "http://a..b/": "unreachable",
            f"http://127.0.0.1:{closed.getsockname()[1]}/": "unreachable",
            site.serve("/short", Reply(PROSE, headers={"Content-Length": 9999})): "unreachable",
            site.serve("/members", Reply(PROSE, 403)): "denied",
            site.serve("/broken", Reply(PROSE, 500)): "server_error",
            site.serve("/loop", redirect("/loop")): "too_many_redirects",
            site.serve("/nowhere", redirect("http://news.test:port/")): "dead",
            site.serve("/story", redirect(site.serve("/"))): "soft_404",
            site.serve("/photo", Reply(PROSE, kind="image/png")): "unsupported_type",
            site.serve("/wall", html("<p>We use cookies. Accept all?</p>")): "consent_page",
        }
        pages = fetch(*expected, moved, Link(f"{moved}#part", barred=("other.test/a",)))
    assert outcomes(pages) == [*expected.values(), "fetched", "fetched"]
    assert all((page.text is None) == (page.outcome != "fetched") for page in pages)
    assert all(page.detail for page in pages if page.text is None)
    assert site.paths.count("/old") == 1
    page = pages[0]
    assert (page.url, page.final_url, page.status) == (moved, f"{site.url}/new", 200)
    assert (page.title, page.text, page.content_type) == ("Halden bridge", PROSE, "text/html")
    assert page.sha256 == hashlib.sha256(article.body.encode()).hexdigest()
    assert from_table(WebPage, to_table(WebPage, pages)) == pages


def test_no_links_need_no_work(fetch):
    assert fetch() == []


def test_no_cookie_is_returned_and_no_proxy_used(new_site, fetch, monkeypatch):
    site, proxy = new_site(), new_site()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    onward = Reply(status=302, headers={"Location": site.serve("/b"), "Set-Cookie": "id=1"})
    assert fetch(site.serve("/a", onward))[0].text == PROSE
    assert proxy.seen == [] and "Cookie" not in site.seen[-1].headers
    assert site.seen[-1].headers["User-Agent"].startswith("AdvERSEM/")


def test_robots_rules_for_us_are_read_once_and_hold_after_a_redirect(new_site, fetch):
    site, other = new_site(), new_site()
    rules = "\ufeffUser-agent: AdvERSEM\nDisallow: /private\n\nUser-agent: *\nDisallow: /"
    site.serve("/robots.txt", Reply(rules))
    private = site.serve("/private/a")
    pages = fetch(site.serve("/open"), private, other.serve("/short", redirect(private)))
    assert outcomes(pages) == ["fetched", "robots_disallowed", "robots_disallowed"]
    assert [seen.path for seen in site.seen] == ["/robots.txt", "/open"]


def test_a_failing_robots_file_holds_the_page_back_until_it_answers(site, fetch):
    site.serve("/robots.txt", Reply(status=500), Reply(status=403))
    url = site.serve("/a")
    (page,) = fetch(url, attempts=1)
    assert (page.outcome, page.detail, site.paths) == ("server_error", "robots.txt: HTTP 500", [])
    assert fetch(url)[0].text == PROSE


@pytest.mark.parametrize(
    ("rules", "settings"),
    [
        ("", {"host_delay": 0.1}),
        ("Crawl-delay: 0.1", {}),
        ("Crawl-delay: 86400", {"max_wait": 0.1}),
    ],
)
def test_requests_to_a_host_are_spaced(site, fetch, rules, settings):
    site.serve("/robots.txt", Reply(f"User-agent: *\n{rules}"))
    fetch(site.serve("/a", redirect("/b")), f"{site.url}/c", **settings)
    assert len(gaps(site)) == 3 and min(gaps(site)) >= 0.1


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_pauses_that_host_alone(new_site, fetch, status):
    busy, other = new_site(), new_site()
    wait = Reply(status=status, headers={"Retry-After": "0.7"})
    links = [busy.serve("/a", wait, Reply(PROSE)), f"{busy.url}/b"]
    pages = fetch(*links, f"{other.url}/c", f"{other.url}/d", concurrency=1)
    assert outcomes(pages) == ["fetched", "dead", "dead", "dead"]
    assert busy.paths == ["/a", "/a", "/b"] and gaps(busy)[1] >= 0.7
    assert other.seen[-1].time < busy.seen[2].time


def test_an_invalid_retry_after_is_ignored(site, fetch):
    wait = Reply(status=429, headers={"Retry-After": f"Fri, 01 Jan {'9' * 20} 00:00:00 GMT"})
    assert outcomes(fetch(site.serve("/a", wait, Reply(status=410)))) == ["dead"]


def test_a_host_that_asks_for_a_long_pause_is_left_alone(site, fetch):
    wait = Reply(status=429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
    pages = fetch(site.serve("/a", wait), site.serve("/b"))
    assert outcomes(pages) == ["rate_limited"] * 2 and site.paths == ["/a"]
    assert pages[0].status == 429 and "scrape.max_wait" in pages[1].detail


@pytest.mark.parametrize(("status", "asked"), [(429, 10), (500, 12)])
def test_a_failing_host_is_given_up_but_not_for_its_broken_pages(site, fetch, status, asked):
    pages = fetch(
        *(site.serve(f"/{n}", Reply(status=status)) for n in range(12)), attempts=1, max_wait=0
    )
    assert len(site.paths) == asked and all(page.outcome.is_transient for page in pages)


def test_concurrency_is_bounded_over_all_hosts(new_site, fetch):
    sites = [new_site() for _ in range(3)]
    fetch(
        *(site.serve("/a", Reply("x" * 99, seconds_a_byte=0.1)) for site in sites),
        concurrency=2,
        timeout=0.4,
    )
    first, _, third = sorted(site.seen[0].time for site in sites)
    assert third - first >= 0.4


def test_the_time_limit_covers_a_slow_drip_but_not_waiting_our_turn(site, fetch):
    drip = site.serve("/drip", Reply(PROSE, seconds_a_byte=0.05))
    assert outcomes(fetch(drip, timeout=0.3)) == ["timed_out"]
    assert outcomes(fetch(f"{site.url}/missing", timeout=0.8, host_delay=0.9)) == ["dead"]


def test_the_size_limit_holds_before_and_after_unpacking(site, fetch):
    def packed(body, encoding="gzip"):
        return Reply(body, headers={"Content-Encoding": encoding})

    text, bomb = PROSE.encode(), b"a" * 1_000_000
    expected = [
        (Reply(bomb, headers={"Content-Length": None}), "too_large"),
        (packed(gzip.compress(bomb)), "too_large"),
        (packed(zlib.compress(bomb), "deflate"), "too_large"),
        (packed(gzip.compress(text)), "fetched"),
        (packed(zlib.compress(text), "deflate"), "fetched"),
        (packed(text), "fetched"),
        (packed(gzip.compress(text)[:-40]), "unreachable"),
        (packed(zlib.compress(text)[:-40], "deflate"), "unreachable"),
        (packed(b"\x1f\x8b" + text), "unreadable"),
        (packed(text, "br"), "unreadable"),
    ]
    links = [site.serve(f"/{number}", reply) for number, (reply, _) in enumerate(expected)]
    pages = fetch(*links, max_bytes=5000, attempts=1)
    assert outcomes(pages) == [outcome for _, outcome in expected]
    assert {page.text for page in pages} == {PROSE, None}


def test_a_parser_that_runs_too_long_is_stopped_and_the_rest_go_on(site, fetch):
    endless = html("<div><p>Some more words of a long page.</p></div>" * 300_000)
    pages = fetch(site.serve("/a", endless), site.serve("/b"), extraction_timeout=1)
    assert outcomes(pages) == ["timed_out", "fetched"]


@pytest.mark.parametrize(
    ("archive", "from_archive"),
    [("first", [True, True, False]), ("fallback", [False, True, False]), ("never", [False] * 3)],
)
def test_the_archived_copy_comes_first_second_or_never(new_site, fetch, archive, from_archive):
    live, wayback = new_site(), new_site()
    urls = [live.serve("/both"), f"{live.url}/dead", live.serve("/uncaptured")]
    for url in urls[:2]:
        wayback.serve(f"/web/2019id_/{url}", redirect(f"/web/20200102030405/{url}"))
        wayback.serve(f"/web/20200102030405id_/{url}", Reply(PROSE, headers=TAKEN))
    copies = [f"{wayback.url}/web/2019mp_/{url}" for url in urls]
    pages = fetch(*map(Link, urls, copies), *copies, archive=archive)
    assert [page.from_archive for page in pages] == from_archive * 2
    if archive == "never":
        assert wayback.seen == [] and pages[1].outcome == "dead"
    else:
        assert {page.text for page in pages} == {PROSE}
        assert pages[1].archived_at == "2020-01-02T03:04:05+00:00"


def test_an_archived_error_is_final_and_both_failures_are_reported(site, fetch):
    copy = site.serve("/copy", Reply(status=503, headers={**TAKEN, "Retry-After": "999"}))
    (page,) = fetch(Link(site.serve("/a", Reply(status=403)), copy))
    assert page.detail == "the archived copy is itself an HTTP 503; live page: denied (HTTP 403)"
    assert site.paths == ["/copy", "/a"]


def test_a_disallowed_page_gives_no_text_however_it_is_reached(site, fetch):
    check, copy = site.serve("/check"), site.serve("/copy")
    barred = (f"https://web.archive.org/web/20200102030405/{check}",)
    short = site.serve("/short", redirect(f"{check}?utm_source=feed"))
    site.serve("/check?utm_source=feed")
    mirror = html(f"<p>{PROSE}</p>", head='<link rel="canonical" href="/check/">')
    ways = [
        (f"{check}/#verdict", copy),
        (f"{site.url}/other", f"{site.url}/web/2021/{check}"),
        (short, None),
        (site.serve("/mirror", mirror), None),
    ]
    *pages, free = fetch(*(Link(*way, barred) for way in ways), short)
    assert {(page.outcome, page.title, page.text) for page in pages} == {("barred", None, None)}
    assert free.text == PROSE
    assert outcomes(fetch(Link(short, barred=barred))) == ["barred"]
    assert sorted(site.paths) == ["/check?utm_source=feed", "/mirror", "/short"]


@pytest.mark.parametrize(
    ("address", "is_same"),
    [
        ("http://WWW.checks.test:80/2020/caf%C3%A9/?id=7&fbclid=x#top", True),
        ("m.checks.test/x/../2020//café/amp?utm_medium=a&id=7", True),
        ("web.archive.org/web/2020im_/https:/checks.test./2020/café?id=7", True),
        ("https://web.archive.org/web/*/https://checks.test/2020/café?id=7", True),
        ("https://archive.ph/2020.01.02-030405/https://checks.test/2020/café?id=7", True),
        ("https://checks.test/2020/café?id=8", False),
        ("https://checks.test/2020/café/more?id=7", False),
        ("https://blog.checks.test/2020/café?id=7", False),
        ("http://[", False),
        ("", False),
    ],
)
def test_addresses_of_one_page(address, is_same):
    assert is_same_page(address, "https://checks.test/2020/café?id=7") == is_same


def test_a_rerun_fetches_only_what_has_no_final_outcome(site, fetch, tmp_path):
    links = [
        site.serve("/a"),
        f"{site.url}/missing",
        site.serve("/large", Reply(PROSE * 9)),
        site.serve("/flaky", Reply(status=502), Reply(PROSE)),
    ]
    first = fetch(*links, attempts=1, max_bytes=1000)
    assert outcomes(first) == ["fetched", "dead", "too_large", "server_error"]
    site.seen.clear()
    second = fetch(*links, max_bytes=1000)
    assert (second[0], second[2], second[3].text) == (first[0], first[2], PROSE)
    assert sorted(site.paths) == ["/flaky", "/missing"]
    assert fetch(*links)[2].outcome == "fetched" and site.paths.count("/large") == 1
    for entry in (tmp_path / "pages" / "v1").rglob("*.json"):
        entry.write_text('{"visit": ')
    assert fetch(links[0])[0].text == PROSE


def test_ctrl_c_stops_at_once_and_keeps_what_was_fetched(site, fetch, tmp_path):
    links = [site.serve("/a"), site.serve("/b", Reply(PROSE, seconds_a_byte=1), Reply(PROSE))]
    script = f"""
import signal
from adversem_core.config.settings import ScrapeSettings
from adversem_core.ingest.web import Link, fetch_pages
signal.signal(signal.SIGINT, signal.default_int_handler)
settings = ScrapeSettings(allowed_networks=["127.0.0.1"], host_delay=0, timeout=600, cache="pages")
try:
    fetch_pages([Link(url) for url in {links}], settings)
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    child = subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.PIPE)
    wait_until(lambda: "/b" in site.paths, 60)
    child.send_signal(signal.SIGINT)
    assert (child.communicate(timeout=30)[1], child.returncode) == (b"", 130)
    assert outcomes(fetch(*links)) == ["fetched"] * 2 and site.paths == ["/a", "/b", "/b"]
