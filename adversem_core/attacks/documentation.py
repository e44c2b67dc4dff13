"""The catalogue as a page of the docs, so that the page cannot drift from the code."""

from collections.abc import Iterable
from itertools import groupby

from adversem_core.attacks.base import Attack
from adversem_core.labels import Convention

_OPENING = """\
# Attacks

This page is written by `adversem attacks --markdown`.
[How labels are decided](labels.md) explains the relations and effects, and
[Add an attack](guides/attack.md) how to write your own. Wordings marked † are kept for the test split.
"""
_CONVENTIONS = {
    Convention.KEEP: "the claim's label is kept",
    Convention.FLIP: "the claim's label is flipped",
    Convention.NONE: "the variant has no label",
}


def catalogue_page(attacks: Iterable[Attack]) -> str:
    sections = [_OPENING]
    for group, members in groupby(attacks, key=lambda attack: attack.group):
        sections += [f"## {group.capitalize()}\n", *map(_entry, members)]
    return "\n".join(sections)


def _on_the_claim(attack: Attack) -> list[str]:
    example = attack.example
    return [
        f"- Example: {example.claim} → {example.variant}",
        *([f"  (Evidence: {example.evidence})"] if example.evidence else []),
        f"- Relation: {', '.join(f'`{relation}`' for relation in attack.relations)}. "
        f"Where that gives no label, {_CONVENTIONS[attack.convention]}.",
    ]


def _on_the_evidence(attack: Attack) -> list[str]:
    example = attack.example
    return [
        f"- Example: {example.evidence} → {example.variant}",
        f"  (Claim: {example.claim})",
        f"- Effect on the label: {', '.join(f'`{effect}`' for effect in attack.effects)}.",
    ]


def _entry(attack: Attack) -> str:
    wordings = "; ".join(name + "†" * (name in attack.test_only) for name in attack.wordings)
    lines = [
        f"### `{attack.name}`\n",
        f"{attack.description}\n",
        *(_on_the_evidence(attack) if attack.effects else _on_the_claim(attack)),
        *([f"- Wordings: {wordings}"] if len(attack.wordings) > 1 else []),
    ]
    return "\n".join(lines) + "\n"
