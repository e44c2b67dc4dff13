"""The rows that each judge learns from."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from adversem_core.config.settings import Mix, TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.labels import Effect, Label
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.text.chunks import Count, chunks_of
from adversem_core.training.claim_pairs import claim_pairs
from adversem_core.training.cues import balanced_weights, cue_words, words_in

#: In place of an attack's name, for rows whose evidence is a rewording of their claim.
CLAIM_PAIR = "claim_pair"

# Variants outnumber originals several times over, and would crowd them out.
_LEAST_SHARE_OF_ORIGINALS = 1 / 3


@dataclass(frozen=True, slots=True)
class TrainingRow:
    claim: str
    evidence: tuple[str, ...]
    label: Label
    #: How often it is drawn in a pass over its mix.
    weight: float = 1.0
    claim_id: str = ""
    #: None for an original.
    attack: str | None = None
    #: What must not give its label away.
    cues: tuple[str, ...] = ()
    #: Passages that an attack added to mislead. The label does not hold of them alone.
    decoys: tuple[str, ...] = ()

    @property
    def is_variant(self) -> bool:
        return self.attack not in (None, CLAIM_PAIR)

    @property
    def without_decoys(self) -> tuple[str, ...]:
        return tuple(passage for passage in self.evidence if passage not in self.decoys)

    def nearest_chunk(self, size: int, count: Count) -> tuple[str, ...]:
        """Of the chunks that a judge would read, the one that shares most words with the claim."""
        words, chunks = words_in(self.claim), chunks_of(self.without_decoys, size, count)
        return max(chunks, key=lambda chunk: len(words & words_in(" ".join(chunk))))


def has_own_label(claim: Claim) -> bool:
    """A claim that was made from evidence is supported by construction, and teaches nothing.
    The few that reviewers labelled are for measuring."""
    return not claim.came_unlabelled and claim.made_from is None


def training_claims(claims: Sequence[Claim]) -> list[Claim]:
    chosen = [claim for claim in claims if claim.split is Split.TRAIN and has_own_label(claim)]
    held_out = {claim.family_id: claim for claim in claims if claim.split is not Split.TRAIN}
    if leaked := next((claim for claim in chosen if claim.family_id in held_out), None):
        other = held_out[leaked.family_id]
        raise AdversemError(
            f"The family of claim {leaked.claim_id} is in the train split and, with claim "
            f"{other.claim_id}, in {other.split}. Ingest the dataset into a new run folder."
        )
    require_two_labels(claim.label for claim in chosen if claim.label)
    return chosen


def require_two_labels(labels: Iterable[Label]) -> None:
    counts = Counter(labels)
    if len(counts) < 2:
        held = ", ".join(f"{n} {label}" for label, n in counts.items()) or "none with a label"
        raise AdversemError(
            f"Training needs claims of two labels, and the train split has {held}. Give more "
            "claims, have a dataset's own splits dealt anew with --split-column none, or test "
            "without training: adversem run --no-train."
        )


def share_of_families(claims: Sequence[Claim], share: float, seed: int) -> list[Claim]:
    """A larger share keeps the families of a smaller one."""
    families = sorted({c.family_id for c in claims}, key=lambda name: content_key(seed, name))
    chosen = set(families[: math.ceil(share * len(families))])
    return [claim for claim in claims if claim.family_id in chosen]


def mix_of(
    mix: Mix, claims: Sequence[Claim], variants: Iterable[Variant], settings: TrainSettings
) -> list[TrainingRow]:
    """The proportional and mined mixes start as the adversarial; the job then moves their weights."""
    originals = _originals(claims)
    if mix == "regular":
        return originals
    by_id = {claim.claim_id: claim for claim in claims}
    usable = [(by_id[v.claim_id], v) for v in variants if _is_usable(v, by_id, settings)]
    if settings.rows == "all":
        return originals + [_row(claim, v, v.label) for claim, v in usable if v.label]
    added, pairs = _sound_rows(usable), _pair_rows(usable) if settings.claim_pairs else []
    if not added:
        return originals
    cues = cue_words((claim.claim, variant.text or "") for claim, variant in usable)
    share = max(_LEAST_SHARE_OF_ORIGINALS, len(originals) / (len(originals) + len(added)))
    of_pairs = settings.claim_pairs if pairs else 0
    parts = (
        (originals, share * (1 - of_pairs)),
        (added, (1 - share) * (1 - of_pairs)),
        (pairs, of_pairs),
    )
    size = len(originals) + len(added) + len(pairs)
    return balanced(
        [
            replace(
                row,
                weight=size * part / len(rows),
                cues=(*row.cues, *sorted(cues & words_in(row.claim))),
            )
            for rows, part in parts
            for row in rows
        ]
    )


def dev_rows(
    mix: Mix, claims: Sequence[Claim], variants: Iterable[Variant], settings: TrainSettings
) -> list[TrainingRow]:
    """What a judge's checkpoint is chosen on. `regular` meets no variant, here or in training."""
    by_id = {c.claim_id: c for c in claims if c.split is Split.DEV and has_own_label(c)}
    rows = _originals(list(by_id.values()))
    if mix != "regular":
        rows += [
            _row(by_id[v.claim_id], v, v.label)
            for v in variants
            if _is_usable(v, by_id, settings) and v.label and (v.is_sound or settings.rows == "all")
        ]
    return rows


