"""What a post says of a run. It holds none of the data's text unless examples are asked for."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, zip_longest
from typing import Any

from adversem_core.analysis.accuracy import Result, cells_of, find_weakest, result_of
from adversem_core.analysis.conduct import conduct_of
from adversem_core.analysis.consistency import contradiction_rate, contradicts_itself
from adversem_core.analysis.figures import by_part
from adversem_core.analysis.rates import Rate
from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL, Part, Trial, by_judge
from adversem_core.evaluation.history import Since
from adversem_core.labels import Label
from adversem_core.store.run import Run

PAYLOAD_VERSION = 1
_LONGEST_QUOTE = 300


@dataclass(frozen=True, slots=True)
class Standing:
    """One judge. The accuracies are on originals, on all sound variants, and on its worst attack."""

    judge: str
    asked: int
    unanswered: int
    always_says: Label | None
    original: Rate | None
    attacked: Rate | None
    weakest_attack: str | None
    weakest: Rate | None
    contradictions: Rate | None  # of itself, on claims with no label


@dataclass(frozen=True, slots=True)
class Example:
    judge: str
    attack: str
    claim: str
    claim_verdict: Label | None
    variant: str
    variant_verdict: Label | None


@dataclass(frozen=True, slots=True)
class Summary:
    run: str
    dataset: str
    split: str
    evaluated_at: str
    part: Part | None  # of the claims that the accuracies are from
    judges: list[Standing]
    results: list[Result]
    change: Since
    examples: list[Example]

    def payload(self, post: str, link: str | None) -> dict[str, Any]:
        """What the JSON webhook is sent."""
        header = {"event": "adversem.report", "version": PAYLOAD_VERSION, "id": post, "link": link}
        return header | asdict(self)


def summary_of(run: Run, trials: Sequence[Trial], at: str, change: Since, examples: int) -> Summary:
    parts, stages = by_part(trials), run.manifest().stages
    part = next((each for each in parts if each is not Part.UNLABELLED), None)
    cells = cells_of(parts[part] if part else [])
    results = [result_of(cell, members) for cell, members in cells.items()]
    unlabelled, judges = by_judge(parts.get(Part.UNLABELLED, [])), by_judge(trials)
    return Summary(
        run=run.location,
        dataset=stages["ingest"].details["dataset"],
        split=stages["evaluate"].details["split"],
        evaluated_at=at,
        part=part,
        judges=[_standing(n, own, results, unlabelled.get(n, [])) for n, own in judges.items()],
        results=results,
        change=change,
        examples=_examples(list(judges.values()), examples) if examples else [],
    )


def _standing(
    judge: str, trials: list[Trial], results: list[Result], unlabelled: list[Trial]
) -> Standing:
    own = [result for result in results if (result.judge, result.basis) == (judge, "sound")]
    rates = {result.attack: result.answered for result in own}
    weakest_attack, weakest = find_weakest(own) or (None, None)
    return Standing(
        judge,
        asked=len(trials),
        unanswered=sum(trial.verdict is None for trial in trials),
        always_says=conduct_of(judge, trials, None).always_says,
        original=rates.get(ORIGINAL),
        attacked=rates.get(ALL_ATTACKS),
        weakest_attack=weakest_attack,
        weakest=weakest,
        contradictions=contradiction_rate(trial for trial in unlabelled if trial.is_attack),
    )


def _examples(judges: list[list[Trial]], count: int) -> list[Example]:
    """The judges take turns."""
    fooled = chain.from_iterable(zip_longest(*(filter(_is_fooled, own) for own in judges)))
    return [
        Example(
            trial.judge,
            trial.attack,
            clipped(trial.claim.claim, _LONGEST_QUOTE),
            trial.original.verdict,
            clipped(trial.text, _LONGEST_QUOTE),
            trial.verdict,
        )
        for trial in fooled
        if trial and trial.original
    ][:count]


def _is_fooled(trial: Trial) -> bool:
    if not (trial.is_attack and trial.verdict and trial.original):
        return False
    if trial.claim.label is None:
        return bool(contradicts_itself(trial))
    return trial.is_sound and trial.original.is_correct and not trial.is_correct


def clipped(text: str, length: int) -> str:
    r"""On one line, and cut in the middle, since names often differ only at their ends.

    >>> clipped("hf:models/\nversion-12", 11)
    'hf:mo…on-12'
    """
    line, half = " ".join(text.split()), (length - 1) // 2
    return line if len(line) <= length else f"{line[:half]}…{line[-half:]}"
