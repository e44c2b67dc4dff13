"""The commands that answer at once, and start no orchestrator."""

import json
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from adversem_cli.options import CALLING, COMMON, GENERATING, Calling, Common, Flag, Generating
from adversem_cli.terminal import show, show_table
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.labels import Label, label_named

if TYPE_CHECKING:
    from adversem_core.records import Variant


def inspect(
    file: Path, /, *, wiki: Path | None = None, jsonl: Flag = False, common: Common = COMMON
) -> None:
    """Show what is understood of a dataset, and write nothing.

    Args:
        file: A file of claims, evidence and labels.
        wiki: FEVER's Wikipedia dump, as a zip, a folder or one file.
        jsonl: Print the rows of the claims table instead.
    """
    from adversem_core.stages.ingestion import read_claims

    reading = read_claims(common.settings(), file, wiki)
    claims, set_aside = reading.dealt.claims, reading.set_aside
    if jsonl:
        for claim in claims:
            print(json.dumps(asdict(claim)))
        if set_aside:
            print(
                f"{len(set_aside):,} rows were set aside; leave out --jsonl to see why.",
                file=sys.stderr,
            )
        return
    show(f"Format:    {reading.dataset.format}")
    show(
        f"Columns:   {', '.join(f'{role} = {name!r}' for role, name in reading.dataset.columns.items())}"
    )
    show(f"Rows:      {len(claims) + len(set_aside):,}")
    show(f"Claims:    {len(claims):,} in {len({claim.family_id for claim in claims}):,} families")
    show(f"Labels:    {_tally(claim.label for claim in claims)}")
    show(f"Splits:    {_tally(claim.split for claim in claims)}")
    show(f"Set aside: {len(set_aside):,}")
    for reason, number in Counter(row.reason for row in set_aside).most_common():
        first = next(row for row in set_aside if row.reason == reason)
        show(
            f"  {number:,}: {reason} (first in row {first.row}{f': {first.detail}' if first.detail else ''})"
        )
    for claim in claims[:3]:
        show(f"\n{claim.label}: {claim.claim}")
        show(f"  {textwrap.shorten(' '.join(claim.evidence), 300)}")


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in Counter(names).most_common())


def attack(
    claim: str,
    /,
    *,
    evidence: Annotated[list[str] | None, Parameter(negative="")] = None,
    label: str | None = None,
    graphs: bool = True,
    generating: Generating = GENERATING,
    calling: Calling = CALLING,
    common: Common = COMMON,
) -> None:
    """Show the variants of one claim, with their graphs.

    Args:
        claim: One sentence.
        evidence: Its evidence. Repeat the flag for several passages.
        label: The claim's label. Without one, variants have a relation but no label.
        graphs: Print the graphs.
    """
    from adversem_core.attacks.catalogue import chains_named
    from adversem_core.generation.outcomes import Request
    from adversem_core.generation.standalone import variants_of

    if not claim.strip():
        raise AdversemError("The claim is empty. Give one sentence, in quotation marks.")
    if label is not None and label_named(label) is None:
        raise unknown_name("label", label, map(str, Label))
    settings = common.settings(generate=generating.flags, llm=calling.flags)
    chains = chains_named(settings.generate.attacks)
    request = Request(
        "claim", claim, tuple(evidence or ()), label_named(label or ""), False, chains
    )
    variants = variants_of(request, settings)
    show(claim)
    if graphs and (graph := next(filter(None, (v.graph_before for v in variants)), None)):
        show(textwrap.indent(graph, "    "))
    _show_variants(variants, graphs)


def _show_variants(variants: "list[Variant]", graphs: bool) -> None:
    for variant in (v for v in variants if v.status == "kept"):
        labelled = f"{variant.label}, {variant.basis}" if variant.label else "no label"
        show(f"\n{variant.attack} ({variant.relation}: {labelled})\n  {variant.text}")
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
        show(f"{each.name} ({each.group}; {', '.join(each.relations)})")
        show(textwrap.fill(each.description, 96, initial_indent="  ", subsequent_indent="  "))
        show(f"    {each.example.claim}\n    -> {each.example.variant}\n")


def parse(
    file: Path,
    /,
    *,
    generating: Generating = GENERATING,
    calling: Calling = CALLING,
    common: Common = COMMON,
) -> None:
    """Print a PENMAN graph for each line of a file, with a blank line between.

    Args:
        file: One sentence on each line. Blank lines are skipped.
    """
    from adversem_core.generation.standalone import parses_of
    from adversem_core.text_files import open_text

    settings = common.settings(generate=generating.flags, llm=calling.flags)
    with open_text(file) as stream:
        lines = [" ".join(line.split()) for line in stream if line.strip()][: settings.limit]
    if not lines:
        raise AdversemError(f"{file} is empty. It needs one sentence on each line.")
    for text, parsed in zip(lines, parses_of(lines, settings), strict=True):
        show(f"# ::snt {text}")
        if isinstance(parsed, Exception):
            show(f"# ::failed {': '.join(map(str, filter(None, parsed.args)))}\n(a / amr-empty)\n")
        else:
            show(f"# ::doubt {parsed.doubt}\n" * bool(parsed.doubt) + f"{parsed.graph.text}\n")


COMMANDS: tuple[Callable[..., None], ...] = (inspect, attack, attacks, parse)
