import csv
import json
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

from adversem_cli.main import main
from adversem_core import stages
from adversem_core.errors import AdversemError
from adversem_core.labels import Label
from adversem_core.records import Claim, Split
from adversem_core.review.agreement import compare_reviewers, measure_label_agreement
from adversem_core.review.freezing import freeze_reviewed
from adversem_core.review.items import ReviewItem, sample_items
from adversem_core.review.reviews import import_sheet, read_current_reviews
from adversem_core.review.sheets import read_sheet, write_sheet
from adversem_core.stages import RunFolder
from adversem_core.store.run import REVIEWS, VARIANTS

OTHER = {"SUPPORTS": "REFUTES", "REFUTES": "SUPPORTS"}


@pytest.fixture
def rows(finished_run, tmp_path):
    """An exported sheet, filled in by a reviewer who agrees with every label."""
    out = tmp_path / "sheet.csv"
    assert (
        main(
            [
                "review",
                "export",
                finished_run.location,
                "--out",
                str(out),
                "--per-attack",
                "4",
                "--sound-only",
                "--show-labels",
            ]
        )
        == 0
    )
    with out.open(encoding="utf-8-sig", newline="") as stream:
        exported = sorted(csv.DictReader(stream), key=lambda row: row["attack"])
    return [{**row, "your_label": row["proposed_label"], "grammatical": "yes"} for row in exported]


@pytest.fixture
def submit(finished_run, tmp_path):
    def submitted(rows, reviewer="model A", kind="model"):
        with (tmp_path / "filled.csv").open("w", encoding="utf-16", newline="") as stream:
            csv.writer(stream, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
        return import_sheet(finished_run, tmp_path / "filled.csv", reviewer, kind)

    return submitted


def test_a_sample_is_even_across_attacks_and_labels_and_from_the_test_split(finished_run):
    items = sample_items(finished_run, per_attack=4, seed=0)
    strata = Counter((item.attack, item.label) for item in items if item.label)
    assert set(strata.values()) == {2}
    assert {attack for attack, _ in strata} == {
        "original",
        "negation_addition",
        "hedge_keep",
        "hedge_flip",
    }
    assert {item.claim.split for item in items} == {"test"}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_blind_sheet_gives_nothing_away_and_holds_no_formula(tmp_path, suffix):
    item = ReviewItem(Claim("1", "f", Split.TEST, "=1+1 is two.", ("@SUM(A1)\x07",), Label.REFUTES))
    write_sheet(path := tmp_path / f"sheet{suffix}", [item], hide_labels=True)
    (row,) = read_sheet(path)
    assert {name for name, value in row.fields.items() if value} == {"item", "evidence", "sentence"}
    if suffix == ".csv":
        assert (row.fields["sentence"][:2], row.fields["evidence"][:2]) == ("'=", "'@")
    else:
        assert [cell.data_type for cell in openpyxl.load_workbook(path).active[2][:3]] == ["s"] * 3
    with pytest.raises(AdversemError, match="may hold a reviewer's work"):
        write_sheet(path, [item], hide_labels=True)


@pytest.mark.parametrize("flags", [[], ["--hide-labels"]])
def test_a_sheet_is_blind_by_default(finished_run, tmp_path, flags):
    out = tmp_path / "sheet.csv"
    assert main(["review", "export", finished_run.location, "--out", str(out), *flags]) == 0
    filled = {name for row in read_sheet(out) for name, value in row.fields.items() if value}
    assert filled == {"item", "evidence", "sentence"}


def without_labels(rows):
    return [{name: row[name] for name in ("item", "sentence", "your_label")} for row in rows]


def test_unblinded_answers_never_pass_for_blind(finished_run, rows, submit, tmp_path, capsys):
    def card(name):
        frozen = freeze_reviewed(finished_run, str(tmp_path / name), "Trial", "1.0")
        return frozen.store.read("README.md").decode()

    submit(without_labels(rows), "blind")
    assert "The review was blind" in card("first")
    submit(rows[:6], "sighted")
    submit(without_labels(rows[:3]), "sighted")
    submit([{**row, "proposed_label": ""} for row in rows[6:8]], "told the attack")
    assert main(["review", "agreement", finished_run.location]) == 0
    printed, text = capsys.readouterr().out, card("second")
    assert "**The review was not blind**, or not known to be, for 8 of its 20 answers" in text
    for shown in (printed, text):
        blind, sighted = shown.split("Answers given with the proposed label in view")
        assert re.findall(r"all sound\W+(\d+)", blind + sighted) == ["8", "8"]
        assert "On 6 of them, one or both may have seen the proposed label" in shown


def test_answers_stored_without_a_record_of_it_are_not_called_blind(
    finished_run, rows, submit, capsys
):
    submit(without_labels(rows))
    finished_run.write(REVIEWS, [replace(r, blind=None) for r in finished_run.read(REVIEWS)])
    assert main(["review", "agreement", finished_run.location]) == 0
    assert capsys.readouterr().out.startswith("Answers that may have been given with the proposed")


def test_answers_in_a_workbook_are_imported(finished_run, tmp_path):
    write_sheet(path := tmp_path / "sheet.xlsx", sample_items(finished_run, 1, 0), hide_labels=True)
    book = openpyxl.load_workbook(path)
    book.active["D2"] = " refutes"
    book.save(path)
    assert import_sheet(finished_run, path, "model A", "model") == (1, book.active.max_row - 2)


def test_agreement_with_the_labels_and_between_reviewers(finished_run, rows, submit):
    submit(rows)
    submit([{**rows[0], "your_label": OTHER[rows[0]["your_label"]]}, *rows[1:]], "model B")
    reviewed = read_current_reviews(finished_run)
    agreed = {row.group: row.cells[4] for row in measure_label_agreement(reviewed)}
    assert (agreed["hedge_keep"], agreed["original"], agreed["all with the label flipped"]) == (
        "7/8",
        "8/8",
        "8/8",
    )
    (pair,) = compare_reviewers(reviewed)
    assert (pair.shared, pair.agreed, round(pair.kappa, 2)) == (12, 11, 0.82)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"your_label": "maybe"}, "unknown label"),
        ({"item": "item-0"}, "has no sentence"),
        ({"sentence": "Something else."}, "under corrected_sentence"),
        ({"your_label": ""}, "partly answered"),
    ],
)
def test_a_bad_answer_stores_nothing(finished_run, rows, submit, change, message):
    with pytest.raises(AdversemError, match=f"row 3: .*{message}"):
        submit([rows[0], {**rows[1], **change}])
    assert not finished_run.store.exists("reviews")


