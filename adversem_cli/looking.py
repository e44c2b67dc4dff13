"""The commands that show attacks and graphs, and need no run."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_cli.dataset_options import Encoding
from adversem_cli.options import (
    CALLING,
    COMMON,
    CONFIGURING,
    GENERATING,
    PARSING,
    Calling,
    Common,
    Configuring,
    Flag,
    Generating,
    Parsing,
    Repeated,
)
from adversem_cli.terminal import show, show_table
from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.records import Variant


def attack(
    claim: str,
    /,
    *,
    evidence: Repeated = None,
    label: str | None = None,
    no_graphs: Flag = False,
    generating: Generating = GENERATING,
    calling: Calling = CALLING,
    configuring: Configuring = CONFIGURING,
) -> None:
    """Show the variants of one claim, with their graphs.

    Args:
        claim: One sentence.
        evidence: Its evidence. Repeat the flag for several passages.
        label: The claim's label. Without one, variants have a relation but no label.
        no_graphs: Print the sentences alone.
    """
    from adversem_core import attack_claim

    settings = configuring.settings(**generating.sections(calling))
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


def attacks(*, markdown: Flag = False) -> None:
    """List the attacks, with an example of each.

    Args:
        markdown: Print the catalogue as it stands in the docs.
    """
    from adversem_core.attacks.catalogue import catalogue
    from adversem_core.attacks.documentation import catalogue_page

    if markdown:
        print(catalogue_page(catalogue().values()), end="")
        return
    for each in catalogue().values():
        show(f"{each.name} ({each.group}; {', '.join(each.effects or each.relations)})")
        show(textwrap.fill(each.description, 96, initial_indent="  ", subsequent_indent="  "))
        before = each.example.evidence if each.effects else each.example.claim
        show(f"    {before}\n    -> {each.example.variant}\n")


def parse(
    file: Path,
    /,
    *,
    encoding: Encoding = None,
    parsing: Parsing = PARSING,
    calling: Calling = CALLING,
    common: Common = COMMON,
) -> None:
    """Print a PENMAN graph for each line of a file, with a blank line between.

    Args:
        file: One sentence on each line. Blank lines are skipped.
    """
    from adversem_core.generation.standalone import parses_of
    from adversem_core.text.files import open_text

    settings = common.settings(**parsing.sections(calling), ingest={"encoding": encoding})
    with open_text(file, settings.ingest.encoding) as stream:
        lines = [" ".join(line.split()) for line in stream if line.strip()][: settings.limit]
    if not lines:
        raise AdversemError(f"{file} is empty. It needs one sentence on each line.")
    for text, parsed in zip(lines, parses_of(lines, settings), strict=True):
        show(f"# ::snt {text}")
        if isinstance(parsed, Exception):
            show(f"# ::failed {': '.join(map(str, filter(None, parsed.args)))}\n(a / amr-empty)\n")
        else:
            show(f"# ::doubt {parsed.doubt}\n" * bool(parsed.doubt) + f"{parsed.graph.text}\n")
