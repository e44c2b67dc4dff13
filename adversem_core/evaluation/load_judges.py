"""The judges that a command tests, by name."""

from collections import Counter
from collections.abc import Iterable, Sequence

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.evaluation.eval_set import Exam, Item
from adversem_core.judges import judge_from_spec
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import OWN_JUDGES, TRAINED_JUDGES, JudgeFile
from adversem_core.llm.engine import Engine
from adversem_core.models.hub import find_model
from adversem_core.models.kinds import ModelKind
from adversem_core.records import Claim, Variant
from adversem_core.store.run import Run
from adversem_core.training.mixes import has_own_label


def named_files(settings: Settings) -> list[JudgeFile]:
    """Of the judges that are not the run's own, with the settings that each file leaves open."""
    specs = (spec for spec in settings.evaluate.judges if spec not in OWN_JUDGES)
    files = [_completed(JudgeFile.of(spec), settings) for spec in specs]
    for name, count in Counter(file.title for file in files).items():
        if count > 1:
            raise AdversemError(f"Two judges are called {name}. Set name in their judge files.")
    return files


def exam_for(claims: Sequence[Claim], variants: Iterable[Variant], settings: Settings) -> Exam:
    thresholds = (settings.evaluate.threshold, *(f.threshold for f in named_files(settings)))
    return Exam.of(claims, variants, settings, tunes="dev" in thresholds)


def judges_from(
    files: Iterable[JudgeFile], engine: Engine, claims: Sequence[Claim]
) -> dict[str, Judge]:
    labels = {claim.label for claim in claims if claim.label and has_own_label(claim)}
    judges = {file.title: judge_from_spec(file, engine, labels) for file in files}
    for judge in judges.values():
        _require_columns(judge, claims)
    return judges


def judges_of(
    run: Run, settings: Settings, engine: Engine, claims: Sequence[Claim]
) -> dict[str, Judge]:
    """The run's own once it has trained, and those named; `base` if there is no other."""
    manifest, named = run.manifest(), settings.evaluate.judges
    is_trained = "train" in manifest.stages
    base = (manifest.settings["train"] if is_trained else settings.train.model_dump())["base_model"]
    wanted = list(named or ["base"])
    if is_trained and settings.train.enabled is not False:
        has_base = find_model(base).used_as is not ModelKind.ENCODER
        wanted = [*named, *["base"] * has_base, *manifest.stages["train"].details]
    own = []
    for name in (name for name in OWN_JUDGES if name in wanted):
        if name in TRAINED_JUDGES and name not in run.finished("train").details:
            raise AdversemError(
                f"{run.location} has no judge {name}. Train it: adversem train {run.location} "
                f"--mixes {','.join([*run.finished('train').details, name])}"
            )
        model = base if name == "base" else run.store.address(f"models/{name}")
        own.append(_completed(JudgeFile(judge=f"hf:{model}"), settings, name=name))
    return judges_from([*own, *named_files(settings)], engine, claims)


def _completed(file: JudgeFile, settings: Settings, **entries: object) -> JudgeFile:
    threshold, (none, full) = settings.evaluate.threshold, file.scale or (0, 1)
    if file.threshold is None and threshold is not None:
        entries["threshold"] = "dev" if threshold == "dev" else none + threshold * (full - none)
    return file.model_copy(update={"timeout": settings.evaluate.timeout or file.timeout, **entries})


def _require_columns(judge: Judge, claims: Sequence[Claim]) -> None:
    for column in judge.columns:
        if all(Item(claim).value_in(column) is None for claim in claims):
            theirs = dict.fromkeys(name for claim in claims for name in claim.other_columns)
            known = ["claim", "evidence", "contexts", *theirs]
            raise judge.file.error(str(unknown_name("column", column, known)))
