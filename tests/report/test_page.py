"""The page in a real browser, and users' text in every form of the report."""

import csv
import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from made_up_run import careful, hasty, made_up_claims, variants_of
from playwright.sync_api import expect, sync_playwright
from simulated_log import blind_to, dull, simulated_log

from adversem_core.report import rendering

HOSTILE = "=1+1 </script><img src=x onerror=alert(1)> <!channel> {{ 7 * 7 }} | **b** \\input{x} 5%"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    found = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    assert found, "These tests need a browser: put chromium on the path."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a run's page, and fails the test at any console message, error or request."""
    page, troubles, addresses = browser.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("request", lambda request: request.url in addresses or troubles.append(request.url))

    def opened(run):
        addresses.append(Path(run.store.address("report.html")).as_uri())
        page.goto(addresses[-1])
        return page

    yield opened
    page.close()
    assert troubles == []


def cell(page, judge, attack, kind="wrong", part="gold", basis="sound"):
    wanted = {"part": part, "judge": judge, "attack": attack, "basis": basis, "kind": kind}
    return page.locator("a" + "".join(f'[data-{name}="{value}"]' for name, value in wanted.items()))


def test_a_cell_leads_to_its_failures_and_they_can_be_filtered(mixed_run, visit):
    page, judge, attack = visit(mixed_run), "python:rules:hasty", "negation_addition"
    content = json.loads(mixed_run.store.read("report.json"))
    result, measures = (
        next(
            row
            for row in content["parts"][0][name]
            if (row["judge"], row["attack"]) == (judge, attack)
        )
        for name in ("results", "measures")
    )
    matches, examples = page.locator("#matches"), page.locator(".example")

    cell(page, judge, attack).click()
    expect(matches).to_be_in_viewport()
    expect(matches).to_have_text(f"{result['n'] - result['correct']} sentences match.")
    expect(examples.locator("header b")).to_have_text([attack] * 10)
    page.get_by_role("button", name="Show more").click()
    expect(examples).to_have_count(20)

    first = examples.first
    expect(first.locator("dd").first).to_contain_text("is old.")
    expect(first.locator("dd > span > ins")).to_have_text("not")
    expect(first.locator("pre")).to_have_count(2)
    expect(first.locator("pre ins")).to_contain_text(f":mod (x / {attack})")
    expect(first.locator(".failing")).to_contain_text([f"{judge}"])
    expect(first.locator(".failing td").nth(1)).to_contain_text("✗")

    page.locator("[name=kind]").select_option("false support")
    expect(matches).to_have_text(f"{measures['false_support']['count']} sentences match.")
    mill = re.search(r"Mill \d+ was", first.inner_text())[0]
    page.get_by_role("searchbox").fill(mill.upper())
    expect(examples).to_have_count(1)
    page.locator("[name=slice]").select_option(
        "team: north" if "north" not in first.inner_text() else "team: south"
    )
    expect(examples).to_have_count(0)
    page.get_by_role("button", name="Clear").click()
    expect(examples).to_have_count(10)


def test_the_other_tables_lead_to_their_failures_too(mixed_run, visit):
    page, judge = visit(mixed_run), "llm:hosted"
    refusals = cell(page, judge, "all attacks", "false refusal")
    expect(refusals).to_be_hidden()
    page.get_by_role("button", name="False refusal").first.click()
    for link in (
        refusals,
        cell(page, judge, "all attacks", "self-contradiction", "unlabelled", "all"),
    ):
        counted = link.locator("..").get_attribute("title").split()[0]
        link.click()
        expect(page.locator("#matches")).to_have_text(f"{counted} sentences match.")


def test_the_page_is_in_order_fits_a_phone_and_prints_every_table(mixed_run, visit):
    page = visit(mixed_run)
    order = page.locator("main > [id]").evaluate_all("all => all.map(each => each.id)")
    assert order[:5] == ["advice", "suspects", "disputed", "ranking", "agreement"]
    assert order[5:10] == ["fooled", "heat-map", "robustness", "funnel", "confusion"]
    assert order[-1] == "method"
    with page.expect_download() as download:
        page.get_by_role("link", name="results.csv").click()
    assert download.value.path().read_bytes() == mixed_run.store.read("tables/results.csv")
    for media, width in (("screen", 360), ("print", 690)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    expect(page.locator(".view:visible")).to_have_count(page.locator(".view").count())


def test_the_first_screen_has_the_decision_and_shows_answers_as_text(tmp_path, visit):
    judges = {HOSTILE: blind_to("value_swap"), "dull": dull}
    page = visit(simulated_log(tmp_path, judges, prefix=f"{HOSTILE} "))
    page.set_viewport_size({"width": 1280, "height": 900})
    expect(page.locator(".headline")).to_have_text(f"Use {HOSTILE}, by its own verdicts.")
    expect(page.locator("#advice .card mark")).to_have_text("In 1999.")
    expect(page.locator("#advice ol li").last).to_be_in_viewport()
    expect(page.locator("#suspects .card").first).to_contain_text("onerror=alert(1)>")
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator(".tiles li").last).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("table.ranking tbody th").last.bounding_box()["height"] < 100


