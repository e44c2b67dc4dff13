"""The paper's experiments run as one, with a report of how the results and the set-up differ."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction

from adversem_core.experiments.cells import ExperimentCell
from adversem_core.experiments.comparison import (
    TWO_MIXES,
    describe_test_data,
    describe_training,
    plan_mix_cells,
)
from adversem_core.experiments.paper.published import (
    compare_accuracy,
    compare_applicability,
    is_graph_attack,
    load_published_tables,
    score_paper_measure,
)
from adversem_core.experiments.report import (
    ExperimentReport,
    ReportSection,
    format_interval,
    format_points,
)
from adversem_core.experiments.runner import CellResults, Experiment, ExperimentRunner
from adversem_core.experiments.sample_efficiency import (
    SHARES,
    build_share_report,
    describe_share,
    parse_shares,
    plan_share_cells,
    select_cells,
)
from adversem_core.experiments.scores import MACRO, JudgeScores, get_dataset_name, score_cells
from adversem_core.models.model_files import ModelKind
from adversem_core.records import Split
from adversem_core.report.findings import Finding
from adversem_core.report.tables import ReportEntry, ReportRow, ReportTable
from adversem_core.stages.training import find_base
from adversem_core.store.run import CLAIMS, RunFolder

FEVER2, AVERITEC = "FEVER 2.0", "AVeriTeC"

_OUT_OF_DOMAIN, _DEV, _STAND_IN = "out of domain", "FEVER 2.0 dev", "AdvERSEM-Test"
_APPLICABILITY = 8
_NOTES = (
    "The paper's figures are as printed, and its tables disagree in places. Untrained Llama-3.1-8B "
    "has 79.2 macro on AdvERSEM-Test in Table 4, and 65.2 in Table 5. Its gain on AVeriTeC is 3.2 "
    "points in Table 4, and 7.7 in Table 11. On FEVER 2.0's originals, Table 6 has 89.7 for regular "
    "and 86.3 for adversarial, where Tables 4 and 10 have 88.5 and 89.7.",
    "We have no values of Figure 7, so only our curves are drawn.",
)


#: The paper's AdvERSEM-Test is not public, so the variants of this many test claims stand in for it.
STAND_IN_CLAIMS = 20

_ZERO_SHOT = "gpt-4o, gpt-4o-mini, gemini-2.0-flash, Llama-3.1-8B"
_SAMPLES = {
    "FEVER 2.0": ("800 claims, 80 of them kept for dev and test; Table 10 tests 78", "gold"),
    "AVeriTeC": ("1,565 claims, 120 of them kept for dev and test; Table 11 tests 120", "fetched"),
}


@dataclass(frozen=True, slots=True)
class PaperDifference:
    """A model, sample or setting in which a reproduction differs from the paper."""

    what: str
    paper: str
    ours: str


def plan_reproduction(
    runner: ExperimentRunner, fever2: RunFolder, averitec: RunFolder
) -> Experiment:
    """Plan all of the paper's experiments, on runs of FEVER 2.0 and AVeriTeC."""
    plan = _Reproduction(
        runner,
        {FEVER2: fever2, AVERITEC: averitec},
        runner.plan_untrained(fever2),
        {
            FEVER2: plan_mix_cells(runner, fever2, TWO_MIXES),
            AVERITEC: plan_mix_cells(runner, averitec, TWO_MIXES),
            _OUT_OF_DOMAIN: plan_mix_cells(runner, fever2, TWO_MIXES, averitec),
            _DEV: [
                replace(cell, overrides={"evaluate": {"split": "dev"}})
                for cell in runner.plan_untrained(fever2)
            ],
        },
        {
            share: plan_share_cells(
                runner, fever2, share, (*TWO_MIXES, *["proportional"] * (share == 1))
            )
            for share in parse_shares(SHARES)
        },
    )
    groups = (plan.untrained, *plan.cell_groups.values(), *plan.by_share.values())
    return Experiment(
        "reproduction", [cell for cells in groups for cell in cells], plan.build_report
    )


