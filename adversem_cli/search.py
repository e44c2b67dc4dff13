"""`adversem search` looks for the edits that fool a judge."""

from typing import TYPE_CHECKING, Literal

from adversem_cli.dry_run import show_calls
from adversem_cli.options import BatchLlmOptions, DaskOptions, Flag, Several, split_names
from adversem_cli.stages import do_work
from adversem_cli.terminal import show

if TYPE_CHECKING:
    from adversem_core.store.run import RunFolder


def search(
    run: str,
    /,
    *,
    judge: Several = None,
    budget: int | None = None,
    goal: Literal["either", "pass", "flag"] | None = None,
    split: Literal["train", "dev", "test", "all"] | None = None,
    threshold: str | None = None,
    attacks: str | None = None,
    judge_timeout: float | None = None,
    no_first_check: Flag = False,
    llm: BatchLlmOptions = BatchLlmOptions(),
    common: DaskOptions = DaskOptions(),
) -> None:
    """Find a judge's worst case: edit each answer, guided by its replies, until it is wrong.

    Every edit keeps a sound label. Finds go to searches/ and into the report. Those on the train
    split are then used by train and harden.

    Args:
        run: The run folder.
        judge: The judges to fool, as for evaluate or by their names in the run. The default is the run's.
        budget: The most queries for each claim or answer. The default is 20.
        goal: Look only for unsupported texts that pass, or for faithful ones that it would flag.
        split: The rows to search on. The default is as for evaluate.
        threshold: The score from 0 to 1 that counts as support, or dev to choose it on the dev split.
        attacks: The attacks to build chains from, separated by commas. The default is all.
        judge_timeout: The timeout for one call to a function or an endpoint, in seconds.
        no_first_check: Search even if the judge fails the sanity check on obvious examples.
    """
    from adversem_core.stages.search import check_search, forecast_search
    from adversem_core.store.run import RunFolder

    folder = RunFolder.open(run)
    wanted = {
        "judges": judge,
        "budget": budget,
        "goal": goal,
        "split": split,
        "threshold": threshold,
        "attacks": split_names(attacks),
    }
    calling = {"timeout": judge_timeout, "first_check": False if no_first_check else None}
    settings = common.load_settings(folder, search=wanted, evaluate=calling, llm=llm.overrides)
    if llm.dry_run:
        show_calls(forecast_search(folder, settings), "every row takes its whole budget")
        return
    check_search(folder, settings)
    with folder.store.lease():
        do_work("search", folder, settings)
    _show_searches(folder)


def _show_searches(run: "RunFolder") -> None:
    from adversem_core.analysis.worst_case import measure_worst_cases
    from adversem_core.attacks.catalogue import is_log
    from adversem_core.report.advice import fill_in_run
    from adversem_core.report.tables import format_percent
    from adversem_core.report.worst_case import ERRORS, show_searches
    from adversem_core.store.run import CLAIMS, REPORT_PAGE, SEARCHES

    claims = list(run.read(CLAIMS))
    noun = "answer" if is_log([claim for claim in claims if claim.is_row]) else "claim"
    for each in show_searches(measure_worst_cases(run, claims), {}, noun):
        show(f"\n{each.name}\n{each.summary}")
        for recipe, words, _ in each.recipes:
            show(f"  {recipe.finds:>4,} × it {ERRORS[recipe.error]}: {words}")
        for judge, rate in each.case.carry_over.items():
            show(f"{format_percent(rate.share)}% of the finds fool {judge} too.")
    show(f"\nFinds: {run.store.address(SEARCHES.folder)}")
    if "report" in run.manifest().stages:
        show(f"Report: {run.store.address(REPORT_PAGE)}")
    else:
        command = "adversem evaluate RUN --judge SPEC"
        if "generate" not in run.manifest().stages:
            command = f"adversem generate RUN && {command}"
        show(f"For a report with examples: {fill_in_run(command, run.location)}")
