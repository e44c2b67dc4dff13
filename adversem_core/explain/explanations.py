"""Explaining a local judge's verdicts word by word: for one question, a report, or a run's sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from adversem_core.amr.discourse import AnswerSplitter, load_splitter
from adversem_core.analysis.metrics import select_clearest_failures
from adversem_core.analysis.trials import build_trials
from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import EvalItem, EvalSet
from adversem_core.evaluation.load_judges import load_run_judges
from adversem_core.evaluation.verdict_cache import make_verdict_key
from adversem_core.hashing import content_key, source_key
from adversem_core.imports import has_extra, require_extra
from adversem_core.judges.base import Judge
from adversem_core.judges.by_sentence import AnswerVerdict, QuestionPlan
from adversem_core.judges.judge_file import OWN_JUDGES, JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.engine import open_engine
from adversem_core.progress import log_progress
from adversem_core.records import Claim, Explanation, Prediction, Status, Variant
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS_WITHOUT_GRAPHS, RunFolder
from adversem_core.store.work import WorkCache


def explain_verdict(
    judge: Judge,
    question: Question,
    splitter: AnswerSplitter,
    threshold: float | None = None,
    label: Label | None = None,
    unlike: str = "",
) -> Explanation:
    """Return each word's weight towards *label*, or else towards the judge's verdict.

    The weights are for the statement and the chunk of evidence that decided. Of a supported answer,
    it is the weakest statement that the text *unlike* does not have.
    """
    require_local(judge.file)
    require_explainer()
    from adversem_core.explain.attribution import compute_attributions

    plan = QuestionPlan(judge, [question], splitter)
    (whole,) = plan.combine(judge.judge(list(filter(None, plan.questions))))
    if (verdict := whole.decide(threshold)) is None:
        raise AdversemError(f"{judge.file.title} gives no verdict to explain: {whole.explanation}.")
    if isinstance(whole, AnswerVerdict):
        changed = tuple(
            s for s in whole.statements if question.claim[s.start : s.end] not in unlike
        )
        among = (
            replace(whole, statements=changed) if changed and verdict is Label.SUPPORTS else whole
        )
        question = among.find_deciding(threshold).question
    chunks = judge.split_into_chunks(question)
    verdicts = judge.judge(chunks) if len(chunks) > 1 else [whole]
    deciding = max(
        range(len(chunks)),
        key=lambda n: (verdicts[n].decide(threshold) is verdict, verdicts[n].score),
    )
    trace = judge.trace(chunks[deciding])
    rows = [
        (unit.side, text, proposition)
        for unit in trace.units
        for text, proposition in [(unit.text, 0), *((t.name, t.proposition) for t in unit.tags)]
    ]
    if not rows:
        raise AdversemError("The claim and the evidence are empty, so there is nothing to weigh.")
    sides, units, propositions = zip(*rows, strict=True)
    shares = compute_attributions(trace, label or verdict)
    return Explanation(
        judge=judge.file.title,
        verdict=verdict,
        score=whole.score,
        towards=label or verdict,
        chunk=deciding + 1,
        chunks=len(chunks),
        words_cut=sum(not unit.rows for unit in trace.units),
        propositions_cut=verdicts[deciding].propositions_cut,
        sides=sides,
        units=units,
        propositions=propositions,
        saliency=tuple(shares["saliency"]),
        input_x_gradient=tuple(shares["input_x_gradient"]),
        guided_backprop=tuple(shares["guided_backprop"]),
    )


def explain_for_report(
    run: RunFolder,
    judge: Judge,
    eval_set: EvalSet,
    predictions: Sequence[Prediction],
    threshold: float | None,
) -> list[Explanation]:
    """Explain the variants that best show how the judge was fooled, each after its claim.

    The list is empty for a judge that is not local.
    """
    if not (judge.can_explain and has_extra("explain")):
        return []
    variants = (item.variant for item in eval_set.items if item.variant)
    cache, made = WorkCache(run.store, "explanations", Explanation), list[Explanation]()
    explain = partial(_explain_with_cache, cache, judge, eval_set.splitter, threshold)
    most = eval_set.settings.evaluate.explain
    for claim, variant in _select_fooling_pairs(predictions, eval_set.claims, variants, most):
        if (first := explain(claim, variant.text)) and (second := explain(variant, claim.text)):
            made += first, second
    return made


def explain_in_run(
    run: RunFolder,
    settings: Settings,
    name: str | None,
    sentence_id: str | None,
    label: Label | None,
) -> Iterator[Explanation]:
    """Yield explanations of a run's verdicts by the judge *name*, or else by each local judge.

    They are for the sentence *sentence_id*, or else for the variants that best show how the judge
    was fooled. A variant comes after its claim.
    """
    run.require_finished("ingest" if sentence_id else "evaluate")
    claims, stages = list(run.read(CLAIMS)), run.manifest().stages
    variants = list(run.read(VARIANTS_WITHOUT_GRAPHS)) if "generate" in stages else []
    tested = stages["evaluate"].details["judges"] if "evaluate" in stages else {}
    items = _find_items(sentence_id, claims, variants) if sentence_id else []
    splitter = load_splitter(settings.generate.spacy_model)
    for judge in _load_local_judges(run, settings, claims, name):
        title = judge.file.title
        if not sentence_id:
            if title not in tested:
                raise AdversemError(f"{title} was not tested here. Name a sentence with --id.")
            own = (each for each in run.read(PREDICTIONS) if each.judge == title)
            pairs = _select_fooling_pairs(own, claims, variants, settings.evaluate.explain or 1)
            items = [item for pair in pairs for item in pair]
        threshold = tested.get(title, {}).get("threshold", judge.file.fixed_threshold)
        with judge:
            for item in items:
                question, unlike = (
                    _require_question(judge, item),
                    item.claim.claim if item.variant else "",
                )
                yield _add_ids(
                    explain_verdict(judge, question, splitter, threshold, label, unlike),
                    judge,
                    item,
                )


def require_local(file: JudgeFile) -> None:
    """Raise unless the judge's verdicts can be explained."""
    if not file.judge_class.can_explain:
        raise AdversemError(
            f"{file.title} is {file.judge_class.description}, so it has no gradients to explain a "
            "verdict with. Name a local model, as hf:MODEL_OR_FOLDER or one of a run's own judges. "
            "For any judge, the report's capability tests show which changes move its verdicts."
        )


