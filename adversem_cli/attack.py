"""`adversem attack` shows the variants of one claim."""

import textwrap
from typing import TYPE_CHECKING

from adversem_cli.options import (
    ConfigOptions,
    Flag,
    GenerationOptions,
    LlmOptions,
    Repeated,
)
from adversem_cli.terminal import show, show_table

if TYPE_CHECKING:
    from adversem_core.records import Variant


def attack(
    claim: str,
    /,
    *,
    evidence: Repeated = None,
    label: str | None = None,
    no_graphs: Flag = False,
    generation: GenerationOptions = GenerationOptions(),
    llm: LlmOptions = LlmOptions(),
    common: ConfigOptions = ConfigOptions(),
) -> None:
    """Show the variants of one claim, with their graphs.

    Args:
        claim: One sentence.
        evidence: Its evidence. Repeat the flag for several passages.
        label: The claim's label. Without one, variants have a relation but no label.
        no_graphs: Print the sentences alone.
    """
    from adversem_core import attack_claim

    settings = common.load_settings(**generation.build_sections(llm))
    variants = attack_claim(claim, evidence=evidence or (), label=label, settings=settings)
    show(claim)
    graphs = not no_graphs
    if graphs and (graph := next(filter(None, (v.graph_before for v in variants)), None)):
        show(textwrap.indent(graph, "    "))
    _show_variants(variants, graphs)


def _show_variants(variants: "list[Variant]", graphs: bool) -> None:
    for variant in (v for v in variants if v.status == "kept"):
        labelled = f"{variant.label}, {variant.basis}" if variant.label else "no label"
        show(
            f"\n{variant.attack} ({variant.effect or variant.relation}: {labelled})\n  {variant.text}"
        )
        for passage in variant.evidence or ():
            show(f"  Evidence: {passage}")
        if graphs and variant.graph_after:
            show(textwrap.indent(variant.graph_after, "    "))
    if others := [v for v in variants if v.status != "kept"]:
        show()
        rows = (
            [v.attack, v.status, f"{v.reason}{f' ({v.detail})' if v.detail else ''}"]
            for v in others
        )
        show_table(["not kept", "status", "reason"], rows, left=3)
