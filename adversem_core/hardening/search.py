"""The search: find failures on train, choose examples on dev, measure on test, and write the file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from adversem_core.config.loading import MAX_CHARACTERS
from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.judge_files import (
    make_exists_error,
    render_judge_file,
    require_writable,
)
from adversem_core.evaluation.load_judges import read_judge_files
from adversem_core.evaluation.verdict_cache import choose_round_salt, open_verdict_cache
from adversem_core.hardening.evaluator import CandidateEvaluator, SampleResult, Samples
from adversem_core.hardening.examples import (
    MinedExample,
    choose_replies,
    draw_example_sets,
    get_example_id,
    mine_examples,
    select_failures,
)
from adversem_core.hardening.outcome import Candidate, Hardening, HeldOutResult
from adversem_core.hashing import content_key
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import MAX_NAME_LENGTH, OWN_JUDGES, FewShotExample, JudgeFile
from adversem_core.judges.verdicts import WAITING
from adversem_core.llm.calls import HARDENING
from adversem_core.llm.engine import open_engine
from adversem_core.llm.ledger import describe_usage
from adversem_core.progress import log_progress
from adversem_core.stages.forecast import CallTally, Forecast, may_need_consent, require_consent
from adversem_core.store.run import RunFolder
from adversem_core.text.files import expand_user

_HEADER = "# Written by adversem harden. The examples are from the train split of a run.\n"


@dataclass(frozen=True)
class _Choice:
    outcome: Hardening
    #: The results on dev, in the order of the outcome's candidates.
    results: list[SampleResult]


def harden(
    run: RunFolder, settings: Settings, judge: str, out: str | Path | None = None
) -> Hardening:
    """Write *judge*, a spec or a judge file, to *out* with the examples that help it most on dev.

    If none help, nothing is written and the test split stays unseen.
    """
    file, path = _check_arguments(judge, settings, out)
    if may_need_consent(run, settings, [file]):
        require_consent(forecast_hardening(run, settings, judge, out).steps)
    with run.store.lease(), _open_evaluator(run, settings, file) as (evaluator, plain):
        choice = _choose_examples(evaluator, plain, path)
        outcome, name = choice.outcome, "none"
        folder = f"hardening/{content_key(plain.key)[:12]}"
        if outcome.chosen:
            best = choice.results[outcome.chosen]
            _write_new_file(
                path, render_judge_file(_build_hardened_file(file, best), path, _HEADER)
            )
            name = content_key(best.judge.key, best.threshold)[:12]
            others = {*run.store.list_folder(folder)} - {
                f"{folder}/{n}.json" for n in (name, "none")
            }
            outcome.test, outcome.earlier_tests = (
                _measure_on_test(evaluator, choice.results[0], best),
                len(others),
            )
        run.store.write(f"{folder}/{name}.json", f"{outcome.model_dump_json(indent=2)}\n".encode())
        if usage := evaluator.engine.get_usage(lambda step: step == HARDENING):
            log_progress(f"harden: in this run so far, {describe_usage(usage)}")
    log_progress(f"harden: the figures are in {run.store.address(f'{folder}/{name}.json')}")
    return outcome


def forecast_hardening(
    run: RunFolder, settings: Settings, judge: str, out: str | Path | None = None
) -> Forecast:
    """Return the calls that `harden` would pay for, assuming the longest set wins until dev decides."""
    file, path = _check_arguments(judge, settings, out)
    if not file.judge_class.calls_llm:
        return Forecast([], 0.0, [])
    with _open_evaluator(run, settings, file, is_dry=True) as (evaluator, plain):
        choice = _choose_examples(evaluator, plain, path)
        place = len(choice.results) - 1 if evaluator.pending_calls else choice.outcome.chosen
        for result in (choice.results[0], choice.results[place]) if place else ():
            evaluator.evaluate(result.judge, evaluator.samples.test, result)
        tally = CallTally(evaluator.engine)
        tally.add(evaluator.pending_calls)
        return Forecast(tally.list_steps(), evaluator.engine.tracker.ledger.committed, [])


def get_hardened_path(judge: str, out: str | Path | None) -> Path:
    """Return where the hardened judge is written: *out*, or else beside the judge's own file."""
    if out:
        return expand_user(out)
    path = JudgeFile.from_spec(judge).path
    return path.with_name(f"{path.stem}-hardened.yaml") if path else Path("hardened.yaml")


def _check_arguments(
    spec: str, settings: Settings, out: str | Path | None
) -> tuple[JudgeFile, Path]:
    if spec in OWN_JUDGES:
        raise AdversemError(f"Name {spec} by its model, as in hf:MODEL or hf:RUN/models/NAME.")
    (file,) = read_judge_files(with_section(settings, "evaluate", judges=(spec,)))
    file.judge_class.require_prompt(file)
    path = get_hardened_path(spec, out)
    require_writable(path, _HEADER)
    if file.path and path.exists() and path.samefile(file.path):
        raise make_exists_error(path)
    return file, path