@dataclass(frozen=True)
class _Reproduction:
    runner: ExperimentRunner
    data: dict[str, RunFolder]
    untrained: Sequence[ExperimentCell]
    cell_groups: Mapping[str, Sequence[ExperimentCell]]
    by_share: Mapping[Fraction, Sequence[ExperimentCell]]

    def build_report(self, results: CellResults) -> ExperimentReport:
        """Build the report: what differs from the paper, then each of its tables beside ours."""
        scores, notes = self._score_datasets(results)
        judges = [results[cell].model for cell in self.untrained]
        differing = list_differences(self.runner, judges, self.data)
        tables = [table for table in load_published_tables() if table.data in ("", *scores)]
        sections = [
            compare_applicability(table, self.data[table.data])
            if table.number == _APPLICABILITY
            else compare_accuracy(table, scores)
            for table in tables
        ]
        by_share = build_share_report(self.runner, self.untrained, self.by_share, results).sections[
            0
        ]
        figure = replace(by_share, title="Figure 7: Robustness by the amount of training data")
        return ExperimentReport(
            "The paper's experiments",
            f"{describe_training(self.runner)} Each table stands beside the one in the AdvERSEM paper.",
            [
                Finding(
                    f"{len(differing)} models, samples and settings",
                    "differ from the paper's, as listed below. Compare the gains, not the levels.",
                    is_warning=True,
                ),
                *_list_findings(scores),
            ],
            [ReportSection("What differs", [_tabulate_differences(differing)]), *sections, figure],
            [*notes, *_NOTES],
            {"differences": list(map(asdict, differing)), "published": list(map(asdict, tables))},
        )

    def _score_datasets(self, results: CellResults) -> tuple[dict[str, JudgeScores], list[str]]:
        """Return the scores, keyed by the published tables' names for the data, and caveats."""
        notes: list[str] = []

        def score_largest_part(cells: Sequence[ExperimentCell]) -> JudgeScores:
            own = [results[cell] for cell in cells]
            first, *others = score_cells(own, self.runner.settings.seed)
            notes.extend(f"{describe_test_data(first, own[0])}: {note}" for note in first.notes)
            notes.extend(
                f"{describe_test_data(other, own[0])}: these are left out, as labels are not equally sure "
                "on gold evidence and on any other, and the rest are more."
                for other in others
            )
            return first

        scores = {
            name: score_largest_part(cells) for name, cells in self.cell_groups.items() if cells
        }
        scores[_STAND_IN] = _select_stand_in(scores[FEVER2])
        shares = score_largest_part(
            [*self.untrained, *(c for own in self.by_share.values() for c in own)]
        )
        scores["no training"] = select_cells(shares, self.untrained)
        scores |= {
            describe_share(share): select_cells(shares, own) for share, own in self.by_share.items()
        }
        return scores, notes


def _select_stand_in(scores: JudgeScores) -> JudgeScores:
    claims = list(dict.fromkeys(trial.claim.claim_id for trial in scores.sentences))
    first = claims[:STAND_IN_CLAIMS]
    return scores.filter(lambda t: t.claim.claim_id in first and is_graph_attack(t.attack))


def _list_findings(scores: Mapping[str, JudgeScores]) -> Iterator[Finding]:
    """Yield our gain in macro accuracy for each table in which the paper has one."""
    for table in load_published_tables():
        if MACRO not in table.rows:
            continue
        row = table.rows.index(MACRO)
        macro = {name: column[row] or 0 for name, column in table.columns.items()}
        theirs = [
            f"{format_points(macro[name] - macro[f'{model}, regular'])} for {model}"
            for name in macro
            if (model := name.removesuffix(", adversarial")) != name
        ]
        if line := score_paper_measure(scores[table.data], MACRO):
            gain = line.change["adversarial"]
            yield Finding(
                f"Table {table.number}, {table.data}:",
                f"adversarial against regular is {format_points(gain.value)} points macro "
                f"({format_interval(gain)}). The paper has {' and '.join(theirs)}.",
            )


def _tabulate_differences(differing: Sequence[PaperDifference]) -> ReportTable:
    rows = [
        ReportRow(
            each.what,
            [ReportEntry(each.paper, is_count=True), ReportEntry(each.ours, is_count=True)],
        )
        for each in differing
    ]
    caption = "Read from the runs and their settings. What is the same is not listed."
    return ReportTable(
        "differences", "Models, samples and settings", caption, ["Paper", "Ours"], rows
    )


