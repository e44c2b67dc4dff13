"""Find failures on train, choose examples on dev, and measure the one choice on test."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.load_judges import named_files
from adversem_core.evaluation.verdict_cache import round_of_asking
from adversem_core.hardening import writing
from adversem_core.hardening.examples import Lesson, example_sets, failures_in, lessons_from
from adversem_core.hardening.outcome import Candidate, Hardening, OnTest
from adversem_core.hardening.replies import replies_of
from adversem_core.hardening.samples import Samples
from adversem_core.hardening.sitting import Marks, Rehearsal, Sitting
from adversem_core.hashing import content_key
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import OWN_JUDGES, JudgeFile
from adversem_core.judges.verdicts import WAITING
from adversem_core.llm.calls import HARDENING
from adversem_core.llm.engine import open_engine
from adversem_core.llm.usage import summary
from adversem_core.models.hub import find_model
from adversem_core.progress import tell
from adversem_core.stages.forecast import Forecast, Tally, may_pay_unasked, require_consent
from adversem_core.store.run import Run
from adversem_core.text.files import expanded


@dataclass(frozen=True)
class _Choice:
    outcome: Hardening
    #: On dev, in the order of the outcome's candidates.
    marks: list[Marks]


def harden(run: Run, settings: Settings, judge: str, out: str | Path | None = None) -> Hardening:
    """Write *judge*, a spec or a judge file, to *out* with the examples that help it most on dev.

    If none help, nothing is written and the test split stays unseen.
    """
    file, path = _checked(judge, settings, out)
    if may_pay_unasked(run, settings, [file]):
        require_consent(forecast_hardening(run, settings, judge, out).steps)
    with run.store.lease(), _sitting(Sitting, run, settings, file) as (sitting, plain):
        choice = _choose(sitting, plain, path)
        outcome, name = choice.outcome, "none"
        folder = f"hardening/{content_key(plain.key)[:12]}"
        if outcome.chosen:
            best = choice.marks[outcome.chosen]
            writing.write_new(path, writing.judge_file_text(_final(file, best), path))
            name = content_key(best.judge.key, best.threshold)[:12]
            others = {*run.store.names(folder)} - {f"{folder}/{n}.json" for n in (name, "none")}
            outcome.test, outcome.earlier_tests = _test(sitting, choice.marks[0], best), len(others)
        run.store.write(f"{folder}/{name}.json", f"{outcome.model_dump_json(indent=2)}\n".encode())
        if usage := sitting.engine.usage(lambda step: step == HARDENING):
            tell(f"harden: in this run so far, {summary(usage)}")
    tell(f"harden: the figures are in {run.store.address(f'{folder}/{name}.json')}")
    return outcome


def forecast_hardening(
    run: Run, settings: Settings, judge: str, out: str | Path | None = None
) -> Forecast:
    """The calls that `harden` would pay for. Until it is known, the longest set is taken to win."""
    file, path = _checked(judge, settings, out)
    if file.kind == "hf":
        return Forecast([], 0.0, [])
    with _sitting(Rehearsal, run, settings, file) as (rehearsal, plain):
        assert isinstance(rehearsal, Rehearsal)
        choice = _choose(rehearsal, plain, path)
        place = len(choice.marks) - 1 if rehearsal.calls else choice.outcome.chosen
        for marks in (choice.marks[0], choice.marks[place]) if place else ():
            rehearsal.sit(marks.judge, rehearsal.samples.test, marks)
        tally = Tally(rehearsal.engine)
        tally.add(rehearsal.calls)
        return Forecast(tally.steps(), rehearsal.engine.desk.ledger.committed, [])


def hardened_path(judge: str, out: str | Path | None) -> Path:
    return expanded(out) if out else writing.usual_path(JudgeFile.of(judge))


def _checked(spec: str, settings: Settings, out: str | Path | None) -> tuple[JudgeFile, Path]:
    if spec in OWN_JUDGES:
        raise AdversemError(f"Name {spec} by its model, as in hf:MODEL or hf:RUN/models/NAME.")
    (file,) = named_files(with_section(settings, "evaluate", judges=(spec,)))
    if file.kind == "hf" and not find_model(file.beside(file.target)).is_chat_model:
        raise file.error(
            "this is a classifier, which reads no prompt to put examples in. Tune its weights "
            f"instead: adversem train RUN --base-model {file.target}"
        )
    if file.kind not in ("hf", "llm"):
        raise file.error(
            f"AdvERSEM sends no prompt to a {file.kind} judge, so has nowhere to put examples. If "
            "it has a prompt of its own, copy that to a judge file with judge: llm:MODEL and "
            "messages; see docs/judges.md."
        )
    path = hardened_path(spec, out)
    writing.require_free(path, file)
    return file, path


@contextmanager
def _sitting(
    kind: type[Sitting], run: Run, settings: Settings, file: JudgeFile
) -> Iterator[tuple[Sitting, Judge]]:
    samples, is_dry = Samples.of(run, settings), kind is Rehearsal
    asking = round_of_asking(run, with_section(settings, "evaluate", afresh=False))
    with open_engine(settings.llm, run.store, is_dry) as engine:
        sitting = kind(run, settings, engine, samples, asking)
        judge = sitting.judge_of(file)
        replies_of(judge, settings.harden.replies)  # raises before any call is paid for
        yield sitting, judge


def _choose(sitting: Sitting, plain: Judge, path: Path) -> _Choice:
    samples = sitting.samples
    questions = sitting.questions(plain, [*samples.dev, *samples.train])
    with plain:
        sitting.check(plain)
        sitting.send_together([(plain, questions)])
        dev = sitting.sit(plain, samples.dev)
        train = sitting.sit(plain, samples.train, dev)
    tried = _candidates(sitting, train, path)
    sitting.send_together((judge, sitting.questions(judge, samples.dev)) for _, judge in tried)
    marks, candidates = [dev], [Candidate.of((), dev, dev)]
    for lessons, judge in tried:
        with judge:  # one model in memory at a time
            marks.append(sitting.sit(judge, samples.dev))
        candidates.append(Candidate.of(lessons, marks[-1], dev))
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
    return _Choice(outcome, marks)


def _candidates(
    sitting: Sitting, train: Marks, path: Path
) -> list[tuple[tuple[Lesson, ...], Judge]]:
    plain, settings, failures = train.judge, sitting.settings, failures_in(train.trials)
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
    pool, most_tokens = sitting.samples.pool, settings.harden.example_tokens
    lessons = list(lessons_from(pool, failed, plain.columns, replies, most_tokens))
    tried = []
    for number, chosen in enumerate(example_sets(lessons, doubtful, settings), start=1):
        file = writing.with_examples(plain.file, [x.example for x in chosen], f", set {number}")
        if writing.fits_in_a_file(file, path):
            tried.append((chosen, sitting.judge_of(file)))
        else:
            tell(f"harden: a set of {len(chosen)} is left out, as too long for a judge file")
    return tried


def _final(file: JudgeFile, best: Marks) -> JudgeFile:
    """A threshold from dev is written out, so that the file is the very judge that was measured."""
    final = writing.with_examples(file, best.judge.file.examples[len(file.examples) :], "-hardened")
    if file.threshold != "dev" or best.threshold is None:
        return final
    none, full = file.scale or (0, 1)
    return final.model_copy(update={"threshold": none + best.threshold * (full - none)})


def _test(sitting: Sitting, *on_dev: Marks) -> OnTest:
    items, tested = sitting.samples.test, []
    questions = sitting.questions(on_dev[0].judge, items)
    sitting.send_together((marks.judge, questions) for marks in on_dev)
    for marks in on_dev:
        with marks.judge:
            tested.append(sitting.sit(marks.judge, items, marks))
    return OnTest.of(tested[0], tested[1], questions)
