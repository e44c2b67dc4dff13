"""The command around the flows. tests/command/test_flows.py has it with Prefect."""

from contextlib import nullcontext

import pytest
from judged_runs import Webhook, reported_run, right, wrong_on

from adversem_cli.main import main
from adversem_core import stages
from adversem_core.stages import Run

SHAKY = wrong_on("negation_addition", range(12))  # right on 28 of 40 sound variants


@pytest.fixture(autouse=True)
def _without_an_orchestrator(monkeypatch):
    monkeypatch.setattr("adversem_prefect.flows.connection.prefect_server", nullcontext)
    monkeypatch.setattr(
        "adversem_prefect.flows.stages.report", lambda at, how: stages.post(Run.open(at), how)
    )


@pytest.mark.parametrize(("floor", "code"), [("0.7", 0), ("70", 0), ("0.701", 4), ("70.1%", 4)])
def test_every_judge_must_meet_the_floor(tmp_path, capsys, floor, code):
    run = reported_run(tmp_path, {"good": right, "shaky": SHAKY})
    assert main(["report", run.location, "--fail-under", floor]) == code
    output, errors = capsys.readouterr()
    assert "good is right on 40 of 40 sound variants" in output
    assert "shaky is right on 28 of 40 sound variants (70.0%)" in (errors if code else output)


@pytest.mark.parametrize("floor", ["", "high", "nan", "inf", "-0.1", "1.01", "101", "1e999999999"])
def test_a_floor_that_cannot_be_read(tmp_path, capsys, floor):
    assert main(["run", "--out", str(tmp_path / "run"), f"--fail-under={floor}"]) == 2
    assert "--fail-under" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_the_baselines_of_training_are_not_held_to_it(tmp_path):
    run = reported_run(tmp_path, {"base": SHAKY, "regular": SHAKY, "adversarial": right})
    assert main(["report", run.location, "--fail-under", "1"]) == 0
    assert main(["report", reported_run(tmp_path, {"base": SHAKY}).location, "--fail-under=1"]) == 4


@pytest.mark.parametrize("options", [{"attacks": ["hedge_flip"]}, {"has_labels": False}])
def test_no_figure_does_not_pass(tmp_path, capsys, options):
    run = reported_run(tmp_path, {"mine": right}, **options)
    assert main(["report", run.location, "--fail-under", "0"]) == 4
    assert "mine has no accuracy to test" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--fail-under=0"]])
def test_a_damaged_report_gets_a_message(tmp_path, capsys, flags):
    run = reported_run(tmp_path, {"mine": right})
    run.store.write("report.json", b'{"judges": [')
    assert main(["report", run.location, *flags]) == 2
    assert "report.json is missing or damaged" in capsys.readouterr().err


def test_a_failed_post_hides_neither_the_results_nor_the_gate(tmp_path, capsys, monkeypatch):
    command = ["report", reported_run(tmp_path, {"mine": SHAKY}).location]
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
