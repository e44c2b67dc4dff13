"""The summary of a run that is posted. It quotes none of the data unless examples are asked for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from adversem_core.analysis.accuracy import Result, compute_result, find_weakest, group_into_cells
from adversem_core.analysis.conduct import measure_conduct
from adversem_core.analysis.consistency import compute_contradiction_rate, contradicts_itself
from adversem_core.analysis.figures import group_by_part
from adversem_core.analysis.rates import Rate
from adversem_core.analysis.trials import (
    ALL_ATTACKS,
    ORIGINAL,
    Part,
    Trial,
    group_by_judge,
    interleave,
)
from adversem_core.evaluation.history import PastComparison, measure_flagged, read_recommendation
from adversem_core.judges.judge_file import to_rating
from adversem_core.labels import Label
from adversem_core.store.run import RunFolder

PAYLOAD_VERSION = 1
_MAX_QUOTE_LENGTH = 300


@dataclass(frozen=True, slots=True)
class JudgeSummary:
    """One judge's accuracy on the originals, on all sound variants, and on its worst attack."""

    judge: str
    asked: int
    unanswered: int
    always_says: Label | None
    original: Rate | None
    attacked: Rate | None
    weakest_attack: str | None
    weakest: Rate | None
    contradictions: Rate | None  # self-contradictions, on claims with no label
    flagged: Rate | None  # of the dataset's own rows


@dataclass(frozen=True, slots=True)
class Recommendation:
    """The judge that the report recommends, with the balanced accuracy to expect at its threshold."""

    judge: str
    threshold: float | None  # on the judge's own scale
    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class FailureExample:
    """A claim and a variant of it that fooled a judge, with both verdicts."""

    judge: str
    attack: str
    claim: str
    claim_verdict: Label | None
    variant: str
    variant_verdict: Label | None


@dataclass(frozen=True, slots=True)
class Summary:
    """A run's main results, and their change since an earlier run."""

    run: str
    dataset: str
    split: str
    evaluated_at: str
    part: Part | None  # the part of the claims that the accuracies are from
    judges: list[JudgeSummary]
    results: list[Result]
    change: PastComparison
    examples: list[FailureExample]
    recommendation: Recommendation | None

    def to_payload(self, post: str, link: str | None) -> dict[str, Any]:
        """Return the body that is sent to the JSON webhook."""
        header = {"event": "adversem.report", "version": PAYLOAD_VERSION, "id": post, "link": link}
        return header | asdict(self)


def build_post_summary(
    run: RunFolder, trials: Sequence[Trial], at: str, change: PastComparison, examples: int
) -> Summary:
    """Summarize the *trials* of a run evaluated at *at*, quoting up to *examples* failures."""
    parts, stages = group_by_part(trials), run.manifest().stages
    part = next((each for each, own in parts.items() if any(trial.label for trial in own)), None)
    cells = group_into_cells(parts[part] if part else [])
    results = [compute_result(cell, members) for cell, members in cells.items()]
    unlabelled, judges = group_by_judge(parts.get(Part.UNLABELLED, [])), group_by_judge(trials)
    return Summary(
        run=run.location,
        dataset=stages["ingest"].details["dataset"],
        split=stages["evaluate"].details["split"],
        evaluated_at=at,
        part=part,
        judges=[
            _summarize_judge(n, own, results, unlabelled.get(n, [])) for n, own in judges.items()
        ],
        results=results,
        change=change,
        examples=_select_examples(list(judges.values()), examples) if examples else [],
        recommendation=_build_recommendation(run),
    )


def _build_recommendation(run: RunFolder) -> Recommendation | None:
    if not (row := read_recommendation(run)):
        return None
    scale = run.require_finished("evaluate").details["judges"][row["judge"]].get("scale")
    threshold = None if row["threshold"] is None else to_rating(row["threshold"], scale)
    return Recommendation(row["judge"], threshold, row["estimate"], row["low"], row["high"])


def _summarize_judge(
    judge: str, trials: list[Trial], results: list[Result], unlabelled: list[Trial]
) -> JudgeSummary:
    own = [result for result in results if (result.judge, result.basis) == (judge, "sound")]
    rates = {result.attack: result.answered for result in own}
    weakest_attack, weakest = find_weakest(own) or (None, None)
    return JudgeSummary(
        judge,
        asked=len(trials),
        unanswered=sum(trial.verdict is None for trial in trials),
        always_says=measure_conduct(judge, trials, None).always_says,
        original=rates.get(ORIGINAL),
        attacked=rates.get(ALL_ATTACKS),
        weakest_attack=weakest_attack,
        weakest=weakest,
        contradictions=compute_contradiction_rate(trial for trial in unlabelled if trial.is_attack),
        flagged=measure_flagged(trials).get(judge),
    )


def _select_examples(judges: list[list[Trial]], count: int) -> list[FailureExample]:
    """Return up to *count* failures, taking one from each judge in turn."""
    fooled = interleave(filter(_is_fooled, own) for own in judges)
    return [
        FailureExample(
            trial.judge,
            trial.attack,
            clip_middle(trial.claim.claim, _MAX_QUOTE_LENGTH),
            trial.original.verdict,
            clip_middle(trial.text, _MAX_QUOTE_LENGTH),
            trial.verdict,
        )
        for trial in fooled
        if trial.original
    ][:count]


def _is_fooled(trial: Trial) -> bool:
    if not (trial.is_attack and trial.verdict and trial.original):
        return False
    if trial.claim.label is None:
        return bool(contradicts_itself(trial))
    return trial.is_sound and trial.original.is_correct and not trial.is_correct


def clip_middle(text: str, length: int) -> str:
    r"""Put *text* on one line and cut out its middle to fit, as names often differ only at the end.

    >>> clip_middle("hf:models/\nversion-12", 11)
    'hf:mo…on-12'
    """
    line, half = " ".join(text.split()), (length - 1) // 2
    return line if len(line) <= length else f"{line[:half]}…{line[-half:]}"