@contextmanager
def _open_evaluator(
    run: RunFolder, settings: Settings, file: JudgeFile, is_dry: bool = False
) -> Iterator[tuple[CandidateEvaluator, Judge]]:
    samples = Samples.from_run(run, settings)
    asking = choose_round_salt(run, with_section(settings, "evaluate", afresh=False))
    with open_engine(settings.llm, run.store, is_dry) as engine:
        evaluator = CandidateEvaluator(
            settings, engine, samples, open_verdict_cache(run), asking, is_dry
        )
        judge = evaluator.load_judge(file)
        choose_replies(judge, settings.harden.replies)  # raises before any call is paid for
        yield evaluator, judge


def _choose_examples(evaluator: CandidateEvaluator, plain: Judge, path: Path) -> _Choice:
    samples = evaluator.samples
    questions = evaluator.make_questions(plain, [*samples.dev, *samples.train])
    with plain:
        evaluator.check(plain)
        evaluator.send_together([(plain, questions)])
        dev = evaluator.evaluate(plain, samples.dev)
        train = evaluator.evaluate(plain, samples.train, dev)
    tried = _build_candidates(evaluator, train, path)
    evaluator.send_together(
        (judge, evaluator.make_questions(judge, samples.dev)) for _, judge in tried
    )
    results, candidates = [dev], [Candidate.from_result((), dev, dev)]
    for examples, judge in tried:
        with judge:  # one model in memory at a time
            results.append(evaluator.evaluate(judge, samples.dev))
        candidates.append(Candidate.from_result(examples, results[-1], dev))
    helpful = [place for place, candidate in enumerate(candidates) if candidate.helps]
    asked = samples.select_examples(train.trials)
    outcome = Hardening(
        judge=plain.file.title,
        asked=len(asked),
        failures=len(select_failures(asked)),
        dev_sentences=len(samples.dev),
        candidates=candidates,
        # The sets are in order of size, so among equals the smallest wins.
        chosen=max(helpful, key=lambda place: candidates[place].balanced_accuracy, default=0),
    )
    return _Choice(outcome, results)


def _build_candidates(
    evaluator: CandidateEvaluator, train: SampleResult, path: Path
) -> list[tuple[tuple[MinedExample, ...], Judge]]:
    plain, settings, failures = train.judge, evaluator.settings, select_failures(train.trials)
    if train.unanswered == len(train.verdicts) and WAITING not in train.verdicts:
        raise plain.file.error(
            f"it gave no verdict on the train split, as {train.verdicts[0].explanation}. Fix that "
            "first; docs/judges.md says how replies are read."
        )
    # In a dry run, any answer that is still to come may be wrong.
    unknown = [t for t, v in zip(train.trials, train.verdicts, strict=True) if v is WAITING]
    failed = set(map(get_example_id, (*failures, *unknown)))
    doubtful = {get_example_id(t) for t in failures if not (t.original and t.original.is_correct)}
    replies = choose_replies(plain, settings.harden.replies, train.verdicts)
    pool, max_tokens = evaluator.samples.pool, settings.harden.example_tokens
    examples = list(mine_examples(pool, failed, plain.columns, replies, max_tokens))
    tried = []
    for number, chosen in enumerate(draw_example_sets(examples, doubtful, settings), start=1):
        file = add_examples(plain.file, [x.example for x in chosen], f", set {number}")
        if len(render_judge_file(file, path, _HEADER)) < MAX_CHARACTERS - MAX_NAME_LENGTH:
            tried.append((chosen, evaluator.load_judge(file)))
        else:
            log_progress(
                f"harden: a set of {len(chosen)} is left out, as too long for a judge file"
            )
    return tried


def _build_hardened_file(file: JudgeFile, best: SampleResult) -> JudgeFile:
    """Return the file to write, with any threshold from dev fixed so that it is the judge measured."""
    final = add_examples(file, best.judge.file.examples[len(file.examples) :], "-hardened")
    if file.threshold != "dev" or best.threshold is None:
        return final
    none, full = file.scale or (0, 1)
    return final.model_copy(update={"threshold": none + best.threshold * (full - none)})


def _measure_on_test(evaluator: CandidateEvaluator, *on_dev: SampleResult) -> HeldOutResult:
    items, tested = evaluator.samples.test, []
    questions = evaluator.make_questions(on_dev[0].judge, items)
    evaluator.send_together((result.judge, questions) for result in on_dev)
    for result in on_dev:
        with result.judge:
            tested.append(evaluator.evaluate(result.judge, items, result))
    return HeldOutResult.from_results(tested[0], tested[1], questions)


def add_examples(file: JudgeFile, examples: Sequence[FewShotExample], ending: str) -> JudgeFile:
    """Return a copy of *file* with *examples* added, and with *ending* appended to its name."""
    name = file.title[-(MAX_NAME_LENGTH - len(ending)) :] + ending
    return file.model_copy(update={"name": name, "examples": (*file.examples, *examples)})


def _write_new_file(path: Path, text: str) -> None:
    """Write *text* to *path*, never overwriting a file that holds anything else."""
    try:
        if not (path.is_file() and path.read_bytes() == text.encode()):
            with path.open("xb") as stream:
                stream.write(text.encode())
    except OSError as error:
        raise AdversemError(
            f"Cannot write {path}: {error.strerror}. Give another --out; the verdicts are kept, "
            "so nothing is asked again."
        ) from None