def balanced(rows: Sequence[TrainingRow]) -> list[TrainingRow]:
    """Reweighted, so that rows with any one cue are supported as often as the originals are."""
    originals = [row.label is Label.SUPPORTS for row in rows if row.attack is None]
    weights = balanced_weights(
        [row.weight for row in rows],
        [row.label is Label.SUPPORTS for row in rows],
        [row.cues for row in rows],
        sum(originals) / max(1, len(originals)),
    )
    return [replace(row, weight=weight) for row, weight in zip(rows, weights, strict=True)]


def _originals(claims: Sequence[Claim]) -> list[TrainingRow]:
    return [TrainingRow(c.claim, c.evidence, c.label, 1, c.claim_id) for c in claims if c.label]


def _is_usable(variant: Variant, claims: dict[str, Claim], settings: TrainSettings) -> bool:
    claim = claims.get(variant.claim_id)
    return (
        claim is not None
        and variant.status is Status.KEPT
        and (variant.text != claim.claim or variant.evidence is not None)
        and {variant.attack, *variant.attack.split("+")}.isdisjoint(settings.leave_out)
    )


def _row(claim: Claim, variant: Variant, label: Label) -> TrainingRow:
    evidence = claim.evidence if variant.evidence is None else variant.evidence
    text = variant.text or claim.claim
    only_adds = variant.effect is Effect.KEEPS and set(claim.evidence) <= set(evidence)
    decoys = tuple(each for each in evidence if each not in claim.evidence) if only_adds else ()
    return TrainingRow(text, evidence, label, 1, claim.claim_id, variant.attack, decoys=decoys)


def _sound_rows(usable: Sequence[tuple[Claim, Variant]]) -> list[TrainingRow]:
    """The sound variants, and counterweights.

    "Might" is sound only on a supported claim, and so would mean support. The same wording on
    an unsupported claim comes in beside it, under the label that says least.
    """
    supported = {
        (v.attack, v.wording) for _, v in usable if v.is_sound and v.label is Label.SUPPORTS
    }
    rows, labels = [], defaultdict(set)
    for claim, variant in usable:
        label, wording = variant.label, (variant.attack, variant.wording)
        if not variant.is_sound:
            is_counterweight = wording in supported and Label.SUPPORTS not in (label, claim.label)
            label = Label.NOT_SUPPORTED if label and is_counterweight else None
        if label:
            rows.append((wording, _row(claim, variant, label)))
            labels[wording].add(label is Label.SUPPORTS)
    return [
        replace(row, cues=(f"{wording[0]}: {wording[1]}",)) if len(labels[wording]) > 1 else row
        for wording, row in rows
    ]


def _pair_rows(usable: Sequence[tuple[Claim, Variant]]) -> list[TrainingRow]:
    variants_of = defaultdict(list)
    for claim, variant in usable:
        variants_of[claim].append(variant)
    return [
        TrainingRow(pair.claim, (pair.evidence,), pair.label, 1, claim.claim_id, CLAIM_PAIR)
        for claim, variants in variants_of.items()
        for pair in claim_pairs(claim.claim, variants)
    ]
