"""The labelled claims that a model is tuned on, and the rows of each training mix.

A mix is a recipe for a judge's training data. `regular` has only the original claims. The others
add the attacks' variants, and claim pairs.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from adversem_core.config.settings import Mix, TrainSettings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.labels import Effect, Label
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.training.claim_pairs import make_pair_rows
from adversem_core.training.rows import TrainingRow, extract_words
from adversem_core.training.weighting import balance_cues, find_cue_words

# Variants outnumber originals several times over, and would crowd them out.
_MIN_SHARE_OF_ORIGINALS = 1 / 3
#: Finds are few, and would be lost among the variants. They get this share of those, unless
#: each would then weigh more than `_MAX_WEIGHT_OF_A_FIND` variants.
_SHARE_OF_FINDS, _MAX_WEIGHT_OF_A_FIND = 0.4, 30
#: The name under which `train.leave_out` takes all finds.
FINDS = "search"

RowSplitter = Callable[[list[TrainingRow]], list[TrainingRow]]


def select_training_claims(claims: Sequence[Claim]) -> list[Claim]:
    """Return the train split's labelled claims.

    Raise if one shares its family with another split, or if they have fewer than two labels.
    """
    chosen = [claim for claim in claims if claim.split is Split.TRAIN and claim.has_own_label]
    require_train_apart(claims)
    counts = Counter(claim.label for claim in chosen if claim.label)
    if len(counts) < 2:
        found = ", ".join(f"{n} {label}" for label, n in counts.items()) or "none with a label"
        raise AdversemError(
            f"Training needs claims of two labels, and the train split has {found}. Give more "
            "claims, have a dataset's own splits reassigned with --split-column none, or test "
            "without training: adversem run --no-train."
        )
    return chosen


def require_train_apart(claims: Sequence[Claim]) -> None:
    """Raise if a family of the train split is in another split too."""
    held_out = {claim.family_id: claim for claim in claims if claim.split is not Split.TRAIN}
    for claim in claims:
        if claim.split is Split.TRAIN and (other := held_out.get(claim.family_id)):
            raise AdversemError(
                f"The family of claim {claim.claim_id} is in the train split and, with claim "
                f"{other.claim_id}, in {other.split}. Ingest the dataset into a new run folder."
            )


def sample_families(claims: Sequence[Claim], share: float, seed: int) -> list[Claim]:
    """Return the claims of a random *share* of the families. A larger share includes a smaller."""
    families = sorted({c.family_id for c in claims}, key=lambda name: content_key(seed, name))
    chosen = set(families[: math.ceil(share * len(families))])
    return [claim for claim in claims if claim.family_id in chosen]


def build_mix(
    mix: Mix,
    claims: Sequence[Claim],
    variants: Iterable[Variant],
    settings: TrainSettings,
    split: RowSplitter = list,
) -> list[TrainingRow]:
    """Return the training rows of *mix*, which are weighted after they are *split* by sentence.

    The proportional and mined mixes start as the adversarial one, and the training loop then
    reweights them.
    """
    originals = split(_make_original_rows(claims))
    if mix == "regular":
        return originals
    by_id = {claim.claim_id: claim for claim in claims}
    usable = [(by_id[v.claim_id], v) for v in variants if _is_usable(v, by_id, settings)]
    if settings.rows == "all":
        return originals + split([_make_variant_row(c, v, v.label) for c, v in usable if v.label])
    found = split([_make_variant_row(c, v, v.label) for c, v in usable if v.is_find and v.label])
    usable = [(claim, variant) for claim, variant in usable if not variant.is_find]
    added = split(_make_sound_rows(usable))
    pairs = split(make_pair_rows(usable)) if settings.claim_pairs else []
    if not added:
        return originals + found
    cues = find_cue_words((claim.claim, variant.text or "") for claim, variant in usable)
    share = max(_MIN_SHARE_OF_ORIGINALS, len(originals) / (len(originals) + len(added)))
    pair_share = settings.claim_pairs if pairs else 0
    of_variants = (1 - share) * (1 - pair_share)
    of_finds = of_variants * min(_SHARE_OF_FINDS, _MAX_WEIGHT_OF_A_FIND * len(found) / len(added))
    parts = (
        (originals, share * (1 - pair_share)),
        *_share_among_attacks(added, of_variants - of_finds),
        (pairs, pair_share),
        (found, of_finds),
    )
    size = len(originals) + len(added) + len(pairs) + len(found)
    return balance_cues(
        [
            replace(
                row,
                weight=size * part / len(rows),
                cues=(
                    *row.cues,
                    *sorted(cues & extract_words(" ".join(part.claim for part in row.parts))),
                ),
            )
            for rows, part in parts
            for row in rows
        ]
    )


def _share_among_attacks(
    rows: Sequence[TrainingRow], share: float
) -> list[tuple[list[TrainingRow], float]]:
    """Divide *share* by the square root of each attack's count.

    In proportion, a short training would see many numbers reworded and hardly one that is wrong.
    """
    by_attack = defaultdict(list)
    for row in rows:
        by_attack[row.attack].append(row)
    total = sum(math.sqrt(len(own)) for own in by_attack.values())
    return [(own, share * math.sqrt(len(own)) / total) for own in by_attack.values()]


def build_dev_rows(
    mix: Mix,
    claims: Sequence[Claim],
    variants: Iterable[Variant],
    settings: TrainSettings,
    split: RowSplitter = list,
) -> list[TrainingRow]:
    """Return the dev rows on which the best checkpoint is chosen.

    The `regular` judge sees no variant, here or in training.
    """
    by_id = {c.claim_id: c for c in claims if c.split is Split.DEV and c.has_own_label}
    rows = _make_original_rows(list(by_id.values()))
    if mix != "regular":
        rows += [
            _make_variant_row(by_id[v.claim_id], v, v.label)
            for v in variants
            if _is_usable(v, by_id, settings) and v.label and (v.is_sound or settings.rows == "all")
        ]
    return split(rows)


def _make_original_rows(claims: Sequence[Claim]) -> list[TrainingRow]:
    return [TrainingRow(c.claim, c.evidence, c.label, 1, c.claim_id) for c in claims if c.label]


def _is_usable(variant: Variant, claims: dict[str, Claim], settings: TrainSettings) -> bool:
    claim = claims.get(variant.claim_id)
    return (
        claim is not None
        and variant.status is Status.KEPT
        and (variant.text != claim.claim or variant.evidence is not None)
        and list_names(variant).isdisjoint(settings.leave_out)
    )


def list_names(variant: Variant) -> set[str]:
    """Return the names under which `train.leave_out` takes *variant*."""
    return {variant.attack, *variant.attack.split("+"), *[FINDS] * variant.is_find}


def _make_variant_row(claim: Claim, variant: Variant, label: Label) -> TrainingRow:
    evidence = claim.evidence if variant.evidence is None else variant.evidence
    text = variant.text or claim.claim
    only_adds = variant.effect is Effect.KEEPS and set(claim.evidence) <= set(evidence)
    decoys = tuple(each for each in evidence if each not in claim.evidence) if only_adds else ()
    return TrainingRow(text, evidence, label, 1, claim.claim_id, variant.attack, decoys=decoys)


def _make_sound_rows(usable: Sequence[tuple[Claim, Variant]]) -> list[TrainingRow]:
    """Return rows for the soundly labelled variants, and counterweights to their wordings.

    "Might" is sound only on a supported claim, and so would come to mean support. The same wording
    on an unsupported claim is therefore added too, under the weakest label, NOT_SUPPORTED.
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
            rows.append((wording, _make_variant_row(claim, variant, label)))
            labels[wording].add(label is Label.SUPPORTS)
    return [
        replace(row, cues=(f"{wording[0]}: {wording[1]}",)) if len(labels[wording]) > 1 else row
        for wording, row in rows
    ]
