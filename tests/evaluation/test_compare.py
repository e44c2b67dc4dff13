import json
import random
from dataclasses import replace

import pytest
from judged_runs import NEI, NS, R, S, judged_run, right, wrong_on
from scipy.stats import binomtest

from adversem_cli.main import main
from adversem_core.analysis.trials import read_trials
from adversem_core.evaluation.answers import build_answers
from adversem_core.evaluation.compare import compare_answers
from adversem_core.stages import RunFolder

NEGATION, POOLED = "negation_addition", "all attacks"


@pytest.fixture
def make(tmp_path):
    def make(judges, **options):
        folder = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
        named = judges if isinstance(judges, dict) else {"mine": judges}
        return judged_run(folder, named, **options).location

    return make


@pytest.fixture
def compare(capsys):
    """The exit code, the JSON, and the first judge's rows by attack."""

    def compare(*arguments):
        code = main(["compare", *arguments, "--json"])
        found = json.loads(capsys.readouterr().out)
        return code, found, {row["attack"]: row for row in found["judges"][0]["changes"]}

    return compare


def test_a_significant_drop_fails_and_a_rise_or_a_small_drop_does_not(make, compare, capsys):
    good, bad = make(right), make(wrong_on(NEGATION, range(12)))
    code, found, rows = compare(good, bad)
    assert (code, found["fell"], found["version"]) == (5, True, 1)
    assert {attack: (row["n"], row["after"], row["verdict"]) for attack, row in rows.items()} == {
        POOLED: (40, 0.7, "fell"),
        "original": (20, 1, "unclear"),
        "focus_shift": (20, 1, "unclear"),
        NEGATION: (20, 0.4, "fell"),
        "balanced accuracy": (20, pytest.approx(0.7), "fell"),
    }
    assert rows[NEGATION]["p_corrected"] == pytest.approx(3 * binomtest(0, 12).pvalue)
    assert compare(bad, good)[0] == compare(good, make(wrong_on(NEGATION, range(3))))[0] == 0

    assert main(["compare", good, bad]) == 5
    output, errors = capsys.readouterr()
    assert (
        errors == "mine fell significantly on: all attacks, negation_addition, balanced accuracy.\n"
    )
    assert "20   100.0   40.0  -60.0 (-78.1 to -34.2)" in output


def test_a_drop_on_one_attack_is_not_hidden_by_a_rise_on_another(make, compare):
    code, _, rows = compare(make(wrong_on("focus_shift")), make(wrong_on(NEGATION)))
    assert (code, rows[POOLED]["difference"], rows[NEGATION]["verdict"]) == (5, 0, "fell")


def test_variants_are_paired_by_content_though_ids_shift_and_the_data_grows(make, compare):
    judge = wrong_on(NEGATION, range(15, 100))
    code, found, rows = compare(make(judge), make(judge, numbers=[*range(60, 4, -1), 5]))
    counts = [found["judges"][0][name] for name in ("shared", "only_before", "only_after")]
    assert (code, counts) == (0, [15 * 4, 5 * 4, 42 * 4])
    assert rows[NEGATION]["before"] == rows[NEGATION]["after"] == 10 / 15


def test_sentences_that_either_run_puts_in_one_family_count_as_one(make, compare, capsys):
    before = make(right, family=lambda number: str(number // 2))
    after = make(wrong_on(NEGATION), family=lambda number: str(number % 10))
    assert compare(before, after)[2][POOLED]["families"] == 5
    assert main(["compare", before, after]) == 0
    assert "fewer than 6 families in common" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"text": "Other claim {}."}, "share no variant"),
        ({"attacks": [NEGATION]}, {"attacks": ["focus_shift"]}, "share no variant"),
        ({}, {"has_labels": False}, "share no variant"),
        ({}, {"attacks": ["hedge_flip"]}, "--basis all"),
        ({"has_labels": False}, {"has_labels": False, "attacks": ["hedge_flip"]}, "no label"),
    ],
)
def test_nothing_to_compare_is_an_error(make, capsys, first, second, message):
    assert main(["compare", make(right, **first), make(right, **second)]) == 2
    assert message in capsys.readouterr().err