def require_explainer() -> None:
    """Raise unless the `explain` extra is installed. Call it before a model is downloaded."""
    require_extra("explain", "Explaining a verdict")


def is_explainer_missing(judges: Iterable[Judge], settings: Settings) -> bool:
    """Tell whether the report should show explanations but the `explain` extra is not installed."""
    is_wanted = settings.evaluate.explain > 0 and any(j.can_explain for j in judges)
    return is_wanted and not has_extra("explain")


def _select_fooling_pairs(
    predictions: Iterable[Prediction],
    claims: Iterable[Claim],
    variants: Iterable[Variant],
    most: int,
) -> list[tuple[EvalItem, EvalItem]]:
    by_id = {claim.claim_id: claim for claim in claims}
    trials = build_trials(predictions, by_id, {variant.variant_id: variant for variant in variants})
    return [
        (EvalItem(t.claim), EvalItem(t.claim, t.variant))
        for t in select_clearest_failures(trials, most)
    ]


def _explain_with_cache(
    cache: WorkCache[Explanation],
    judge: Judge,
    splitter: AnswerSplitter,
    threshold: float | None,
    item: EvalItem,
    unlike: str,
) -> Explanation | None:
    question = _require_question(judge, item)
    code = source_key(str(__package__)), source_key("adversem_core.amr.discourse")
    unlike = (
        unlike if item.claim.statements != 1 else ""
    )  # so that its variants share one explanation
    key = content_key(make_verdict_key(judge, question), question.reply_to, unlike, threshold, code)
    if stored := cache.fetch([key]):
        return _add_ids(stored[key], judge, item)
    try:
        explanation = explain_verdict(judge, question, splitter, threshold, unlike=unlike)
    except (AdversemError, RuntimeError) as error:  # an illustration must not cost the figures
        reason = str(error).partition("\n")[0]
        log_progress(f"  evaluate: a verdict of {judge.file.title} is left unexplained: {reason}")
        return None
    cache.add({key: explanation})
    return _add_ids(explanation, judge, item)


def _require_question(judge: Judge, item: EvalItem) -> Question:
    if question := item.to_question(judge.columns):
        return question
    raise AdversemError(
        f"Claim {item.claim.claim_id} has no value in a column that {judge.file.title} reads. "
        "Name another."
    )


def _add_ids(explanation: Explanation, judge: Judge, item: EvalItem) -> Explanation:
    title, claim_id = judge.file.title, item.claim.claim_id
    return replace(explanation, judge=title, claim_id=claim_id, variant_id=item.variant_id)


def _find_items(name: str, claims: Sequence[Claim], variants: Sequence[Variant]) -> list[EvalItem]:
    by_id = {claim.claim_id: claim for claim in claims}
    if name in by_id:
        return [EvalItem(by_id[name])]
    for variant in variants:
        if variant.variant_id == name and variant.status is Status.KEPT:
            return [EvalItem(by_id[variant.claim_id]), EvalItem(by_id[variant.claim_id], variant)]
    raise AdversemError(
        f"No claim or kept variant has the id {name!r}. Take one from claims/ or variants/; "
        "a variant's is CLAIM_ID/ATTACK."
    )


def _load_local_judges(
    run: RunFolder, settings: Settings, claims: Sequence[Claim], name: str | None
) -> list[Judge]:
    """Return the judges that can be explained. The rest may need keys or modules, so are not created."""
    specs = list(settings.evaluate.judges)
    files = {spec: JudgeFile.from_spec(spec) for spec in specs if spec not in OWN_JUDGES}
    if name:
        specs = [next((spec for spec, file in files.items() if file.title == name), name)]
        files = {spec: JudgeFile.from_spec(spec) for spec in specs if spec not in OWN_JUDGES}
    local = [spec for spec in specs if spec not in files or files[spec].judge_class.can_explain]
    if specs and not local and (name or "train" not in run.manifest().stages):
        require_local(files[specs[0]])
    require_explainer()
    settings = with_section(settings, "evaluate", judges=tuple(local))
    with open_engine(settings.llm) as engine:
        judges = load_run_judges(run, settings, engine, claims)
    if name:
        return [judges[files[local[0]].title if files else name]]
    return [each for each in judges.values() if each.can_explain] or list(judges.values())
