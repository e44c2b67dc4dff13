"""The tables that concern the whole run, and not one part of its claims."""

from adversem_core.analysis.conduct import Conduct
from adversem_core.llm.tokens import dollars
from adversem_core.report.content import Report
from adversem_core.report.tables import (
    Entry,
    Row,
    Table,
    count_entry,
    failure_entry,
    percent,
    unanswered_entry,
)

_TOKENS = ("replies", "cache_hits", "faults", "input_tokens", "output_tokens")


def generation(report: Report) -> Table:
    rows = [
        Row(
            funnel.attack,
            [
                Entry(percent(funnel.applicable)),
                Entry(percent(funnel.validated)),
                *map(count_entry, (funnel.statuses["kept"], funnel.sound, funnel.unlabelled)),
                *(
                    count_entry(funnel.statuses[s])
                    for s in ("rejected", "not_applicable", "failed")
                ),
            ],
        )
        for funnel in report.funnels
    ]
    return Table(
        "generation",
        "Where every row went",
        "Each attack was tried on each claim, over all splits. It applies where it made a variant, "
        "and that variant is kept if it passed validation.",
        [
            "Applies, %",
            "Kept, %",
            "Kept",
            "Sound",
            "No label",
            "Rejected",
            "Not applicable",
            "Failed",
        ],
        rows,
        corner="Attack",
    )


def conduct(report: Report) -> Table:
    return Table(
        "conduct",
        "Answers, time and cost",
        "Over every sentence that was asked, labelled or not. The noise floor is the share of the "
        "sentences asked twice on which the two answers differ. What was not measured is empty.",
        ["Asked", "Unanswered", "Noise floor, %", "Median time", "95th percentile", "Cost"],
        [Row(report.short_names[name], _conduct(each)) for name, each in report.conduct.items()],
        corner="Judge",
    )


def _conduct(judge: Conduct) -> list[Entry]:
    latency = judge.latency
    return [
        count_entry(judge.asked),
        unanswered_entry(judge.unanswered),
        failure_entry(judge.noise_floor),
        Entry(duration(latency.median) if latency else ""),
        Entry(duration(latency.p95) if latency else ""),
        Entry("" if judge.cost_usd is None else dollars(judge.cost_usd)),
    ]


def duration(seconds: float) -> str:
    """
    >>> duration(0.0004), duration(0.0421), duration(12.34)
    ('under 1 ms', '42 ms', '12.3 s')
    """
    if seconds < 0.001:
        return "under 1 ms"
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def llm_calls(report: Report) -> Table:
    rows = [
        Row(
            usage["step"],
            [
                Entry(usage["model"]),
                *(count_entry(usage[name]) for name in _TOKENS),
                Entry("no price" if usage["cost_usd"] is None else dollars(usage["cost_usd"])),
            ],
        )
        for usage in report.llm_usage
    ]
    return Table(
        "llm",
        "Calls to language models",
        "Cache hits are replies that another run paid for.",
        ["Model", "Replies paid for", "Cache hits", "Faults", "Tokens in", "Tokens out", "Cost"],
        rows,
        corner="Step",
    )
