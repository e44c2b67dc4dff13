"""Comparing two runs on the sentences that both hold."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from adversem_core.analysis.accuracy import in_order
from adversem_core.analysis.consistency import can_contradict, contradicts_itself
from adversem_core.analysis.paired import SIGNIFICANCE, holm, paired_difference
from adversem_core.analysis.rates import Rate, rate_of
from adversem_core.analysis.trials import (
    ALL_ATTACKS,
    CONTROL,
    ORIGINAL,
    BasisFilter,
    Part,
    Trial,
    grouped,
    judge_merges,
    merged,
    part_of,
)
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.hashing import content_key
from adversem_core.labels import Label


@dataclass(frozen=True, slots=True)
class Answer:
    judge: str
    sentence: str  # a key of what was asked and of its label, whatever its id
    family: str
    part: Part
    attack: str
    is_sound: bool
    label: Label | None
    verdict: Label | None
    #: Without labels, whether it agrees with the verdict on its claim. None if it cannot be scored.
    is_right: bool | None
    is_answered: bool  # without labels, that takes a verdict on its claim too
    differed_when_asked_twice: bool | None


def answers_of(trials: Iterable[Trial]) -> list[Answer]:
    answers, keys = [], dict[tuple[str, str | None], str]()
    for trial in trials:
        if trial.sentence_id not in keys:
            keys[trial.sentence_id] = _sentence_key(trial)
        answers.append(_answer(trial, keys[trial.sentence_id]))
    return answers


def _sentence_key(trial: Trial) -> str:
    # Histories hold these keys, so a change here would part every run from its past.
    claim, variant = trial.claim, trial.variant
    evidence = (variant and variant.evidence) or claim.evidence
    label = (variant or claim).label
    return content_key(part_of(claim), trial.attack, claim.claim, trial.text, evidence, label)


def _answer(trial: Trial, sentence: str) -> Answer:
    part, said = part_of(trial.claim), trial.prediction
    is_right = trial.is_correct if trial.label else None
    is_sound, is_answered = trial.is_sound, trial.verdict is not None
    if part is Part.UNLABELLED and can_contradict(trial):
        found = contradicts_itself(trial)
        is_sound, is_right, is_answered = True, found is False, found is not None
    return Answer(
        judge=trial.judge,
        sentence=sentence,
        family=trial.family,
        part=part,
        attack=trial.attack,
        is_sound=is_sound,
        label=trial.label,
        verdict=trial.verdict,
        is_right=is_right,
        is_answered=is_answered,
        differed_when_asked_twice=(
            said.prediction is not said.second_prediction if said.second_prediction else None
        ),
    )


JudgeNames = tuple[str, str]


class NotComparable(AdversemError):
    """Two runs share no judge, or no variant."""


@dataclass(frozen=True, slots=True)
class Pair:
    family: str
    before: Answer
    after: Answer


def paired_judges(
    before: Collection[str], after: Collection[str], named: Sequence[JudgeNames] = ()
) -> list[JudgeNames]:
    """Those *named*; failing that, those of one name; failing that, each run's only judge."""
    for old, new in named:
        if old not in before:
            raise unknown_name("judge of the first run", old, before)
        if new not in after:
            raise unknown_name("judge of the second run", new, after)
    if found := list(dict.fromkeys(named)) or [(name, name) for name in after if name in before]:
        return found
    if len(before) == len(after) == 1:
        return list(zip(before, after, strict=True))
    raise NotComparable(
        f"The runs share no judge: the first has {', '.join(before)}, and the second "
        f"{', '.join(after)}. Name the two to compare with --pair FIRST SECOND."
    )


def paired_answers(before: Sequence[Answer], after: Sequence[Answer]) -> list[Pair]:
    """One judge's answers with another's. Sentences that either run puts in one family stay in one."""
    from scipy.cluster.hierarchy import DisjointSet

    earlier = dict(_numbered(before))
    shared = [(earlier[key], answer) for key, answer in _numbered(after) if key in earlier]
    families = DisjointSet()
    for old, new in {(f"before {old.family}", f"after {new.family}") for old, new in shared}:
        families.add(old)
        families.add(new)
        families.merge(old, new)
    if merges(before) != merges(after):
        shared = [(_as_merged(old), _as_merged(new)) for old, new in shared]
    return [Pair(families[f"after {new.family}"], old, new) for old, new in shared]


def merges(answers: Iterable[Answer]) -> bool:
    """Whether they were scored as support against the rest, which is the easier test."""
    return judge_merges(label for answer in answers for label in (answer.label, answer.verdict))


def _numbered(answers: Iterable[Answer]) -> Iterator[tuple[tuple[str, int], Answer]]:
    """A sentence that a run holds twice is paired twice, if the other holds it twice too."""
    seen = Counter[str]()
    for answer in answers:
        seen[answer.sentence] += 1
        yield (answer.sentence, seen[answer.sentence]), answer


def _as_merged(answer: Answer) -> Answer:
    label, verdict = (each and merged(each) for each in (answer.label, answer.verdict))
    is_right = label is verdict if label else answer.is_right
    return replace(answer, label=label, verdict=verdict, is_right=is_right)


FELL, ROSE, UNCLEAR = "fell", "rose", "unclear"
#: In place of an attack's name, for the change in the share of sentences that were answered.
ANSWERED = "share answered"


@dataclass(frozen=True, slots=True)
class Change:
    """In accuracy, on the sentences that were answered both times.

    For the unlabelled part, in the share of variants with no self-contradiction.
    """

    part: Part
    attack: str
    before: float
    after: float
    unanswered_before: int
    unanswered_after: int
    n: int
    families: int
    difference: float
    low: float
    high: float
    p: float
    p_corrected: float = 1.0
    verdict: str = UNCLEAR


