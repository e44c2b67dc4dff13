"""The tables of capability tests, negation bias and the dataset's profile."""

from dataclasses import replace
from itertools import product

from adversem_core.analysis.capabilities import CAPABILITIES, SIDES, Capability, NegationBias
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.profile import PREDICATES, TRAITS, ClaimProfile
from adversem_core.analysis.trials import group_by
from adversem_core.report import judge_tables
from adversem_core.report.content import Report
from adversem_core.report.tables import (
    ReportEntry,
    ReportRow,
    ReportTable,
    drop_empty_rows,
    format_percent,
    format_success,
    to_count_entry,
)
from adversem_core.text.formatting import format_count

_BANDS = ["Claim edited", "Evidence edited"]


def build_capability_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of each judge's accuracy on each capability."""
    found = {(each.capability, each.side, each.judge): each for each in figures.capabilities}
    rows = [
        ReportRow(
            name,
            [_format_capability(found.get(key)) for key in product([name], SIDES, report.judges)],
        )
        for name in CAPABILITIES
    ]
    return ReportTable(
        "capabilities",
        "Capability tests",
        "Per cent right, with a 95% interval, on the sound variants that test each capability.",
        columns=list(report.short_names.values()) * len(SIDES),
        rows=drop_empty_rows(rows),
        bands=_BANDS,
    )


def _format_capability(capability: Capability | None) -> ReportEntry:
    entry = format_success(capability.accuracy if capability else None)
    if capability and (fooled := capability.attack_success):
        hint = f"{entry.hint} right; fooled on {fooled.count:,} of {fooled.n:,} that it first got right"
        return replace(entry, hint=hint)
    return entry


def build_negation_bias_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of each judge's accuracy on sentences with "not" and without."""
    found = {(each.side, each.judge): each for each in figures.not_bias}
    columns = [_format_bias(found.get(key)) for key in product(SIDES, report.judges)]
    names = ["supported, with “not”", "supported, without", "others, with “not”", "others, without"]
    return ReportTable(
        "not_bias",
        "The bias toward “not”",
        "Per cent right on claims and their sound variants, by whether “not”, “n't” or “never” is "
        "there. A star marks a judge that accepts a supported sentence clearly less often when it is.",
        columns=list(report.short_names.values()) * len(SIDES),
        rows=drop_empty_rows(
            [ReportRow(name, [each[n] for each in columns]) for n, name in enumerate(names)]
        ),
        bands=["Claim's words", "Evidence's words"],
    )


def _format_bias(bias: NegationBias | None) -> list[ReportEntry]:
    if bias is None:
        return [ReportEntry()] * 4
    first = replace(format_success(bias.supported_with), is_starred=bias.is_biased)
    others = bias.supported_without, bias.others_with, bias.others_without
    return [first, *map(format_success, others)]


def build_trait_table(profile: ClaimProfile) -> ReportTable:
    """Return the table of how many claims have each value of each trait."""
    rows = []
    for trait, shares in group_by(profile.shares, lambda share: share.trait).items():
        rows.append(ReportRow(trait, kind="heading"))
        for share in shares:
            entry = replace(format_success(share.rate), tone=None)
            rows.append(ReportRow(share.value, [to_count_entry(share.rate.count), entry]))
    sample = f"a sample of {profile.sampled:,} of " * (profile.sampled < profile.claims)
    caption = (
        f"Of {sample}the dataset's {format_count(profile.claims, 'claim')}, with 95% intervals. "
        "The need for time or arithmetic is read from a claim's words by rule."
    )
    if all(share.trait != PREDICATES for share in profile.shares):
        caption += " Predicates are not counted, as spaCy or its model is missing here."
    return ReportTable(
        "profile", "What the claims ask of a judge", caption, ["n", "Per cent"], rows
    )


def build_cue_table(profile: ClaimProfile) -> ReportTable:
    """Return the table of the words that give labels away."""
    rows = [
        ReportRow(
            cue.word,
            [
                ReportEntry(cue.label, is_count=True),
                to_count_entry(cue.rate.n),
                replace(format_success(cue.rate), tone=None, is_starred=cue.gives_label_away),
                ReportEntry(format_percent(cue.chance), is_count=True),
            ],
        )
        for cue in profile.cues
    ]
    return ReportTable(
        "cues",
        "Words that give labels away",
        "Of the claims that hold a word, the per cent with the label. A star marks a word that is "
        "significant at 5% after correction for all those tried; the others may be chance.",
        ["Label", "n", "With the word", "Of all claims"],
        rows,
    )


def build_trait_slice_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of each judge's results for each value of each trait."""
    ordered = sorted(
        (each for each in figures.profile_slices if each.value in TRAITS[each.column]),
        key=lambda each: (list(TRAITS).index(each.column), TRAITS[each.column].index(each.value)),
    )
    table = judge_tables.build_slice_table(report, replace(figures, slices=ordered))
    return replace(table, name="profile_slices", title="Results by kind of claim")
