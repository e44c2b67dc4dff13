import json
import zipfile

import pytest
from web_site import PROSE, Reply, html, redirect

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.ingest.pipeline import read_claims
from adversem_core.stages import RunFolder, ingest
from adversem_core.stages.preflight import preview_new_run
from adversem_core.store.run import CLAIMS, SET_ASIDE, SOURCES

CONSENT = html("<p>We use cookies. Accept all cookies, or manage your privacy settings.</p>")
FILLER = " ".join(f"Ferry number {n} sails at dawn." for n in range(200))


@pytest.fixture
def scraping(tmp_path):
    scrape = {"allowed_networks": ["127.0.0.1"], "host_delay": 0, "attempts": 1}
    return Settings(ingest={"scrape": True}, scrape={**scrape, "cache": str(tmp_path / "pages")})


def averitec(number, *links, article="http://127.0.0.1:9/article"):
    answers = [{"answer": f"Answer {number}.{n}", "source_url": url} for n, url in enumerate(links)]
    return {
        "claim": f"Toll {number} was charged until 1961.",
        "label": "Supported",
        "justification": "It is true.",
        "fact_checking_article": article,
        "questions": [{"question": "When?", "answers": answers}],
    }


def test_pages_become_evidence_and_answers_stand_in_for_bad_ones(
    site, scraping, write_rows, tmp_path
):
    article = site.serve("/article", Reply(f"Our verdict is true. {PROSE}"))
    rows = [
        averitec(0, site.serve("/long", Reply(f"{FILLER} {PROSE} {FILLER}")), f"{site.url}/dead"),
        averitec(1, site.serve("/consent", CONSENT), "Metadata"),
        averitec(2, site.serve("/moved", redirect(article)), article=article),
    ]
    run = RunFolder.create(tmp_path / "run")
    ingest(run, scraping, write_rows(rows))
    fetched, consent, barred = run.read(CLAIMS)
    assert (fetched.evidence_origin, fetched.evidence[-1]) == ("fetched", "When? Answer 0.1")
    assert "until 1961" in " ".join(fetched.evidence) and len(" ".join(fetched.evidence)) < 2600
    assert fetched.evidence_note.startswith("1 of 2 links gave no text (1 dead)")
    assert (consent.evidence_origin, consent.evidence[0]) == ("gold", "When? Answer 1.0")
    assert "consent_page" in consent.evidence_note
    assert barred.evidence == ("When? Answer 2.0",)
    assert [link.outcome for link in run.read(SOURCES)] == [
        "fetched",
        "dead",
        "consent_page",
        "barred",
    ]
    ingest(run, Settings(), write_rows(rows))
    assert not run.store.exists(SOURCES.file)


def test_a_rerun_fetches_only_links_that_failed_temporarily(site, scraping, write_rows, tmp_path):
    links = site.serve("/good"), site.serve("/busy", Reply("", 500), Reply(PROSE))
    path = write_rows(
        [{"claim": f"A {n}.", "url": url, "label": "true"} for n, url in enumerate(links)]
    )
    preview_new_run(str(tmp_path / "run"), scraping, path, None)
    assert site.seen == []
    run = RunFolder.create(tmp_path / "run")
    ingest(run, scraping, path)
    assert [(row.row, "server_error" in row.detail) for row in run.read(SET_ASIDE)] == [(2, True)]
    assert ingest(run, scraping, path).counts["claims"] == 2
    assert sorted(site.paths) == ["/busy", "/busy", "/good"]


@pytest.mark.parametrize(
    ("first", "outcome"),
    [
        (Reply("", 403), "denied"),
        (CONSENT, "consent_page"),
        (Reply("", 404), "dead"),
        (html("<p></p>"), "no_text"),
    ],
)
def test_a_page_that_gave_no_text_is_asked_for_again(
    site, scraping, write_rows, tmp_path, first, outcome
):
    links = site.serve("/good"), site.serve("/later", first, Reply(PROSE))
    path = write_rows([{"claim": f"A {n}.", "url": url} for n, url in enumerate(links)])
    run = RunFolder.create(tmp_path / "run")
    for expected in (outcome, "fetched", "fetched"):
        ingest(run, scraping, path)
        assert [link.outcome for link in run.read(SOURCES)] == ["fetched", expected]
    assert sorted(site.paths) == ["/good", "/later", "/later"]


def test_a_refusal_that_is_already_in_the_cache_is_not_served(site, fetch, tmp_path):
    fetch(link := site.serve("/a"))
    (stored,) = (tmp_path / "pages").rglob("*.json")
    entry = json.loads(stored.read_text())
    entry["visit"]["page"] |= {"outcome": "denied", "status": 403, "text": None}
    stored.write_text(json.dumps(entry))
    assert fetch(link)[0].text == PROSE


def test_links_in_data_do_not_reach_loopback_unless_allowed(site, scraping, write_rows):
    guarded = scraping.model_copy(
        update={"scrape": scraping.scrape.model_copy(update={"allowed_networks": []})}
    )
    with pytest.raises(AdversemError, match="refused_address"):
        read_claims(guarded, write_rows([{"claim": "A.", "evidence": site.serve("/a")}]))
    assert site.seen == []


def test_a_knowledge_store_is_matched_by_position_and_never_gives_the_article(write_rows, tmp_path):
    rows = [{**averitec(0, ""), "claim": ""}, averitec(1, ""), averitec(2, "")]
    pages = [
        {"claim_id": "1", "url": "https://example.org/a", "url2text": [FILLER]},
        {"claim_id": 0, "url": "https://example.org/b", "url2text": ["Of another claim."]},
        {"claim_id": 1, "url": rows[1]["fact_checking_article"], "url2text": ["Toll 1: true!"]},
        {"claim_id": 1, "url": "https://example.org/c", "url2text": PROSE.split(". ")},
    ]
    with zipfile.ZipFile(tmp_path / "store.zip", "w") as store:
        store.writestr("output_dev/1.json", "\n".join(map(json.dumps, pages)))
    settings = Settings(
        ingest={"knowledge_store": str(tmp_path / "store.zip"), "evidence_tokens": 30}
    )
    stored, missing = read_claims(settings, write_rows(rows)).assigned.claims
    text = " ".join(stored.evidence)
    assert stored.evidence_origin == "selected"
    assert "until 1961" in text and "true!" not in text and "another" not in text
    assert (missing.evidence_origin, missing.evidence) == ("gold", ("When? Answer 2.0",))
    assert "has no text" in missing.evidence_note


def test_given_evidence_is_cut_only_when_asked_and_then_says_so(write_rows):
    rows = [
        {"claim": "A toll was charged.", "evidence": text} for text in (f"{FILLER} {PROSE}", PROSE)
    ]
    whole = read_claims(Settings(), write_rows(rows)).assigned.claims
    cut = read_claims(Settings(ingest={"evidence_tokens": 100}), write_rows(rows)).assigned.claims
    assert [claim.evidence_origin for claim in (*whole, *cut)] == [
        "gold",
        "gold",
        "selected",
        "gold",
    ]
    assert "A toll was charged" in cut[0].evidence[-1]
    assert [claim.claim_id for claim in cut] == [claim.claim_id for claim in whole]
