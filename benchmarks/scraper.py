"""Token F1 of scraped text against each page's article, served from loopback among faults.

    python benchmarks/scraper.py DATA/html

A page that is not fetched scores 0. The pages' own addresses are never asked for.
"""

import argparse
import gzip
import json
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import mean

from adversem_core.config.settings import ScrapeSettings
from adversem_core.ingest.web import Link, fetch_pages

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from web_site import Reply, WebSite, closed_port, html, redirect

CONSENT = html(
    "<main><h1>A word on data</h1><p>We and our partners use cookies to measure visits and to choose "
    "the adverts that you see.</p><button>Accept all</button></main>",
    title="The Courier",
)
BUSY = Reply(status=429, headers={"Retry-After": "1"})


def links_to(article, path, site):
    """Ways of reaching a page, each of which should end in its text."""
    moved = redirect(site.serve(f"{path}/now", article))
    packed = Reply(gzip.compress(article.body), 200, {"Content-Encoding": "gzip"}, "text/html")
    copy = site.serve(f"{path}/copy", article)
    return [
        Link(site.serve(path, packed)),
        Link(site.serve(f"{path}/old", redirect(site.serve(f"{path}/later", moved), 301))),
        Link(site.serve(f"{path}/busy", BUSY, article)),
        Link(f"{site.url}{path}/dead", archived_url=copy),
        Link(site.serve(f"{path}/consent", CONSENT), archived_url=copy),
    ]


def faults(site, port):
    """Links that must give no text, each with the outcome that it should have."""
    site.serve("/robots.txt", Reply("User-agent: *\nDisallow: /private"))
    return {
        f"{site.url}/missing": "dead",
        f"http://127.0.0.1:{port}/refused": "unreachable",
        site.serve("/loop", redirect("/loop")): "too_many_redirects",
        site.serve("/always-busy", BUSY): "rate_limited",
        site.serve(
            "/busy-with-200", html("<p>Too many requests. Wait a minute.</p>")
        ): "rate_limited",
        site.serve("/behind-consent", redirect(site.serve("/consent", CONSENT))): "consent_page",
        site.serve("/lost", html("<p>We could not find that page.</p>")): "soft_404",
        site.serve("/private"): "robots_disallowed",
    }


def f1(found, article):
    ours, theirs = (Counter(re.findall(r"\w+", text.lower())) for text in (found, article))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path)
    folder = options.parse_args().folder
    truth = json.loads((folder / "ground-truth.json").read_bytes())
    site, links = WebSite(), []
    for number, name in enumerate(truth):
        body = gzip.decompress((folder / f"{name}.html.gz").read_bytes())
        ways = links_to(Reply(body, kind="text/html"), f"/{number}", site)
        links.append(ways[number % len(ways)])
    settings = ScrapeSettings(allowed_networks=["127.0.0.1"], host_delay=0.02, archive="fallback")
    with tempfile.TemporaryDirectory() as cache, closed_port() as closed:
        expected = faults(site, closed.getsockname()[1])
        links += map(Link, expected)
        start = time.monotonic()
        pages = fetch_pages(links, settings, Path(cache))
        print(f"{len(links)} links, {len(site.seen)} requests, {time.monotonic() - start:.1f} s")
        site.seen.clear()
        fetch_pages(links, settings, Path(cache))
        print(f"A second run asked again for {', '.join(sorted(set(site.paths)))}")
    scores = [
        f1(page.text or "", known["articleBody"])
        for page, known in zip(pages, truth.values(), strict=False)
    ]
    for name, page, score in zip(truth, pages, scores, strict=False):
        print(f"  {name[:8]}  {score:.3f}  {page.outcome}  {page.url.removeprefix(site.url)}")
    print(f"Token F1 over {len(scores)} pages: mean {mean(scores):.3f}, lowest {min(scores):.3f}")
    right = sum(p.outcome == expected[p.url] and p.text is None for p in pages[len(truth) :])
    print(f"{right} of {len(expected)} faulty links have the right outcome and no text")


if __name__ == "__main__":
    main()