def list_differences(
    runner: ExperimentRunner, untrained: Sequence[str], data: dict[str, RunFolder]
) -> list[PaperDifference]:
    """List how the runs and their settings differ from the paper's."""
    differences = [
        *(each for name, run in data.items() for each in _compare_data(name, run)),
        PaperDifference(
            "AdvERSEM-Test",
            f"200 variants of {STAND_IN_CLAIMS} test claims, revised by the authors; not public",
            f"the variants of our first {STAND_IN_CLAIMS} test claims of FEVER 2.0, not revised",
        ),
        PaperDifference("Untrained judges", _ZERO_SHOT, ", ".join(untrained) or "none"),
        *_compare_training(runner),
        PaperDifference(
            "Table 2",
            "people checked 57 labels",
            "not run, as it needs people: see adversem review",
        ),
    ]
    return [each for each in differences if each.paper != each.ours]


def _compare_data(name: str, run: RunFolder) -> Iterator[PaperDifference]:
    claims, (sample, evidence) = list(run.read(CLAIMS)), _SAMPLES[name]
    splits = Counter(claim.split for claim in claims)
    sizes = ", ".join(f"{splits[split]:,} {split}" for split in Split)
    ours = f"{len(claims):,} claims of {get_dataset_name(run)}, split by family: {sizes}"
    yield PaperDifference(f"{name}: sample", f"{sample}; which ones is not published", ours)
    labels = sorted({str(claim.label) for claim in claims if claim.label})
    yield PaperDifference(f"{name}: labels", "REFUTES, SUPPORTS", ", ".join(labels))
    origins = Counter(str(claim.evidence_origin) for claim in claims)
    mixed = ", ".join(f"{count:,} {origin}" for origin, count in origins.most_common())
    yield PaperDifference(
        f"{name}: evidence", evidence, mixed if len(origins) > 1 else "".join(origins)
    )
    made = run.require_finished("generate").details
    writers = {model for step, model in made.get("models", {}).items() if step != "validate"}
    how = ", ".join([f"the {made['backend']} back end", *sorted(filter(None, writers))])
    yield PaperDifference(f"{name}: variants made by", "the llm back end, gpt-4o", how)
    checks = "Figure 6's question" if made.get("is_papers_method") else "our checks"
    checked = ", ".join(filter(None, [checks, made["entailment_model"]]))
    yield PaperDifference(f"{name}: variants checked by", "Figure 6's question, gpt-4o", checked)


def _compare_training(runner: ExperimentRunner) -> Iterator[PaperDifference]:
    train, is_chat = runner.settings.train, find_base(runner.settings).used_as is ModelKind.CHAT
    yield PaperDifference(
        "Trained models", "gpt-4o-mini, Llama-3.1-8B", f"{train.base_model} ({train.tuning})"
    )
    asked = "our prompt, scored by each label's likelihood" if is_chat else "a classifier's head"
    yield PaperDifference("How they answer", "the reply to Figure 8's prompt", asked)
    length = (
        f"{train.steps:,} steps"
        if train.steps
        else f"{train.epochs:g} epochs of the adversarial mix"
    )
    yield PaperDifference("Length of training", "3 epochs of each mix", f"{length}, for every mix")
    yield PaperDifference("Batch", "32 rows", f"{train.batch_size} rows")
    rows = {"all": "every variant", "sound": "sound variants, with cues balanced"}
    yield PaperDifference("Variants trained on", rows["all"], rows[train.rows])
    if train.dev_rows:
        yield PaperDifference("Checkpoint", "not stated", "the best on dev")
    yield PaperDifference("Runs of each judge", "1", str(len(runner.seeds)))
    if isinstance(most := runner.settings.evaluate.per_attack, int):
        yield PaperDifference("Variants tested", "all", f"at most {most:,} of each attack")
    if (limit := runner.settings.limit) or train.share < 1 or train.leave_out:
        cuts = [
            *[f"at most {limit or 0:,} claims"] * bool(limit),
            *[f"{train.share:.0%} of the families"] * (train.share < 1),
            *(f"no {attack}" for attack in train.leave_out),
        ]
        yield PaperDifference("Data trained on", "the whole train split", ", ".join(cuts))
