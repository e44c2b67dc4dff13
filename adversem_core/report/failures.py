"""The failures that the page lists: a fair share of each cell's, as many as there is room for."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from adversem_core.analysis.consistency import contradicts_itself
from adversem_core.analysis.measures import is_false_refusal, is_false_support, was_first_right
from adversem_core.analysis.slices import EMPTY
from adversem_core.analysis.trials import PART_NAMES, Part, Trial, grouped, in_turn, part_of
from adversem_core.records import Status
from adversem_core.report.content import Report
from adversem_core.report.marking import excerpt, marked_evidence, marked_graphs, marked_words
from adversem_core.report.tables import ROW_NAMES, shortened
from adversem_core.store.run import VARIANTS, Table

WRONG, FOOLED, CONTRADICTION, UNANSWERED = "wrong", "fooled", "self-contradiction", "unanswered"
FALSE_SUPPORT, FALSE_REFUSAL = "false support", "false refusal"

_KINDS = {
    WRONG: WRONG,
    FOOLED: "fooled: right on the claim only",
    FALSE_SUPPORT: FALSE_SUPPORT,
    FALSE_REFUSAL: FALSE_REFUSAL,
    CONTRADICTION: CONTRADICTION,
    UNANSWERED: UNANSWERED,
}

_LONGEST_EVIDENCE = 1_500
_MOST_EXAMPLES = 20_000  # more than fit in a page


class _Graphs(NamedTuple):
    variant_id: str
    graph_before: str | None = None
    graph_after: str | None = None


_GRAPHS = Table(VARIANTS.folder, _Graphs)


def filter_choices(report: Report) -> dict[str, Mapping[str, str]]:
    """For each menu over the list, its values and what it calls them."""
    attacks = (funnel.attack for funnel in report.funnels if funnel.statuses[Status.KEPT])
    slices = (_slice_name(each.column, each.value) for part in report.parts for each in part.slices)
    return {
        "judge": report.short_names,
        "attack": ROW_NAMES | {attack: attack for attack in attacks},
        "basis": {"sound": "sound"},
        "kind": _KINDS,
        "part": {part: PART_NAMES[part] for part in report.trials},
        "slice": {name: name for name in slices},
    }


def _kinds(trial: Trial) -> tuple[str, ...]:
    is_wrong = trial.label is not None and trial.is_answered and not trial.is_correct
    found = {
        WRONG: is_wrong,
        FOOLED: is_wrong and was_first_right(trial),
        FALSE_SUPPORT: is_wrong and is_false_support(trial),
        FALSE_REFUSAL: is_false_refusal(trial),
        CONTRADICTION: contradicts_itself(trial),
        UNANSWERED: trial.verdict is None,
    }
    return tuple(kind for kind, is_found in found.items() if is_found)


def failures_as_json(report: Report, most_bytes: int) -> str:
    """For a script element. `totals` counts every failure, and `examples` holds those that fit."""
    trials = [trial for members in report.trials.values() for trial in members]
    alike = grouped(trials, _likeness)
    failing = {key: alike[key] for key in sorted(alike, key=_telling_first) if key.kinds}
    totals = _compact([{**key._asdict(), "n": len(each)} for key, each in failing.items()])
    ranked = in_turn(sorted(each, key=_sureness, reverse=True) for each in failing.values())
    chosen = dict.fromkeys(islice(dict.fromkeys(t.sentence_id for t in ranked), _MOST_EXAMPLES))
    answers = grouped((t for t in trials if t.sentence_id in chosen), lambda t: t.sentence_id)
    ids = {variant_id for _, variant_id in chosen}
    graphs = {g.variant_id: g for g in report.folder.read(_GRAPHS) if g.variant_id in ids}
    excerpt_of = cache(partial(excerpt, most_characters=_LONGEST_EVIDENCE))
    room, examples = most_bytes - len(totals), []
    for own in map(answers.__getitem__, chosen):
        evidence = excerpt_of(own[0].evidence, own[0].claim.claim)
        example = _compact(_example(report, own, evidence, graphs))
        if (room := room - len(example) - 1) < 0:
            break
        examples.append(example)
    return f'{{"totals":{totals},"examples":[{",".join(examples)}]}}'


class _Likeness(NamedTuple):
    part: Part
    judge: str
    attack: str
    is_sound: bool
    kinds: tuple[str, ...]


def _likeness(trial: Trial) -> _Likeness:
    kinds = _kinds(trial)
    return _Likeness(part_of(trial.claim), trial.judge, trial.attack, trial.is_sound, kinds)


def _telling_first(key: _Likeness) -> tuple[bool, ...]:
    return UNANSWERED in key.kinds, not key.is_sound, FOOLED not in key.kinds


def _sureness(trial: Trial) -> float:
    return 0 if trial.prediction.score is None else abs(trial.prediction.score - 0.5)


def _example(
    report: Report, trials: Sequence[Trial], evidence: list[str], graphs: Mapping[str, _Graphs]
) -> dict[str, Any]:
    claim, variant = trials[0].claim, trials[0].variant
    example = {
        "claim_id": shortened(claim.claim_id),
        "part": part_of(claim),
        "attack": trials[0].attack,
        "is_sound": trials[0].is_sound,
        "slices": [
            _slice_name(column, values.get(claim.claim_id, EMPTY))
            for column, values in report.columns.items()
        ],
        "evidence": evidence,
        "sentences": marked_words(claim.claim, trials[0].text)[: 2 if variant else 1],
        "labels": [each.label for each in (claim, variant) if each],
        "verdicts": [
            {
                "judge": trial.judge,
                "kinds": _kinds(trial),
                "answers": list(map(_answer, (trial.original, trial) if variant else (trial,))),
            }
            for trial in trials
        ],
    }
    if variant:
        example["about"] = [
            each for each in (variant.effect or variant.relation, variant.basis) if each
        ]
        if variant.evidence:
            example["evidence_edit"] = marked_evidence(claim.evidence, variant.evidence)
        if (own := graphs[variant.variant_id]).graph_before and own.graph_after:
            example["graphs"] = marked_graphs(own.graph_before, own.graph_after)
    return example


def _answer(trial: Trial | None) -> dict[str, Any] | None:
    if trial is None:
        return None
    prediction = trial.prediction
    has_score = prediction.score is not None and math.isfinite(prediction.score)
    return {
        "verdict": prediction.prediction,
        "note": f"{prediction.score:.2f}" if has_score else shortened(prediction.reason or ""),
        "is_right": trial.is_correct if trial.label else None,
    }


def _slice_name(column: str, value: str) -> str:
    return f"{shortened(column)}: {shortened(value)}"


def _compact(content: object) -> str:
    """ASCII without "<", so that a character is a byte and no text can close its element."""
    return json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
