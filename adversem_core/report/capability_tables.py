"""The tables of what each judge can do, and of what the dataset asks of it."""

from dataclasses import replace
from itertools import product

from adversem_core.analysis.capabilities import CAPABILITIES, SIDES, Capability, NotBias
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.profile import TRAITS, Profile
from adversem_core.analysis.traits import PREDICATES
from adversem_core.analysis.trials import grouped
from adversem_core.report import judge_tables
from adversem_core.report.content import Report
from adversem_core.report.tables import (
    Entry,
    Row,
    Table,
    count_entry,
    filled,
    percent,
    success_entry,
)
from adversem_core.text.counting import counted

_BANDS = ["Claim edited", "Evidence edited"]


def capabilities(report: Report, figures: Figures) -> Table:
    found = {(each.capability, each.side, each.judge): each for each in figures.capabilities}
    rows = [
        Row(name, [_capability(found.get(key)) for key in product([name], SIDES, report.judges)])
        for name in CAPABILITIES
    ]
    return Table(
        "capabilities",
        "Capability tests",
        "Per cent right, with a 95% interval, on the sound variants that test each capability.",
        columns=list(report.short_names.values()) * len(SIDES),
        rows=filled(rows),
        bands=_BANDS,
    )


def _capability(capability: Capability | None) -> Entry:
    entry = success_entry(capability.accuracy if capability else None)
    if capability and (fooled := capability.attack_success):
        hint = f"{entry.hint} right; fooled on {fooled.count:,} of {fooled.n:,} that it first got right"
        return replace(entry, hint=hint)
    return entry


def not_bias(report: Report, figures: Figures) -> Table:
    found = {(each.side, each.judge): each for each in figures.not_bias}
    columns = [_bias(found.get(key)) for key in product(SIDES, report.judges)]
    names = ["supported, with “not”", "supported, without", "others, with “not”", "others, without"]
    return Table(
        "not_bias",
        "The bias toward “not”",
        "Per cent right on claims and their sound variants, by whether “not”, “n't” or “never” is "
        "there. A star marks a judge that accepts a supported sentence clearly less often when it is.",
        columns=list(report.short_names.values()) * len(SIDES),
        rows=filled([Row(name, [each[n] for each in columns]) for n, name in enumerate(names)]),
        bands=["Claim's words", "Evidence's words"],
    )


def _bias(bias: NotBias | None) -> list[Entry]:
    if bias is None:
        return [Entry()] * 4
    first = replace(success_entry(bias.supported_with), is_starred=bias.is_biased)
    others = bias.supported_without, bias.others_with, bias.others_without
    return [first, *map(success_entry, others)]


def traits(profile: Profile) -> Table:
    rows = []
    for trait, shares in grouped(profile.shares, lambda share: share.trait).items():
        rows.append(Row(trait, kind="heading"))
        for share in shares:
            entry = replace(success_entry(share.rate), tone=None)
            rows.append(Row(share.value, [count_entry(share.rate.count), entry]))
    sample = f"a sample of {profile.sampled:,} of " * (profile.sampled < profile.claims)
    caption = (
        f"Of {sample}the dataset's {counted(profile.claims, 'claim')}, with 95% intervals. The need for time "
        "or arithmetic is read from a claim's words by rule."
    )
    if all(share.trait != PREDICATES for share in profile.shares):
        caption += " Predicates are not counted, as spaCy or its model is missing here."
    return Table("profile", "What the claims ask of a judge", caption, ["n", "Per cent"], rows)


def cues(profile: Profile) -> Table:
    rows = [
        Row(
            cue.word,
            [
                Entry(cue.label, is_count=True),
                count_entry(cue.rate.n),
                replace(success_entry(cue.rate), tone=None, is_starred=cue.gives_label_away),
                Entry(percent(cue.chance), is_count=True),
            ],
        )
        for cue in profile.cues
    ]
    return Table(
        "cues",
        "Words that give labels away",
        "Of the claims that hold a word, the per cent with the label. A star marks a word that is "
        "significant at 5% after correction for all those tried; the others may be chance.",
        ["Label", "n", "With the word", "Of all claims"],
        rows,
    )


def by_trait(report: Report, figures: Figures) -> Table:
    ordered = sorted(
        (each for each in figures.profile_slices if each.value in TRAITS[each.column]),
        key=lambda each: (list(TRAITS).index(each.column), TRAITS[each.column].index(each.value)),
    )
    table = judge_tables.slices(report, replace(figures, slices=ordered))
    return replace(table, name="profile_slices", title="Results by kind of claim")