@pytest.fixture
def hostile_run(reported):
    claims = [
        replace(
            c,
            claim=f"{HOSTILE} {c.claim}",
            evidence=(HOSTILE,),
            extras=json.dumps({HOSTILE: HOSTILE[: 40 + n % 2]}),
        )
        for n, c in enumerate(made_up_claims(12, kinds=["gold"]))
    ]
    variants = [
        replace(v, reason=v.reason and HOSTILE, graph_before=HOSTILE) for v in variants_of(claims)
    ]
    judges = {HOSTILE: hasty, f"{HOSTILE}2": careful}
    return reported(claims, judges, variants, dataset=HOSTILE)[0]


def test_users_text_stays_text_in_every_form(hostile_run, visit):
    page = visit(hostile_run)
    for place in ("header", "#findings", "#method", ".example dd", ".example dd + dt + dd", "pre"):
        expect(page.locator(place).first).to_contain_text(HOSTILE)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)

    markdown = hostile_run.store.read("report.md").decode()
    assert r"&lt;!channel&gt; {{ 7 \* 7 }} \| \*\*b\*\* \\input{x}" in markdown
    assert "<" not in markdown

    files = {
        name: hostile_run.store.read(name).decode("utf-8-sig")
        for name in hostile_run.store.list_folder("tables")
    }
    sheets = (
        csv.reader(io.StringIO(text)) for name, text in files.items() if name.endswith(".csv")
    )
    cells = {text for sheet in sheets for row in sheet for text in row}
    assert f"'{HOSTILE}" in cells
    assert not any(text.startswith("=") for text in cells)
    assert r"\textbackslash{}input\{x\} 5\%" in files["tables/accuracy.tex"]
    assert not any(r"\input" in text for name, text in files.items() if name.endswith(".tex"))


def test_the_csv_files_hold_the_figures_of_report_json(mixed_run):
    parts = json.loads(mixed_run.store.read("report.json"))["parts"]
    for name in ("results", "measures", "comparisons", "slices"):
        written = pd.read_csv(mixed_run.store.address(f"tables/{name}.csv"))
        expected = pd.json_normalize(parts, name, "part").dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(written, expected, check_like=True, check_dtype=False)


def test_every_row_of_a_latex_table_fills_its_columns(mixed_run):
    tables = [name for name in mixed_run.store.list_folder("tables") if name.endswith(".tex")]
    assert {"tables/accuracy.tex", "tables/accuracy-made.tex", "tables/generation.tex"} <= set(
        tables
    )
    for name in tables:
        latex = mixed_run.store.read(name).decode("ascii")
        columns = len(re.search(r"\\begin\{tabular\}\{(\w+)\}", latex)[1])
        for row in re.findall(r".*\\\\$", latex, re.MULTILINE):
            spans = [int(span) - 1 for span in re.findall(r"multicolumn\{(\d+)\}", row)]
            assert row.count(" & ") + 1 + sum(spans) == columns


@pytest.mark.parametrize(("limit", "has_every_table"), [(700_000, True), (200_000, False)])
def test_a_page_keeps_to_its_size_and_says_what_it_left_out(
    reported, visit, monkeypatch, limit, has_every_table
):
    monkeypatch.setattr(rendering, "MAX_PAGE_BYTES", limit)
    run, content = reported(made_up_claims(80, kinds=["gold"], evidence_words=600))
    page = visit(run)
    assert 0.95 * limit < len(run.store.read("report.html")) < limit
    assert page.locator("#comparisons").count() == has_every_table
    worst = min(content["results"], key=lambda row: row["accuracy"])
    cell(page, worst["judge"], worst["attack"]).click()
    expect(page.locator("#matches")).to_contain_text(
        f"of the run's {worst['n'] - worst['correct']} such"
    )
    expect(page.locator(".example").first).to_be_visible()
