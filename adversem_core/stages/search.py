"""The search stage: for each row that a judge gets right, chains of edits until it is wrong."""

import time
from collections import Counter
from collections.abc import Sequence

from adversem_core.config.settings import Settings
from adversem_core.evaluation.eval_set import EvalItem
from adversem_core.evaluation.predict import (
    JudgeQuestions,
    ask_about_finds,
    evaluate_judge,
    plan_items,
)
from adversem_core.evaluation.verdict_cache import (
    CachedJudge,
    open_verdict_cache,
)
from adversem_core.generation.generator import release_models
from adversem_core.hashing import content_key
from adversem_core.imports import require_extra
from adversem_core.judges.base import Judge
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label, labels_agree
from adversem_core.llm.calls import SEARCHING
from adversem_core.llm.engine import open_engine
from adversem_core.llm.ledger import describe_usage
from adversem_core.progress import log_progress, track
from adversem_core.records import Status, Variant
from adversem_core.search.plan import SearchPlan
from adversem_core.search.results import to_rows
from adversem_core.search.searcher import Searcher
from adversem_core.stages.common import remember_settings
from adversem_core.stages.forecast import CallTally, Forecast, may_need_consent, require_consent
from adversem_core.stages.preflight import check_storage
from adversem_core.store.manifest import SearchRecord
from adversem_core.store.run import SEARCH_PREDICTIONS, RunFolder
from adversem_core.store.searches import save_search
from adversem_core.text.formatting import format_count
from adversem_core.workers import Workers


def search(run: RunFolder, settings: Settings, workers: Workers | None = None) -> None:
    """Search against each judge, publish the finds, and try them on the judges that the run has tested."""
    with run.store.lease(), open_engine(settings.llm, run.store) as engine:
        remember_settings(run, settings)
        plan, cache = SearchPlan(run, settings, engine), open_verdict_cache(run)
        for judge in plan.judges:
            if plan.is_up_to_date(judge):
                log_progress(f"search: {judge.file.title} is up to date")
            else:
                judge.step = SEARCHING
                with judge:  # one model in memory at a time
                    _search_against(CachedJudge(judge, cache, engine, workers), plan)
        release_models()
        predictions = []
        finds = plan.list_finds()
        for judge, threshold in plan.load_tested_judges(log_progress):
            judge.step = SEARCHING
            with judge:
                cached = CachedJudge(judge, cache, engine, workers)
                predictions += ask_about_finds(cached, finds, plan.splitter, plan.salt, threshold)
        if predictions != list(run.read_if_stored(SEARCH_PREDICTIONS)):
            with run.replace_outputs("report"):
                run.write(SEARCH_PREDICTIONS, predictions)
        if usage := engine.get_usage(lambda step: step == SEARCHING):
            log_progress(f"  search: in this run so far, {describe_usage(usage)}")


def _search_against(cached: CachedJudge, plan: SearchPlan) -> None:
    started, judge, settings = time.monotonic(), cached.judge, plan.settings
    eval_set, name, goal = plan.select_rows(judge), judge.file.title, settings.search.goal
    results = evaluate_judge(cached, eval_set, plan.salt)
    originals = {
        item.claim: given
        for item, given in zip(eval_set.items, results.predictions, strict=True)
        if given.prediction and labels_agree(given.prediction, item.claim.label or given.prediction)
    }
    threshold, finished = results.details["threshold"], {}
    searcher = Searcher(cached, settings, plan.claims, threshold, plan.salt)
    has_third_label = any(claim.label is Label.NOT_ENOUGH_INFO for claim in plan.claims)
    lost = Counter[Status]()
    with track(f"search {name}", len(originals)) as advance:
        for claim, row in searcher.search(originals):
            finished[claim] = to_rows(name, goal, claim, row, has_third_label)
            lost += row.editor.lost
            advance(1)
    rows = [finished[claim][0] for claim in originals]
    unjudged = sum(each.prediction is None for each in results.predictions)
    record = SearchRecord(
        key=plan.compute_key(judge),
        judge=name,
        goal=goal,
        split=eval_set.settings.evaluate.split or "all",
        budget=settings.search.budget,
        threshold=threshold,
        inputs={"judge": judge.key},
        counts={
            "searched": len(rows),
            "wrong_already": len(eval_set.items) - len(rows) - unjudged,
            "not_judged": unjudged,
            "without_statement": eval_set.without_statement,
            "fooled": sum(row.fooled for row in rows),
            "queries": sum(row.queries for row in rows),
            "unanswered": unjudged + sum(row.unanswered for row in rows),
            "steps_rejected": lost[Status.REJECTED],
            "steps_failed": lost[Status.FAILED],
        },
        seed=settings.seed,
        seconds=time.monotonic() - started,
    )
    steps = [step for claim in originals for step in finished[claim][1]]
    save_search(plan.run, plan.claims, record, rows, steps)
    log_progress(
        f"search: {name} was fooled on {record.counts['fooled']:,} of {format_count(len(rows), 'row')}, "
        f"in {format_count(record.counts['queries'], 'query', 'queries')}"
    )
    if failed := lost[Status.FAILED]:
        log_progress(
            f"  search: an attack raised an error on {format_count(failed, 'step')}. "
            "adversem generate records such errors in variants/"
        )


def check_search(run: RunFolder, settings: Settings) -> None:
    """Raise if anything would stop the search, or if its paid calls need consent."""
    check_storage(run.location, settings, [])
    if settings.dask.is_wanted:
        require_extra("dask", "Work on Dask")
    with open_engine(settings.llm, run.store, is_dry=True) as engine:
        plan = SearchPlan(run, settings, engine)
        files = [judge.file for judge in (*plan.judges, *(j for j, _ in plan.load_tested_judges()))]
        for judge in plan.judges:
            plan.compute_key(judge)
    if may_need_consent(run, settings, files):
        require_consent(forecast_search(run, settings).steps)


def forecast_search(run: RunFolder, settings: Settings) -> Forecast:
    """Return the calls that the search would pay for, if every row took its whole budget."""
    with open_engine(settings.llm, run.store, is_dry=True) as engine:
        plan, tally = SearchPlan(run, settings, engine), CallTally(engine)
        cache, finds = open_verdict_cache(run), plan.list_finds()

        def count(judge: Judge, items: Sequence[EvalItem], first: Sequence[Question] = ()) -> None:
            if not judge.file.judge_class.is_free:
                judge.step = SEARCHING
                asked = plan_items(judge, items, plan.splitter, plan.salt).questions
                tally.add_judge(judge, list(dict.fromkeys(filter(None, [*first, *asked]))), cache)

        for judge in plan.judges:
            if not plan.is_up_to_date(judge):
                rows = plan.select_rows(judge)
                numbers = range(settings.search.budget)
                queries = [_make_placeholder(item, n) for item in rows.items for n in numbers]
                count(
                    judge, queries, JudgeQuestions.from_eval_set(judge, rows, plan.salt).questions
                )
                finds += [_make_placeholder(item, judge.file.title) for item in rows.items]
        for judge, _ in plan.load_tested_judges():
            own = judge.file.title
            count(judge, [find for find in finds if find.variant_id != own])
        return Forecast(tally.list_steps(), engine.tracker.ledger.committed, [])


def _make_placeholder(item: EvalItem, mark: int | str) -> EvalItem:
    """Return a stand-in for an edit that is still to be chosen."""
    text = f"{item.text.rstrip('.')} in case {content_key(mark)[:6]}."
    return EvalItem(item.claim, Variant(str(mark), item.claim.claim_id, "", Status.KEPT, text=text))
