"""Matching the judges of two runs by name, and their answers by content."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from adversem_core.analysis.trials import judge_merges, merged
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.posting.answers import Answer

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
