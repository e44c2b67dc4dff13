"""Find failures on train, choose examples on dev, and measure the one choice on test."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.load_judges import named_files
from adversem_core.evaluation.verdict_cache import round_of_asking, verdict_cache
from adversem_core.hardening import writing
from adversem_core.hardening.evaluator import CandidateEvaluator, SampleResult
from adversem_core.hardening.examples import Lesson, example_sets, failures_in, lessons_from
from adversem_core.hardening.outcome import Candidate, Hardening, OnTest
from adversem_core.hardening.replies import replies_of
from adversem_core.hardening.samples import Samples
from adversem_core.hashing import content_key
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import OWN_JUDGES, JudgeFile
from adversem_core.judges.verdicts import WAITING
from adversem_core.llm.calls import HARDENING
from adversem_core.llm.engine import open_engine
from adversem_core.llm.usage import summary
from adversem_core.progress import tell
from adversem_core.stages.forecast import Forecast, Tally, may_pay_unasked, require_consent
from adversem_core.store.run import Run
from adversem_core.text.files import expanded


@dataclass(frozen=True)
class _Choice:
    outcome: Hardening
    #: On dev, in the order of the outcome's candidates.
    results: list[SampleResult]


def harden(run: Run, settings: Settings, judge: str, out: str | Path | None = None) -> Hardening:
    """Write *judge*, a spec or a judge file, to *out* with the examples that help it most on dev.

    If none help, nothing is written and the test split stays unseen.
    """
    file, path = _checked(judge, settings, out)
    if may_pay_unasked(run, settings, [file]):
        require_consent(forecast_hardening(run, settings, judge, out).steps)
    with run.store.lease(), _open_evaluator(run, settings, file) as (evaluator, plain):
        choice = _choose(evaluator, plain, path)
        outcome, name = choice.outcome, "none"
        folder = f"hardening/{content_key(plain.key)[:12]}"
        if outcome.chosen:
            best = choice.results[outcome.chosen]
            writing.write_new(path, writing.judge_file_text(_final(file, best), path))
            name = content_key(best.judge.key, best.threshold)[:12]
            others = {*run.store.names(folder)} - {f"{folder}/{n}.json" for n in (name, "none")}
            outcome.test, outcome.earlier_tests = (
                _test(evaluator, choice.results[0], best),
                len(others),
            )
        run.store.write(f"{folder}/{name}.json", f"{outcome.model_dump_json(indent=2)}\n".encode())
        if usage := evaluator.engine.usage(lambda step: step == HARDENING):
            tell(f"harden: in this run so far, {summary(usage)}")
    tell(f"harden: the figures are in {run.store.address(f'{folder}/{name}.json')}")
    return outcome


def forecast_hardening(
    run: Run, settings: Settings, judge: str, out: str | Path | None = None
) -> Forecast:
    """The calls that `harden` would pay for. Until it is known, the longest set is taken to win."""
    file, path = _checked(judge, settings, out)
    if not file.judge_class.calls_llm:
        return Forecast([], 0.0, [])
    with _open_evaluator(run, settings, file, is_dry=True) as (evaluator, plain):
        choice = _choose(evaluator, plain, path)
        place = len(choice.results) - 1 if evaluator.pending_calls else choice.outcome.chosen
        for result in (choice.results[0], choice.results[place]) if place else ():
            evaluator.evaluate(result.judge, evaluator.samples.test, result)
        tally = Tally(evaluator.engine)
        tally.add(evaluator.pending_calls)
        return Forecast(tally.steps(), evaluator.engine.desk.ledger.committed, [])


def hardened_path(judge: str, out: str | Path | None) -> Path:
    return expanded(out) if out else writing.usual_path(JudgeFile.of(judge))


def _checked(spec: str, settings: Settings, out: str | Path | None) -> tuple[JudgeFile, Path]:
    if spec in OWN_JUDGES:
        raise AdversemError(f"Name {spec} by its model, as in hf:MODEL or hf:RUN/models/NAME.")
    (file,) = named_files(with_section(settings, "evaluate", judges=(spec,)))
    file.judge_class.require_prompt(file)
    path = hardened_path(spec, out)
    writing.require_free(path, file)
    return file, path


@contextmanager
def _open_evaluator(
    run: Run, settings: Settings, file: JudgeFile, is_dry: bool = False
) -> Iterator[tuple[CandidateEvaluator, Judge]]:
    samples = Samples.of(run, settings)
    asking = round_of_asking(run, with_section(settings, "evaluate", afresh=False))
    with open_engine(settings.llm, run.store, is_dry) as engine:
        evaluator = CandidateEvaluator(
            settings, engine, samples, verdict_cache(run), asking, is_dry
        )
        judge = evaluator.load_judge(file)
        replies_of(judge, settings.harden.replies)  # raises before any call is paid for
        yield evaluator, judge


def _choose(evaluator: CandidateEvaluator, plain: Judge, path: Path) -> _Choice:
    samples = evaluator.samples
    questions = evaluator.make_questions(plain, [*samples.dev, *samples.train])
    with plain:
        evaluator.check(plain)
        evaluator.send_together([(plain, questions)])
        dev = evaluator.evaluate(plain, samples.dev)
        train = evaluator.evaluate(plain, samples.train, dev)
    tried = _candidates(evaluator, train, path)
    evaluator.send_together(
        (judge, evaluator.make_questions(judge, samples.dev)) for _, judge in tried
    )
    results, candidates = [dev], [Candidate.of((), dev, dev)]
    for lessons, judge in tried:
        with judge:  # one model in memory at a time
            results.append(evaluator.evaluate(judge, samples.dev))
        candidates.append(Candidate.of(lessons, results[-1], dev))
    helpful = [place for place, candidate in enumerate(candidates) if candidate.helps]
    outcome = Hardening(
        judge=plain.file.title,
        asked=sum(item.variant is not None for item in samples.train),
        failures=len(failures_in(train.trials)),
        dev_sentences=len(samples.dev),
        candidates=candidates,
        # The sets are in order of size, so among equals the smallest wins.
        chosen=max(helpful, key=lambda place: candidates[place].balanced_accuracy, default=0),
    )
    return _Choice(outcome, results)


def _candidates(
    evaluator: CandidateEvaluator, train: SampleResult, path: Path
) -> list[tuple[tuple[Lesson, ...], Judge]]:
    plain, settings, failures = train.judge, evaluator.settings, failures_in(train.trials)
    if train.unanswered == len(train.verdicts) and WAITING not in train.verdicts:
        raise plain.file.error(
            f"it gave no verdict on the train split, as {train.verdicts[0].explanation}. Mend that "
            "first; docs/judges.md says how replies are read."
        )
    # In a dry run, any answer that is still to come may be wrong.
    unknown = [t for t, v in zip(train.trials, train.verdicts, strict=True) if v is WAITING]
    failed = {trial.prediction.variant_id for trial in (*failures, *unknown)}
    doubtful = {
        t.prediction.variant_id for t in failures if not (t.original and t.original.is_correct)
    }
    replies = replies_of(plain, settings.harden.replies, train.verdicts)
    pool, most_tokens = evaluator.samples.pool, settings.harden.example_tokens
    lessons = list(lessons_from(pool, failed, plain.columns, replies, most_tokens))
    tried = []
    for number, chosen in enumerate(example_sets(lessons, doubtful, settings), start=1):
        file = writing.with_examples(plain.file, [x.example for x in chosen], f", set {number}")
        if writing.fits_in_a_file(file, path):
            tried.append((chosen, evaluator.load_judge(file)))
        else:
            tell(f"harden: a set of {len(chosen)} is left out, as too long for a judge file")
    return tried


def _final(file: JudgeFile, best: SampleResult) -> JudgeFile:
    """A threshold from dev is written out, so that the file is the very judge that was measured."""
    final = writing.with_examples(file, best.judge.file.examples[len(file.examples) :], "-hardened")
    if file.threshold != "dev" or best.threshold is None:
        return final
    none, full = file.scale or (0, 1)
    return final.model_copy(update={"threshold": none + best.threshold * (full - none)})


def _test(evaluator: CandidateEvaluator, *on_dev: SampleResult) -> OnTest:
    items, tested = evaluator.samples.test, []
    questions = evaluator.make_questions(on_dev[0].judge, items)
    evaluator.send_together((result.judge, questions) for result in on_dev)
    for result in on_dev:
        with result.judge:
            tested.append(evaluator.evaluate(result.judge, items, result))
    return OnTest.of(tested[0], tested[1], questions)
