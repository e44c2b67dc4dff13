"""The model card and the dataset card of an export: their results, sources and licences."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import yaml

from adversem_core.analysis.accuracy import (
    CellKey,
    Cells,
    compute_averages,
    compute_result,
    group_into_cells,
)
from adversem_core.analysis.figures import group_by_part
from adversem_core.analysis.significance import compare_judge_pairs
from adversem_core.analysis.trials import ALL_ATTACKS, Part, build_trials, make_comparable
from adversem_core.models.model_files import ModelFiles
from adversem_core.report.rendering import load_markdown_templates
from adversem_core.review.freezing import get_known_provenance
from adversem_core.store.manifest import Manifest
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, RunFolder
from adversem_core.text.formatting import escape_markdown

_NON_COMMERCIAL = re.compile(r"\bNC\b|non.?commercial|research.only", re.IGNORECASE)
_SHARE_ALIKE = re.compile(r"\bSA\b|share.?alike", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---", re.DOTALL)
_MAX_CARD_CHARS = 100_000


@dataclass(frozen=True, slots=True)
class Origin:
    """Where the data or the base model came from, and under which licence, as far as is known."""

    #: "data" or "base model".
    kind: str
    name: str
    #: Empty if it is not known.
    licence: str
    #: What a model's own card says that it was trained on.
    trained_on: tuple[str, ...] = ()

    @property
    def caution(self) -> str | None:
        """A warning if the licence is unknown, non-commercial or share-alike."""
        if not self.licence:
            return (
                f"The licence of the {self.kind} is not known. Find it out before you share this."
            )
        if _NON_COMMERCIAL.search(self.licence):
            return (
                f"The {self.kind} is licensed for non-commercial use only ({self.licence}). Take "
                "that to hold for anything made from it."
            )
        if _SHARE_ALIKE.search(self.licence):
            return f"The {self.kind} is share-alike ({self.licence}), which binds its adaptations."
        return None


def find_data_origin(manifest: Manifest, source: str | None, licence: str | None) -> Origin:
    """Return the origin of the run's dataset. *source* and *licence* override what is known."""
    known, dataset = get_known_provenance(manifest), manifest.stages["ingest"].details["dataset"]
    return Origin("data", source or known.source or dataset, licence or known.licence)


def find_model_origin(model: ModelFiles, licence: str | None) -> Origin:
    """Return a base model's origin, read from its own card. *licence* overrides the card's."""
    card = _read_front_matter(model)
    stated = card.get("license_name") or card.get("license")
    licence = licence or ", ".join(
        name for name in _to_strings(stated) if name not in ("other", "unknown")
    )
    return Origin(
        "base model", to_public_name(model.name), licence, _to_strings(card.get("datasets"))
    )


def to_public_name(model: str) -> str:
    """Return a Hugging Face name unchanged, and a local folder by its last part only.

    >>> to_public_name("org/model"), to_public_name("/home/ada/models/mine")
    ('org/model', './mine')
    """
    is_folder = model.startswith((".", "/", "~")) or model.count("/") > 1 or Path(model).is_dir()
    return f"./{PurePath(model).name}" if is_folder else model


def _read_front_matter(model: ModelFiles) -> dict[str, Any]:
    """Return the YAML header of the model's own card, or nothing if it cannot be read."""
    path = model.folder / "README.md"
    if model.revision and not path.is_file():
        from huggingface_hub import hf_hub_download

        with suppress(Exception):  # the hub's client raises its HTTP library's errors as well
            path = Path(hf_hub_download(model.name, path.name, revision=model.revision))
    with suppress(OSError, ValueError, yaml.YAMLError), path.open(encoding="utf-8-sig") as stream:
        head = _FRONT_MATTER.match(stream.read(_MAX_CARD_CHARS))
        if head and isinstance(card := yaml.load(head[1], yaml.BaseLoader), dict):
            return card
    return {}


def _to_strings(value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    return tuple(each for each in values if each and isinstance(each, str))


@dataclass(frozen=True, slots=True)
class CardResults:
    """A card's table of accuracy on originals and sound variants, beside the baseline judges."""

    split: str
    has_gold_evidence: bool
    header: list[str]
    rows: list[list[str]]
    #: What the manifest says of the judge.
    judge: dict[str, Any]


def collect_results(run: RunFolder, name: str) -> CardResults | None:
    """Return the results of the judge *name*, or None if it is untested since it was trained.

    Only a test on labelled claims counts.
    """
    evaluated = run.manifest().stages.get("evaluate")
    if evaluated is None or name not in (described := evaluated.details["judges"]):
        return None
    judges = [
        *(other for other in ("base", "regular") if other in described and other != name),
        name,
    ]
    trials = build_trials(
        (p for judge in judges for p in run.read(PREDICTIONS) if p.judge == judge),
        {claim.claim_id: claim for claim in run.read(CLAIMS)},
        {variant.variant_id: variant for variant in run.read(VARIANTS)},
    )
    part, trials = next(iter(group_by_part(make_comparable(trials)).items()))
    if part not in (Part.GOLD, Part.SELECTED):
        return None
    cells = {
        cell: members for cell, members in group_into_cells(trials).items() if cell.basis == "sound"
    }
    header = ["sentences", "n", *judges, *(f"{name} less {other}" for other in judges[-2:-1])]
    split, is_gold = evaluated.details["split"], part is Part.GOLD
    return CardResults(split, is_gold, header, _format_result_rows(cells, judges), described[name])


def _format_result_rows(cells: Cells, judges: Sequence[str]) -> list[list[str]]:
    pairs = [
        pair for pair in compare_judge_pairs(cells) if [pair.first, pair.second] == judges[-2:]
    ]
    rows = []
    for attack in (cell.attack for cell in cells if cell.judge == judges[-1]):
        own = [CellKey(judge, attack, "sound") for judge in judges]
        results = [compute_result(cell, cells[cell]) for cell in own]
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
    macro = {
        each.judge: each.macro for each in compute_averages(cells) if each.group == ALL_ATTACKS
    }
    if macro.keys() >= set(judges[-2:]):
        shares = [f"{100 * macro[judge]:.1f}" if judge in macro else "" for judge in judges]
        lead = [f"{100 * (macro[judges[-1]] - macro[other]):+.1f}" for other in judges[-2:-1]]
        rows.append(["macro average of attacks", "", *shares, *lead])
    return rows


def render_card(
    template: str,
    run: RunFolder,
    front_matter: dict[str, Any],
    origins: Sequence[Origin],
    **context: Any,
) -> str:
    """Render the README of an export from *template*, which is "model" or "data"."""
    environment = load_markdown_templates(str(__package__))
    environment.filters["count"] = "{:,}".format
    environment.filters["model"] = lambda name: escape_markdown(to_public_name(name))
    return environment.get_template(f"{template}.md.j2").render(
        front_matter=yaml.safe_dump(front_matter, sort_keys=False),
        manifest=run.manifest(),
        origins=origins,
        **context,
    )
