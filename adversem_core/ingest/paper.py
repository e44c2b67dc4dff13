"""The paper's choice of claims (its section 4.1), as far as a dataset allows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from adversem_core.config.settings import IngestSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.entries import Entry
from adversem_core.ingest.families import Dealt, deal
from adversem_core.labels import Label
from adversem_core.records import Split

_LABELS = (Label.SUPPORTS, Label.REFUTES)
# All claims, and those reserved for dev and test. We take these to be halves.
_SIZES = {"FEVER": (800, 80), "AVeriTeC": (1565, 120)}
_MOST_RESERVED_SHARE = 0.25  # for each of dev and test, where there are few claims


def deal_as_the_paper(
    entries: Sequence[Entry],
    format: str,
    settings: IngestSettings,
    seed: int,
    inherited: Mapping[str, Split],
    warnings: list[str],
) -> Dealt:
    reason = "the paper keeps only supported and refuted claims"
    others = [entry.set_aside(reason) for entry in entries if entry.label not in _LABELS]
    entries = [entry for entry in entries if entry.label in _LABELS]
    if format not in _SIZES or not entries:
        dealt = deal(entries, settings, seed, inherited)
        return replace(dealt, set_aside=[*others, *dealt.set_aside])
    total, reserved = _SIZES[format]
    quotas = {Split.TRAIN: total - reserved, Split.DEV: reserved // 2, Split.TEST: reserved // 2}
    share = min(_MOST_RESERVED_SHARE, reserved / 2 / min(total, len(entries)))
    shares = settings.model_copy(update={"dev_share": share, "test_share": share})
    dealt = deal(entries, shares, seed, inherited)
    sizes: Counter[Split] = Counter()
    beyond = set()
    for claim in sorted(dealt.claims, key=lambda claim: content_key(seed, claim.claim_id)):
        if sizes[claim.split] < quotas[claim.split]:
            sizes[claim.split] += 1
        else:
            beyond.add(claim.claim_id)
    if short := [f"{sizes[s]:,} of {quotas[s]:,} for {s}" for s in Split if sizes[s] < quotas[s]]:
        warnings.append(f"The data falls short of the paper's sizes: {', '.join(short)}.")
    others += [
        e.set_aside("it is beyond the paper's sizes") for e in entries if e.claim_id in beyond
    ]
    claims = [claim for claim in dealt.claims if claim.claim_id not in beyond]
    return Dealt(claims, [*others, *dealt.set_aside], dealt.assignments)
