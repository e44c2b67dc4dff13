"""From a judge's failures to sets of examples that teach no cue.

Examples come in pairs: a failure, and a variant that the same attack made with the same wording
but whose label lies on the other side. So neither "not" nor "might" nor the commoner label tells
the answer. A failure with no such partner is left out.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from random import Random

from adversem_core.analysis.trials import Trial, grouped
from adversem_core.config.settings import Settings
from adversem_core.evaluation.eval_set import Item
from adversem_core.hardening.replies import reply_for
from adversem_core.hardening.samples import is_supported, label_of
from adversem_core.hashing import seeded_random
from adversem_core.judges.judge_file import Example
from adversem_core.judges.templates import as_text
from adversem_core.labels import Label
from adversem_core.text.tokens import estimated_tokens


@dataclass(frozen=True, slots=True)
class Lesson:
    """An example, and where it came from."""

    example: Example
    variant_id: str
    family: str
    attack: str
    wording: str | None
    label: Label
    is_supported: bool
    is_failure: bool


def failures_in(trials: Sequence[Trial]) -> list[Trial]:
    """Variants with a wrong verdict. A call that gave none shows nothing about the judge."""
    return [t for t in trials if t.variant and t.verdict and not t.is_correct]


def lessons_from(
    pool: Sequence[Item],
    failed: Collection[str | None],
    columns: Sequence[str],
    replies: Mapping[Label, str],
    most_tokens: int,
) -> Iterator[Lesson]:
    """Evidence is never cut to fit, as the label might then no longer hold."""
    for item in pool:
        label, question = label_of(item), item.question(columns)
        if not (item.variant and question and (reply := reply_for(label, replies))):
            continue
        values = {name: as_text(value) for name, value in json.loads(question.extras).items()}
        if sum(map(estimated_tokens, (item.text, *item.evidence, *values.values()))) <= most_tokens:
            yield Lesson(
                Example(claim=item.text, evidence=item.evidence, columns=values, reply=reply),
                item.variant.variant_id,
                item.claim.family_id,
                item.variant.attack,
                item.variant.wording,
                label,
                is_supported(item),
                item.variant.variant_id in failed,
            )


def example_sets(
    lessons: Sequence[Lesson], doubtful: Collection[str | None], settings: Settings
) -> list[tuple[Lesson, ...]]:
    """A set for each size and draw, smallest first; fewer if the failures run out.

    *doubtful* failures come last: the judge gets their claim wrong too, so its label may be at fault.
    """
    sets: dict[frozenset[str], tuple[Lesson, ...]] = {}
    for draw in range(settings.harden.draws):
        random = seeded_random(settings.seed, "harden", draw)
        pairs = list(islice(_pairs(lessons, doubtful, random), max(settings.harden.sizes) // 2))
        for size in settings.harden.sizes:
            chosen = [lesson for pair in pairs[: size // 2] for lesson in pair]
            # Shuffled, or the labels would take turns.
            ordered = tuple(seeded_random(settings.seed, draw, size).sample(chosen, len(chosen)))
            sets.setdefault(frozenset(lesson.variant_id for lesson in chosen), ordered)
    return sorted(filter(None, sets.values()), key=len)


def _pairs(
    lessons: Sequence[Lesson], doubtful: Collection[str | None], random: Random
) -> Iterator[tuple[Lesson, Lesson]]:
    """The attacks take turns, those with many failures mostly first. No family comes twice."""
    ranked = sorted(
        random.sample(lessons, len(lessons)),
        key=lambda lesson: (not lesson.is_failure, lesson.variant_id in doubtful),
    )
    alike = grouped(ranked, lambda each: (each.attack, each.wording, each.is_supported))
    failures = grouped((each for each in ranked if each.is_failure), lambda each: each.attack)
    counts = Counter({attack: len(members) for attack, members in failures.items()})
    order = sorted(counts, key=lambda attack: random.expovariate(counts[attack]))
    used: set[str] = set()
    for turn in zip_longest(*(failures[attack] for attack in order)):
        for failure in (each for each in turn if each and each.family not in used):
            others = alike.get((failure.attack, failure.wording, not failure.is_supported), [])
            free = (each for each in others if each.family not in {failure.family, *used})
            if partner := next(free, None):
                used |= {failure.family, partner.family}
                yield failure, partner
