"""The gate, through the command with its flows replaced. tests/command/test_flows.py uses Prefect."""

import random
import re
from fractions import Fraction
from itertools import combinations

import pytest
from judged_runs import NS, R, S, Webhook, reported_run, right, wrong_on
from simulated_log import blind_to, dull, perfect, sharp, simulated_log, strict

from adversem_cli.main import main
from adversem_core import stages
from adversem_core.evaluation.compare import compare_runs
from adversem_core.evaluation.gate import _list_estimate


def shaky(number, attack):
    """Right on 28 of 40 sound variants, and on 14 of each attack's."""
    return wrong_on(attack or "", range(6))(number, attack)


@pytest.mark.parametrize(("floor", "code"), [("0.7", 0), ("70", 0), ("0.701", 4), ("70.1%", 4)])
def test_every_judge_must_meet_the_floor(tmp_path, capsys, floor, code):
    run = reported_run(tmp_path, {"good": right, "shaky": shaky})
    assert main(["report", run.location, "--fail-under", floor]) == code
    output, errors = capsys.readouterr()
    assert "good is right on 40 of 40 sound variants" in output
    assert "shaky is right on 28 of 40 sound variants (70.0%)" in (errors if code else output)


@pytest.mark.parametrize("floor", ["", "high", "nan", "inf", "-0.1", "1.01", "101", "1e999999999"])
def test_a_floor_that_cannot_be_read(tmp_path, capsys, floor):
    assert main(["run", "--out", str(tmp_path / "run"), f"--fail-under={floor}"]) == 2
    assert "--fail-under" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_training_baselines_are_exempt_from_the_gate(tmp_path):
    run = reported_run(tmp_path, {"base": shaky, "regular": shaky, "adversarial": right})
    assert main(["report", run.location, "--fail-under", "1"]) == 0
    assert main(["report", reported_run(tmp_path, {"base": shaky}).location, "--fail-under=1"]) == 4


def test_one_attack_that_always_works_is_not_hidden_by_the_others(tmp_path, capsys):
    attacks = ["negation_addition", *[f"harmless_{n}" for n in range(9)]]
    run = reported_run(tmp_path, {"mine": wrong_on("negation_addition")}, attacks=attacks)
    assert run.report()["overall"][0]["accuracy"] == 0.9
    assert main(["report", run.location, "--fail-under", "0.8"]) == 4
    assert "resists 0 of 20 negation_addition variants" in capsys.readouterr().err


def test_one_attack_that_is_never_answered_fails(tmp_path, capsys):
    def judge(number, attack):
        return None if attack == "negation_addition" else right(number, attack)

    attacks = ["negation_addition", *[f"harmless_{n}" for n in range(20)]]
    run = reported_run(tmp_path, {"mine": judge}, attacks=attacks)
    assert main(["report", run.location, "--fail-under", "0.8"]) == 4
    assert "mine answers 0 of 20 negation_addition variants" in capsys.readouterr().err


def test_one_attack_that_is_low_by_chance_fails_no_judge(tmp_path):
    run = reported_run(tmp_path, {"mine": wrong_on("negation_addition", range(6))})
    assert main(["report", run.location, "--fail-under", "0.8"]) == 0


def test_accuracy_does_not_hide_attack_success(tmp_path, capsys):
    def judge(number, attack):  # its errors on variants all follow a right verdict on the claim
        if attack is None:
            return S if number < 16 else R
        return wrong_on(attack, range(4))(number, attack)

    assert (
        main(["report", reported_run(tmp_path, {"mine": judge}).location, "--fail-under=.8"]) == 4
    )
    assert "\nmine resists 24 of 32 variants whose claim it got" in capsys.readouterr().err


@pytest.mark.parametrize(("silent", "code"), [(1, 0), (2, 4)])
def test_too_many_unanswered_fail_whatever_the_floor(tmp_path, capsys, silent, code):
    judges = {"mine": lambda number, attack: None if number < silent else right(number, attack)}
    run = reported_run(tmp_path, judges)
    for floor in ("0", "1"):
        assert main(["report", run.location, "--fail-under", floor]) == code
    assert ("mine left 8 of 80 sentences unanswered" in capsys.readouterr().err) == bool(code)


@pytest.mark.parametrize(
    ("on_the_log", "code", "words"),
    [
        (right, 0, "is consistent on 40 of 40 variants of claims with no label"),
        (lambda *_: S, 4, "is consistent on 20 of 40 variants of claims with no label"),
        (lambda *_: NS, 4, "supports too few of them"),
        (lambda number, _: S if number < 26 else NS, 4, "6 of 12 variants of the claims that it"),
    ],
)
def test_claims_copied_from_the_evidence_pass_no_judge(tmp_path, capsys, on_the_log, code, words):
    def judge(number, attack):
        return (right if number < 20 else on_the_log)(number, attack)

    run = reported_run(tmp_path, {"mine": judge}, range(40), has_labels=False, made=range(20))
    assert (run.report()["part"], run.report()["overall"][0]["accuracy"]) == ("made", 1)
    assert main(["report", run.location, "--fail-under", "0.8"]) == code
    assert words in "".join(capsys.readouterr())


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_judge_with_no_figure_fails_the_gate(tmp_path, capsys, has_labels):
    run = reported_run(tmp_path, {"mine": right}, attacks=["hedge_flip"], has_labels=has_labels)
    assert main(["report", run.location, "--fail-under", "0"]) == 4
    assert "mine has no accuracy to test" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--fail-under=0"]])
def test_a_damaged_report_gets_a_message(tmp_path, capsys, flags):
    run = reported_run(tmp_path, {"mine": right})
    run.store.write("report.json", b'{"judges": [')
    assert main(["report", run.location, *flags]) == 2
    assert "report.json is missing or damaged" in capsys.readouterr().err