def test_a_frozen_set_can_be_moved_and_evaluated_but_never_trained_on(
    finished_run, rows, submit, quick, tmp_path
):
    rows[0] |= {"corrected_sentence": "A better sentence.", "your_label": "NEI"}
    rows[1] |= {"your_label": "drop"}
    rows[2] |= {"grammatical": "no"}
    submit(rows)
    freeze_reviewed(finished_run, str(tmp_path / "set"), "Trial", "1.0")
    shutil.rmtree(finished_run.location)
    frozen = RunFolder.open(shutil.move(tmp_path / "set", tmp_path / "elsewhere"))

    labels = {variant.text: variant.label for variant in frozen.read(VARIANTS)}
    assert labels == {
        "A better sentence.": "NOT_ENOUGH_INFO",
        **{r["sentence"]: r["your_label"] for r in rows[3:8]},
    }
    card = Path(frozen.store.address("README.md")).read_text(encoding="utf-8")
    assert all(
        part in card
        for part in ("# Trial 1.0", "**model-labelled**", "model A, a model", "Apache 2.0")
    )
    stages.evaluate(frozen, quick)
    stages.report(frozen, quick)
    overall = json.loads(Path(frozen.store.address("report.json")).read_text())["overall"]
    assert [(result["basis"], result["n"]) for result in overall] == [("sound", 6), ("all", 6)]

    for stage in (stages.train, stages.generate, stages.ingest):
        with pytest.raises(AdversemError, match=r"frozen test set Trial 1\.0"):
            stage(frozen, quick)
    assert main(["run", frozen.location, "--out", str(tmp_path / "new")]) == 2
    frozen.write(VARIANTS, list(frozen.read(VARIANTS))[1:])
    with pytest.raises(AdversemError, match="changed since the set was frozen"):
        stages.evaluate(frozen, quick)


def test_reviewers_who_disagree_settle_nothing(finished_run, rows, submit, tmp_path):
    submit(rows)
    submit([{**rows[0], "your_label": OTHER[rows[0]["your_label"]]}], "model B")
    frozen = freeze_reviewed(finished_run, str(tmp_path / "set"), "Trial", "1.0")
    assert {variant.text for variant in frozen.read(VARIANTS)} == {
        row["sentence"] for row in rows[1:8]
    }
