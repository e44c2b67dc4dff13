"""Writing judge files, such as the one that holds a run's recommended judge and its threshold."""

import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.evaluation.load_judges import create_judges, list_run_judge_files
from adversem_core.judges.judge_file import MAX_NAME_LENGTH, OWN_JUDGES, JudgeFile, to_rating
from adversem_core.llm.engine import open_engine
from adversem_core.progress import log_progress
from adversem_core.store.run import CLAIMS, RunFolder, load_carried_settings

_HEADER = "# Written by adversem choose.\n"


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Choose a string's style. Only double quotes keep every kind of line break as it is."""
        is_prose = data.replace("\n", "").isprintable()
        style = '"' if not is_prose else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def render_judge_file(file: JudgeFile, path: Path, header: str) -> str:
    """Return *file* as YAML with any examples last, and a model path that is valid from *path*."""
    entries: dict[str, Any] = file.model_dump(mode="json", exclude_defaults=True)
    is_moved = path.parent.resolve() != (file.path.parent if file.path else Path()).resolve()
    target = file.resolve_path(file.target)
    if is_moved and file.judge_class.is_path(target) and Path(target).exists():
        entries["judge"] = f"{file.judge_class.kind}:{Path(target).resolve()}"
    entries = dict(sorted(entries.items(), key=lambda entry: entry[0] == "examples"))
    body = yaml.dump(entries, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)
    return header + body


def require_writable(path: Path, header: str) -> None:
    """Raise unless *path* can be written. A file that begins with *header* may be there already."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise AdversemError(f"Cannot write {path}. Give --out a name that ends in .yaml.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise AdversemError(f"Cannot write in {path.parent}. Give --out a file in another folder.")
    if os.path.lexists(path) and not (
        path.is_file() and path.read_bytes().startswith(header.encode())
    ):
        raise make_exists_error(path)


def make_exists_error(path: Path) -> AdversemError:
    """Return the error for a file that is not ours to replace."""
    return AdversemError(f"{path} is there already, and is left alone. Give another --out.")


def write_chosen_judge(run: RunFolder, path: Path, name: str | None = None) -> JudgeFile:
    """Write the run's recommended judge, or the one *name*d, with its threshold. Return what was written.

    A file from an earlier call is replaced if it differs in nothing but the threshold.
    """
    require_writable(path, _HEADER)
    ranked = _find_ranked(run, name)
    settings = Settings.model_validate(load_carried_settings(run))
    files = {each.title: each for each in list_run_judge_files(run, settings)}
    if (tested := files.get(ranked["judge"])) is None:
        raise _make_changed_error(run, ranked["judge"])
    rating = None if ranked["threshold"] is None else to_rating(ranked["threshold"], tested.scale)
    is_named = tested.title not in OWN_JUDGES and len(tested.title) <= MAX_NAME_LENGTH
    chosen = tested.model_copy(
        update={"threshold": rating, "name": tested.title if is_named else None}
    )
    text = render_judge_file(chosen, path, _HEADER)
    if path.exists() and _drop_threshold(path.read_text("utf-8", "replace")) != _drop_threshold(
        text
    ):
        raise make_exists_error(path)
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, suffix=".yaml") as draft:
        print(text, file=draft, flush=True)
        _require_same_judge(run, settings, tested, draft.name)
    if path.exists() and (old := JudgeFile.from_spec(str(path)).threshold) != rating:
        log_progress(f"The threshold in {path} was {old}.")
    path.write_text(text, encoding="utf-8")
    return chosen


def _drop_threshold(text: str) -> list[str]:
    return [line for line in text.splitlines() if not line.startswith("threshold: ")]


def _find_ranked(run: RunFolder, name: str | None) -> dict[str, Any]:
    run.require_finished("report")
    if "ranking" not in (report := run.report()):
        raise AdversemError(f"That report has no ranking. Run: adversem report {run.location}")
    ranking, advice = {row["judge"]: row for row in report["ranking"]}, report["recommendation"]
    if not ranking or not (name := name or advice["judge"]):
        anyway = " To take one all the same, name it with --judge." * bool(ranking)
        raise AdversemError(f"{advice['summary'][0]}{anyway}")
    if name.startswith("overlap:") and name not in ranking:
        raise AdversemError(
            f"{name} was not tested as a judge. Add it to --judge, and evaluate again."
        )
    if name not in ranking:
        raise unknown_name_error("judge", name, ranking)
    if (row := dict(ranking[name]))["is_constant"]:
        raise AdversemError(
            f"{name} gave the same score or verdict every time, so no threshold helps."
        )
    if name != advice["judge"]:
        over = "" if row["is_within_budget"] else " It is over the budget for false alarms."
        log_progress(
            f"Warning: the report does not recommend {name}. It says: {advice['summary'][0]}{over}"
        )
    log_progress(
        f"Expect it to catch {row['catches']['estimate']:.0%} of errors, and to flag "
        f"{row['false_alarms']['estimate']:.0%} of good answers."
    )
    return row


def _require_same_judge(run: RunFolder, settings: Settings, tested: JudgeFile, draft: str) -> None:
    """A threshold holds only for the judge that was tested, which a moved file may no longer find."""
    claims = list(run.read(CLAIMS))
    with open_engine(settings.llm) as engine:
        (now,) = create_judges([tested], engine, claims).values()
        if now.key != run.require_finished("evaluate").inputs[tested.title]:
            raise _make_changed_error(run, tested.title)
        try:
            (moved,) = create_judges([JudgeFile.from_spec(draft)], engine, claims).values()
            is_same = moved.key == now.key
        except AdversemError:
            is_same = False
    if not is_same:
        folder = tested.path.parent.absolute() if tested.path else Path.cwd()
        raise AdversemError(
            f"From that folder, {tested.title} would not find the same files. Give --out a file in {folder}."
        )


def _make_changed_error(run: RunFolder, name: str) -> AdversemError:
    return AdversemError(
        f"{name}, or AdvERSEM, has changed since it was tested, so its threshold may not hold. "
        f"Run: adversem evaluate {run.location}"
    )