@dataclass(frozen=True, slots=True)
class JudgeChanges:
    judge_before: str
    judge: str
    shared: int
    only_before: int
    only_after: int
    is_rescored: bool  # as support against the rest, since one side alone merges labels
    changed_verdicts: Rate | None
    noise_before: Rate | None
    noise_after: Rate | None
    changes: list[Change]

    @property
    def falls(self) -> list[Change]:
        return [change for change in self.changes if change.verdict == FELL]


@dataclass(frozen=True, slots=True)
class Comparison:
    basis: BasisFilter
    fell: bool
    judges: list[JudgeChanges]
    not_compared: list[str]


def compare_answers(
    before: Sequence[Answer],
    after: Sequence[Answer],
    named: Sequence[JudgeNames] = (),
    basis: BasisFilter = "sound",
) -> Comparison:
    """Raises NotComparable unless each pair of judges shares a variant that can be scored."""
    old, new = (grouped(answers, lambda answer: answer.judge) for answers in (before, after))
    names = paired_judges(old, new, named)
    judges = _corrected([_judge_changes(old[first], new[second], basis) for first, second in names])
    left_out = [name for name in old | new if not any(name in pair for pair in names)]
    fell = any(judge.falls for judge in judges)
    return Comparison(basis, fell, judges, left_out)


def _judge_changes(before: list[Answer], after: list[Answer], basis: BasisFilter) -> JudgeChanges:
    pairs = paired_answers(before, after)
    scored = [p for p in pairs if p.before.is_right is not None and p.after.is_right is not None]
    counted = [p for p in scored if basis == "all" or (p.before.is_sound and p.after.is_sound)]
    if not any(map(_is_attack, counted)):
        raise NotComparable(_why_nothing_counts(pairs, scored))
    return JudgeChanges(
        judge_before=before[0].judge,
        judge=after[0].judge,
        shared=len(pairs),
        only_before=len(before) - len(pairs),
        only_after=len(after) - len(pairs),
        is_rescored=merges(before) != merges(after),
        changed_verdicts=rate_of(
            (pair.family, pair.before.verdict != pair.after.verdict)
            for pair in pairs
            if pair.before.verdict and pair.after.verdict
        ),
        noise_before=_noise_floor(before),
        noise_after=_noise_floor(after),
        changes=list(_changes(counted)),
    )


def _is_attack(pair: Pair) -> bool:
    return pair.after.attack not in (ORIGINAL, CONTROL)


def _why_nothing_counts(pairs: list[Pair], scored: list[Pair]) -> str:
    if any(map(_is_attack, scored)):
        return "The variants that the runs share have no sound label. Count them with --basis all."
    if any(map(_is_attack, pairs)):
        return (
            "The variants that the runs share have no label, nor a relation to their claim that a "
            "judge could contradict. Use more attacks."
        )
    return (
        "The runs share no variant: none has the same claim, wording, evidence and label in both. "
        "Make both from the same data, with the same attacks, seed and split."
    )


def _noise_floor(answers: list[Answer]) -> Rate | None:
    outcomes = ((answer.family, answer.differed_when_asked_twice) for answer in answers)
    return rate_of((family, differed) for family, differed in outcomes if differed is not None)


def _changes(pairs: list[Pair]) -> Iterator[Change]:
    for part in Part:
        own = [pair for pair in pairs if pair.after.part is part]
        cells = grouped(own, lambda pair: pair.after.attack)
        originals = cells.pop(ORIGINAL, [])
        for attack, members in (
            (ALL_ATTACKS, list(filter(_is_attack, own))),
            (ORIGINAL, originals),
            *((attack, cells[attack]) for attack in in_order(cells)),
        ):
            if outcomes := [
                (pair.family, bool(pair.before.is_right), bool(pair.after.is_right))
                for pair in members
                if pair.before.is_answered and pair.after.is_answered
            ]:
                yield _change(part, attack, members, outcomes)
        # An outage is no fall in accuracy, but must not pass for no change either.
        outcomes = [(pair.family, pair.before.is_answered, pair.after.is_answered) for pair in own]
        if not all(first and second for _, first, second in outcomes):
            yield _change(part, ANSWERED, own, outcomes)


def _change(
    part: Part, attack: str, pairs: list[Pair], outcomes: list[tuple[str, bool, bool]]
) -> Change:
    return Change(
        part,
        attack,
        before=sum(first for _, first, _ in outcomes) / len(outcomes),
        after=sum(second for _, _, second in outcomes) / len(outcomes),
        unanswered_before=sum(not pair.before.is_answered for pair in pairs),
        unanswered_after=sum(not pair.after.is_answered for pair in pairs),
        **asdict(paired_difference(outcomes)),
    )


def _corrected(judges: list[JudgeChanges]) -> list[JudgeChanges]:
    """The pooled rows are corrected together, and so are all the others.

    Each set errs downwards at most half as often as SIGNIFICANCE, so a false fall in either is
    within it, and the many small rows take no power from the pooled ones.
    """
    changes = [change for judge in judges for change in judge.changes]
    sets = grouped(changes, lambda change: change.attack == ALL_ATTACKS)
    corrected = {pooled: iter(holm(c.p for c in members)) for pooled, members in sets.items()}

    def judged(change: Change) -> Change:
        p = next(corrected[change.attack == ALL_ATTACKS])
        verdict = UNCLEAR if p >= SIGNIFICANCE else FELL if change.difference < 0 else ROSE
        return replace(change, p_corrected=p, verdict=verdict)

    return [replace(judge, changes=list(map(judged, judge.changes))) for judge in judges]