def test_conventional_labels_count_only_when_asked(make, compare):
    runs = make(right), make(wrong_on("hedge_flip"))
    assert (compare(*runs)[0], compare(*runs, "--basis", "all")[0]) == (0, 5)


def test_pairing_judges(make, compare, capsys):
    bad = wrong_on(NEGATION)
    both, lone = make({"a": right, "b": bad}), make({"c": bad})
    assert compare(both, make({"b": bad, "d": bad}))[1]["not_compared"] == ["a", "d"]
    assert compare(both, both, "--pair", "b", "a")[1]["not_compared"] == []
    assert compare(both, both, "--pair", "b", "a", "--pair", "a", "b")[0] == 5
    assert compare(make(right), lone)[0] == 5
    assert main(["compare", both, lone]) == main(["compare", both, lone, "--pair", "c", "a"]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "share no judge" in first
    assert "Choose from: a, b." in second


def test_an_outage_lowers_the_share_answered_and_not_accuracy(make, compare, capsys):
    runs = make(right), make(lambda number, attack: None if number < 9 else right(number, attack))
    code, found, rows = compare(*runs)
    assert (code, rows[POOLED]["unanswered_after"], rows[POOLED]["after"]) == (5, 18, 1)
    assert [name for name, row in rows.items() if row["verdict"] == "fell"] == ["share answered"]
    assert rows["share answered"]["after"] == 11 / 20
    assert found["judges"][0]["changed_verdicts"]["count"] == 0
    main(["compare", *runs])
    assert "0, 18" in capsys.readouterr().out


def test_a_judge_gains_nothing_by_merging_labels(make, compare):
    merging, vague = (make(wrong_on(NEGATION, verdict=verdict)) for verdict in (NS, NEI))
    code, found, rows = compare(merging, vague)
    assert (code, found["judges"][0]["is_rescored"], rows[NEGATION]["after"]) == (0, True, 1)
    assert compare(make(right), vague)[0] == 5


def test_the_noise_floor_is_shown(make, compare, capsys):
    runs = make(right), make(right, again=wrong_on(NEGATION, range(8)))
    (judge,) = compare(*runs)[1]["judges"]
    assert (judge["noise_before"], judge["noise_after"]["share"]) == (None, 8 / 80)
    main(["compare", *runs])
    assert "not measured before, 10.0% (" in capsys.readouterr().out


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_judge_that_answers_nothing_is_a_regression(make, compare, has_labels):
    code, _, rows = compare(*(make(j, has_labels=has_labels) for j in (right, lambda *_: None)))
    assert (code, list(rows)) == (5, ["share answered"])


def test_without_labels_self_consistency_is_compared(make, compare):
    before, after = (make(judge, has_labels=False) for judge in (right, lambda *_: S))
    code, _, rows = compare(before, after)
    assert (code, rows[NEGATION]["part"], rows[NEGATION]["after"]) == (5, "unlabelled", 0)
    assert set(rows) == {POOLED, NEGATION, "focus_shift", "balanced accuracy"}


def test_an_unchanged_but_noisy_judge_seldom_fails(make):
    answers = build_answers(read_trials(RunFolder.open(make(right, family=lambda n: str(n // 2)))))
    draws = random.Random(0)

    def noisy():
        skills = {answer.family: draws.betavariate(1, 0.5) for answer in answers}
        return [replace(a, is_right=draws.random() < skills[a.family]) for a in answers]

    assert 0 < sum(compare_answers(noisy(), noisy()).fell for _ in range(200)) <= 12


def test_a_run_on_s3_and_one_that_is_not_evaluated(make, compare, bucket, capsys):
    remote = judged_run(f"{bucket}/run", {"mine": lambda *_: R})
    assert compare(make(right), remote.location)[0] == 5
    with remote.replace_outputs("evaluate"):
        assert main(["compare", make(right), remote.location]) == 2
    assert "evaluate stage has not finished" in capsys.readouterr().err
