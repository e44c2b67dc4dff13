"""Creating the judges that a command tests, from the settings and the run's trained models."""

from collections import Counter
from collections.abc import Iterable, Sequence

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.evaluation.eval_set import EvalItem, EvalSet
from adversem_core.judges import judge_from_spec
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import OWN_JUDGES, TRAINED_JUDGES, JudgeFile, to_rating
from adversem_core.judges.stacked import share_readings
from adversem_core.llm.engine import Engine
from adversem_core.models.model_files import ModelKind, find_model
from adversem_core.records import Claim, Variant
from adversem_core.store.run import RunFolder


def load_run_judges(
    run: RunFolder, settings: Settings, engine: Engine, claims: Sequence[Claim]
) -> dict[str, Judge]:
    """Return the named judges and those that the run has trained, or `base` if there are none."""
    return create_judges(list_run_judge_files(run, settings), engine, claims)


def list_run_judge_files(run: RunFolder, settings: Settings) -> list[JudgeFile]:
    """Return the judge files of those that `load_run_judges` creates."""
    manifest, named = run.manifest(), settings.evaluate.judges
    is_trained = "train" in manifest.stages
    base = (manifest.settings["train"] if is_trained else settings.train.model_dump())["base_model"]
    wanted = list(named or ["base"])
    if is_trained and settings.train.enabled is not False:
        has_base = find_model(base).used_as is not ModelKind.ENCODER
        wanted = [*named, *["base"] * has_base, *manifest.stages["train"].details]
    own = []
    for name in (name for name in OWN_JUDGES if name in wanted):
        if name in TRAINED_JUDGES and name not in run.require_finished("train").details:
            raise AdversemError(
                f"{run.location} has no judge {name}. Train it: adversem train {run.location} "
                f"--mixes {','.join([*run.require_finished('train').details, name])}"
            )
        model = base if name == "base" else run.store.address(f"models/{name}")
        own.append(_apply_settings(JudgeFile(judge=f"hf:{model}"), settings, name=name))
    return [*own, *read_judge_files(settings)]


def create_judges(
    files: Iterable[JudgeFile], engine: Engine, claims: Sequence[Claim]
) -> dict[str, Judge]:
    """Return the judges by title, or raise if one reads a column that no claim has."""
    labels = {claim.label for claim in claims if claim.label and claim.has_own_label}
    judges = {file.title: judge_from_spec(file, engine, labels) for file in files}
    for judge in judges.values():
        _require_columns(judge, claims)
    share_readings(judges.values())
    return judges


def read_judge_files(settings: Settings) -> list[JudgeFile]:
    """Return the judge file of each named judge but the run's own, completed from the settings."""
    specs = (spec for spec in settings.evaluate.judges if spec not in OWN_JUDGES)
    files = [_apply_settings(JudgeFile.from_spec(spec), settings) for spec in specs]
    for name, count in Counter(file.title for file in files).items():
        if count > 1:
            raise AdversemError(f"Two judges are called {name}. Set name in their judge files.")
    return files


def build_eval_set(
    claims: Sequence[Claim], variants: Iterable[Variant], settings: Settings
) -> EvalSet:
    """Return the evaluation set, with dev set aside if any judge tunes its threshold there."""
    thresholds = (settings.evaluate.threshold, *(f.threshold for f in read_judge_files(settings)))
    return EvalSet.from_claims(claims, variants, settings, tunes="dev" in thresholds)


def _apply_settings(file: JudgeFile, settings: Settings, **entries: object) -> JudgeFile:
    threshold = settings.evaluate.threshold
    if file.threshold is None and threshold is not None:
        entries["threshold"] = "dev" if threshold == "dev" else to_rating(threshold, file.scale)
    return file.model_copy(update={"timeout": settings.evaluate.timeout or file.timeout, **entries})


def _require_columns(judge: Judge, claims: Sequence[Claim]) -> None:
    for column in judge.columns:
        if all(EvalItem(claim).get_column(column) is None for claim in claims):
            theirs = dict.fromkeys(name for claim in claims for name in claim.other_columns)
            known = ["claim", "evidence", "contexts", *theirs]
            raise judge.file.error(str(unknown_name_error("column", column, known)))
