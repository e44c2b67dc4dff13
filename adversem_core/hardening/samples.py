"""The sentences of each split: train gives the examples, dev chooses, and test is only measured."""

from collections.abc import Sequence
from dataclasses import dataclass

from adversem_core.analysis.trials import CONTROL, Part, part_of
from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import Exam, Item
from adversem_core.labels import Label
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.store.run import CLAIMS, VARIANTS, Run


@dataclass(frozen=True)
class Samples:
    #: All of the run's.
    claims: list[Claim]
    #: Every sound variant of the train split, whether the judge is asked it or not.
    pool: list[Item]
    train: list[Item]
    dev: list[Item]
    test: list[Item]

    @classmethod
    def of(cls, run: Run, settings: Settings) -> "Samples":
        run.finished("generate")
        claims = list(run.read(CLAIMS))
        _require_families_apart(claims)
        surest = {claim.claim_id: claim for claim in _with_surest_labels(claims)}
        variants = [v for v in run.read(VARIANTS) if v.claim_id in surest and _is_sound_attack(v)]
        every = [Item(surest[variant.claim_id], variant) for variant in variants]

        def sample(split: Split, per_attack: int | None) -> list[Item]:
            if not any(item.claim.split is split for item in every):
                raise AdversemError(
                    f"The {split} split of {run.location} has no variant with a sound label, and "
                    "harden needs some in train, dev and test. Use a run with more labelled claims."
                )
            narrowed = with_section(settings, "evaluate", split=split, per_attack=per_attack)
            return Exam.of(list(surest.values()), variants, narrowed, tunes=False).items

        train, dev = (
            sample(split, settings.harden.per_attack) for split in (Split.TRAIN, Split.DEV)
        )
        if len(set(map(is_supported, dev))) < 2:
            raise AdversemError(
                "To choose examples, the dev split needs supported sentences and others, and it "
                "has one kind. Give more claims, or raise ingest.dev_share."
            )
        pool = [item for item in every if item.claim.split is Split.TRAIN]
        return cls(claims, pool, train, dev, sample(Split.TEST, settings.evaluate.per_attack))


def label_of(item: Item) -> Label:
    label = (item.variant or item.claim).label
    assert label, "only labelled sentences are sampled"
    return label


def is_supported(item: Item) -> bool:
    return label_of(item) is Label.SUPPORTS


def _is_sound_attack(variant: Variant) -> bool:
    is_labelled = variant.status is Status.KEPT and variant.label is not None
    return is_labelled and variant.is_sound and variant.attack != CONTROL


def _with_surest_labels(claims: Sequence[Claim]) -> list[Claim]:
    """As in the report, claims whose evidence is gold are never pooled with the others."""
    gold, selected = ([c for c in claims if part_of(c) is p] for p in (Part.GOLD, Part.SELECTED))
    return max(gold, selected, key=len)


def _require_families_apart(claims: Sequence[Claim]) -> None:
    splits: dict[str, Split] = {}
    for claim in claims:
        if (other := splits.setdefault(claim.family_id, claim.split)) is not claim.split:
            raise AdversemError(
                f"The family of claim {claim.claim_id} is in the {claim.split} split and in "
                f"{other}. Ingest the dataset into a new run folder."
            )