def test_a_failed_post_hides_neither_the_results_nor_the_gate(tmp_path, capsys, monkeypatch):
    command = ["report", reported_run(tmp_path, {"mine": shaky}).location]
    with Webhook() as hook:
        monkeypatch.setenv("ADVERSEM_WEBHOOK_URL", hook.url)
        hook.replies = [(404, {})] * 2
        for flags, code in (([], 6), (["--fail-under=0.9"], 4)):
            assert main([*command, *flags]) == code
            output, errors = capsys.readouterr()
            assert "Report: " in output
            assert "The webhook post failed: the reply was 404" in errors
        assert (main([*command, "--no-post"]), len(hook.posts)) == (0, 2)
        assert (main([*command, "--fail-under=0.9"]), len(hook.posts)) == (4, 3)


def test_stored_settings_make_the_same_post(tmp_path, monkeypatch):
    run = reported_run(tmp_path, {"mine": right})
    with Webhook() as hook:
        monkeypatch.setenv("MY_HOOK", hook.url)
        stages.post(run, stages.Settings(post={"webhook": "MY_HOOK"}))
        assert (main(["report", run.location]), len(hook.posts)) == (0, 1)
        assert (main(["report", run.location, "--since", run.location]), len(hook.posts)) == (0, 2)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("post: {slack: 'https://127.0.0.1/s3cret'}", "an address is a secret"),
        ("post: {link_base: 'https://me:s3cret@127.0.0.1/'}", "no password"),
        ("post: {slack: NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE is not set"),
        ("post: {webhook: MY_HOOK}", "MY_HOOK holds no http"),
    ],
)
def test_bad_settings_stop_before_any_work(tmp_path, capsys, monkeypatch, config, message):
    monkeypatch.setenv("MY_HOOK", "127.0.0.1/s3cret")
    (tmp_path / "c.yaml").write_text(config)
    assert main(["run", "--out", str(tmp_path / "run"), "--config", str(tmp_path / "c.yaml")]) == 2
    errors = capsys.readouterr().err
    assert message in errors
    assert "s3cret" not in errors
    assert not (tmp_path / "run").exists()


def test_flagging_the_whole_log_does_not_meet_the_floor(tmp_path):
    run = simulated_log(tmp_path, {"perfect": perfect, "strict": strict})
    estimates = [_list_estimate(run.report(), judge)[0] for judge in ("perfect", "strict")]
    assert [each.meets(Fraction(4, 5)) for each in estimates] == [True, False]


@pytest.mark.parametrize(
    ("before", "after", "share", "fallen"),
    [
        (sharp, sharp, 0.3, []),
        (dull, sharp, 0.3, []),
        (perfect, strict, 0.3, ["Balanced accuracy on real answers"]),
        (perfect, lambda row: False, 0, ["Balanced accuracy on real answers"]),
        (
            perfect,
            blind_to("value_swap"),
            0.3,
            ["Right on all variants", "Right on a wrong number or date (value_swap)"],
        ),
    ],
)
def test_the_baseline_gate_names_what_fell(tmp_path, capsys, before, after, share, fallen):
    old, new = (
        simulated_log(tmp_path / name, {"<b>|": judge}, share=share)
        for name, judge in (("old", before), ("new", after))
    )
    assert main(["report", new.location, "--baseline", old.location]) == (5 if fallen else 0)
    summary = new.store.read("gate.md").decode()
    assert re.findall(r"(?m)^\| ([^|]+) \| \d.*fell", summary) == fallen
    assert summary.startswith(r"### Failed: &lt;b&gt;\| fell" if fallen else "### Passed")
    assert summary in capsys.readouterr().out
    assert "Mill" not in summary
    main(["compare", old.location, new.location, "--markdown"])
    assert capsys.readouterr().out == summary

    stages.report(new, stages.Settings(seed=1))
    assert not new.store.exists("gate.md")


def test_a_noisy_judge_that_has_not_changed_keeps_its_estimate(tmp_path):
    draws = random.Random(0)

    def noisy(row):
        return (not row.is_bad) == (draws.random() < 0.85)

    runs = [simulated_log(tmp_path / str(n), {"j": noisy}, size=60) for n in range(5)]
    changes = [compare_runs(*pair).judges[0].changes[-1] for pair in combinations(runs, 2)]
    assert {(each.attack, each.verdict) for each in changes} == {("balanced accuracy", "unclear")}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--baseline", "RUN"], "The baseline is the run itself"),
        (["--false-alarms", "1"], "1% or 100%"),
        (["--false-alarms", "0%"], "above 0"),
        (["--false-alarms", "few"], "Cannot read --false-alarms 'few'"),
    ],
)
def test_flags_that_would_gate_nothing_are_refused(tmp_path, capsys, flags, words):
    run = reported_run(tmp_path, {"j": right})
    assert main(["report", run.location, *(e.replace("RUN", run.location) for e in flags)]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("judges", "size", "words"),
    [
        (
            {"a": perfect, "renamed": strict},
            60,
            "The baseline has no judge renamed; it has a and b.",
        ),
        ({"a": perfect}, 20, "Only 80 answers and variants are in both runs"),
    ],
)
def test_a_baseline_that_would_test_little_passes_nothing(tmp_path, capsys, judges, size, words):
    old = simulated_log(tmp_path / "old", {"a": perfect, "b": perfect}, 60)
    new = simulated_log(tmp_path / "new", judges, size)
    new.store.write("gate.md", b"### Passed")
    assert main(["report", new.location, "--baseline", old.location]) == 2
    printed = capsys.readouterr()
    assert words in printed.err and "Report: " in printed.out
    assert not new.store.exists("gate.md")
