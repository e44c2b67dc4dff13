"""The cards of an exported judge and of an exported training set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from adversem_core.analysis.accuracy import Cell, Cells, averages_of, cells_of, result_of
from adversem_core.analysis.figures import by_part
from adversem_core.analysis.judge_pairs import judge_pairs_of
from adversem_core.analysis.trials import ALL_ATTACKS, Part, make_comparable, trials_of
from adversem_core.export.origins import Origin, public_name
from adversem_core.report.markdown_templates import markdown_templates
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, Run
from adversem_core.text.escaping import markdown_text


@dataclass(frozen=True, slots=True)
class Results:
    """Per cent right on originals and sound variants, beside the judges that it should beat."""

    split: str
    has_gold_evidence: bool
    header: list[str]
    rows: list[list[str]]
    #: What the manifest says of the judge.
    judge: dict[str, Any]


def results_of(run: Run, name: str) -> Results | None:
    """None if the judge has not been tested on labelled claims since it was trained."""
    evaluated = run.manifest().stages.get("evaluate")
    if evaluated is None or name not in (described := evaluated.details["judges"]):
        return None
    judges = [
        *(other for other in ("base", "regular") if other in described and other != name),
        name,
    ]
    trials = trials_of(
        (p for judge in judges for p in run.read(PREDICTIONS) if p.judge == judge),
        {claim.claim_id: claim for claim in run.read(CLAIMS)},
        {variant.variant_id: variant for variant in run.read(VARIANTS)},
    )
    part, trials = next(iter(by_part(make_comparable(trials)).items()))
    if part not in (Part.GOLD, Part.SELECTED):
        return None
    cells = {cell: members for cell, members in cells_of(trials).items() if cell.basis == "sound"}
    header = ["sentences", "n", *judges, *(f"{name} less {other}" for other in judges[-2:-1])]
    split, is_gold = evaluated.details["split"], part is Part.GOLD
    return Results(split, is_gold, header, _rows(cells, judges), described[name])


def _rows(cells: Cells, judges: Sequence[str]) -> list[list[str]]:
    pairs = [pair for pair in judge_pairs_of(cells) if [pair.first, pair.second] == judges[-2:]]
    rows = []
    for attack in (cell.attack for cell in cells if cell.judge == judges[-1]):
        own = [Cell(judge, attack, "sound") for judge in judges]
        results = [result_of(cell, cells[cell]) for cell in own]
        changes = (pair.paired for pair in pairs if pair.attack == attack)
        rows.append(
            [
                *(attack, f"{results[-1].n:,}"),
                *(
                    f"{100 * r.share:.1f} ({100 * r.low:.0f} to {100 * r.high:.0f})" if r else ""
                    for r in (result.answered for result in results)
                ),
                *(
                    f"{100 * c.difference:+.1f} ({100 * c.low:+.1f} to {100 * c.high:+.1f})"
                    for c in changes
                ),
            ]
        )
    macro = {each.judge: each.macro for each in averages_of(cells) if each.group == ALL_ATTACKS}
    if macro.keys() >= set(judges[-2:]):
        shares = [f"{100 * macro[judge]:.1f}" if judge in macro else "" for judge in judges]
        lead = [f"{100 * (macro[judges[-1]] - macro[other]):+.1f}" for other in judges[-2:-1]]
        rows.append(["macro average of attacks", "", *shares, *lead])
    return rows


def card(
    template: str, run: Run, front_matter: dict[str, Any], origins: Sequence[Origin], **more: Any
) -> str:
    environment = markdown_templates(str(__package__))
    environment.filters["count"] = "{:,}".format
    environment.filters["model"] = lambda name: markdown_text(public_name(name))
    return environment.get_template(f"{template}.md.j2").render(
        front_matter=yaml.safe_dump(front_matter, sort_keys=False),
        manifest=run.manifest(),
        origins=origins,
        **more,
    )
