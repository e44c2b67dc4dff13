import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from adversem_core.config.loading import drop_unset, load_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "settings.md"


def config(tmp_path, text, name="settings.yaml", encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return tmp_path / name


def test_flags_win_over_the_file_and_the_file_over_the_run(tmp_path):
    path = config(tmp_path, "seed: 2\ntrain:\n  steps: 5\n  batch_size: 2\n")
    stored = {"seed": 1, "train": {"steps": 9, "lora_rank": 4}}
    settings = load_settings(
        path,
        overrides=drop_unset({"seed": None, "train": {"batch_size": 3, "steps": None}}),
        base=stored,
    )
    train = settings.train
    assert (settings.seed, train.steps, train.batch_size, train.lora_rank) == (2, 5, 3, 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_does_not_turn_labels_into_booleans(tmp_path, encoding):
    text = "ingest:\r\n  labels: {no: REFUTES, 1: SUPPORTS}\r\ngenerate:\r\n  entailment_model: null\r\n"
    settings = load_settings(config(tmp_path, text, encoding=encoding))
    assert settings.ingest.labels == {"no": "REFUTES", "1": "SUPPORTS"}
    assert settings.generate.entailment_model is None


def test_yaml_keeps_labels_as_they_are_written(tmp_path):
    names = ["0", "false", "1.10", "007"]
    text = "ingest:\n  labels:\n" + "".join(f"    {name}: REFUTES\n" for name in names)
    assert list(load_settings(config(tmp_path, text)).ingest.labels) == names


def test_an_override_can_set_a_null():
    base = Settings(limit=5, generate={"attacks": ["hedge_keep"]})
    nulls = {"limit": None, "generate": {"entailment_model": None}}
    assert load_settings(overrides=nulls, base=base) == Settings(
        generate={"attacks": ["hedge_keep"], "entailment_model": None}
    )


def test_toml(tmp_path):
    assert load_settings(config(tmp_path, "[train]\nsteps = 7\n", "settings.toml")).train.steps == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trian:\n  steps: 5", "trian: no such setting"),
        ("train:\n  steps: 0", "train.steps: Input should be greater"),
        ("seed: 1\nseed: 2", "seed is set twice"),
        ("seed: [1", "line 1"),
        ("- 1", "settings by name"),
        ("ingest: {dev_share: 0.6, test_share: 0.6}", "more than 1"),
    ],
)
def test_a_mistake_names_the_file_and_the_setting(tmp_path, text, message):
    with pytest.raises(AdversemError, match=f"settings.yaml.*{message}"):
        load_settings(config(tmp_path, text))


def test_the_docs_list_every_setting():
    page = PAGE.read_text(encoding="utf-8")
    for name, value in Settings():
        names = (
            [f"{name}.{inner}" for inner, _ in value] if isinstance(value, BaseModel) else [name]
        )
        assert [each for each in names if f"`{each}`" not in page] == []


def run_page_script(*arguments):
    command = [sys.executable, ROOT / "scripts" / "write_settings_page.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_settings_page_is_current():
    result = run_page_script("--check")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_stale_settings_page_is_noticed_and_rewritten(tmp_path):
    current, copy = PAGE.read_text(encoding="utf-8"), tmp_path / "settings.md"
    copy.write_text(current.replace("| 0.25 |", "| 0.3 |"), encoding="utf-8")
    result = run_page_script(copy, "--check")
    assert result.returncode == 1
    assert "is stale" in result.stderr
    run_page_script(copy)
    assert copy.read_text(encoding="utf-8") == current
