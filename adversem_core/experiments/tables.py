"""Lines of figures as tables and as sentences."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.experiments.estimates import Estimate
from adversem_core.experiments.scores import BALANCED, MACRO, REFERENCE, Line
from adversem_core.report.tables import NEUTRAL, ROW_NAMES, Entry, Row, Table, count_entry, filled

#: Lines under their headings.
Groups = Mapping[str, Sequence[Line]]

VARIANTS = {"sound": "sound variants", "all": "all variants"}

_ON_MEASURES = (
    " Macro counts each attack once, and micro each variant. Balanced takes only the attacks where "
    "both labels occur, and counts each label of each once, so a cue alone earns 50."
)
_MEASURED = {ORIGINAL: "on original claims", MACRO: "macro on {variants}", BALANCED: "balanced"}
_FULL_TONE_AT = 0.25


def accuracy_table(name: str, groups: Groups, title: str = "Per cent right") -> Table:
    has_means = any(line.measure == MACRO for lines in groups.values() for line in lines)
    caption = f"The mean over seeds, with its 95% interval.{_ON_MEASURES * has_means}"
    return _table(name, title, caption, groups, lambda line: line.accuracy, accuracy_entry)


def change_table(name: str, groups: Groups) -> Table:
    title = f"Change from {REFERENCE}, in points"
    caption = (
        "Paired by sentence and by seed. A star marks a 95% interval that leaves out zero, with no "
        "correction for the number of figures."
    )
    return _table(f"{name}-change", title, caption, groups, lambda line: line.change, change_entry)


def accuracy_entry(estimate: Estimate, is_small: bool) -> Entry:
    interval = f"{100 * estimate.low:.1f}–{100 * estimate.high:.1f}"
    hint = _by_seed(estimate, lambda share: f"{100 * share:.1f}")
    return Entry(f"{100 * estimate.value:.1f}", interval, hint, estimate.value, is_small)


def signed(change: float) -> str:
    """
    >>> signed(0.1234), signed(-0.05), signed(-0.0001)
    ('+12.3', '−5.0', '0.0')
    """
    points = round(100 * change, 1)
    return f"{'−' if points < 0 else '+' if points else ''}{abs(points):.1f}"


def changes_in_words(judge: str, lines: Sequence[Line], reference: str = REFERENCE) -> str:
    """What follows the judge's name."""
    clauses = [
        f"{signed(change.value)} points ({_range(change)}) {_MEASURED[line.measure]}".format(
            variants=VARIANTS[line.basis]
        )
        for line in lines
        if (change := line.change.get(judge)) and line.measure in _MEASURED
    ]
    return f"against {reference}: {'; '.join(clauses)}."


def change_entry(estimate: Estimate, is_small: bool) -> Entry:
    way = max(-1.0, min(1.0, estimate.value / _FULL_TONE_AT))
    tone = NEUTRAL + way * (1 - NEUTRAL if way > 0 else NEUTRAL)
    is_clear = estimate.low > 0 or estimate.high < 0
    hint = _by_seed(estimate, signed)
    return Entry(signed(estimate.value), _range(estimate), hint, tone, is_small, is_clear)


def _range(change: Estimate) -> str:
    return f"{signed(change.low)} to {signed(change.high)}"


def _by_seed(estimate: Estimate, shown: Callable[[float], str]) -> str:
    return f"by seed: {', '.join(map(shown, estimate.by_seed))}" if estimate.by_seed[1:] else ""


def _title(line: Line) -> str:
    if line.measure in (MACRO, BALANCED):
        return f"{line.measure}, {len(line.attacks)} attack{'s' * (len(line.attacks) > 1)}"
    return ROW_NAMES.get(line.measure, line.measure)


def _table(
    name: str,
    title: str,
    caption: str,
    groups: Groups,
    figures: Callable[[Line], Mapping[str, Estimate]],
    entry: Callable[[Estimate, bool], Entry],
) -> Table:
    every = sorted((figures(line) for lines in groups.values() for line in lines), key=len)
    judges = list(dict.fromkeys(judge for own in reversed(every) for judge in own))

    def rows() -> Iterator[Row]:
        for heading, lines in groups.items():
            if heading:
                yield Row(heading, kind="heading")
            for line in lines:
                if own := figures(line):
                    entries = (
                        entry(own[j], line.is_small) if j in own else Entry() for j in judges
                    )
                    yield Row(_title(line), [count_entry(line.n), *entries])

    return Table(name, title, caption, ["n", *judges], filled(list(rows())))
