"""Explaining verdicts of a run: those that the report shows, and any that is asked for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from adversem_core.analysis.fooled import most_telling
from adversem_core.analysis.trials import trials_of
from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import Exam, Item
from adversem_core.evaluation.load_judges import judges_of
from adversem_core.evaluation.verdict_cache import verdict_key
from adversem_core.explain.verdicts import explained, require_explainer, require_local
from adversem_core.extras import has_extra
from adversem_core.hashing import content_key, source_key
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import OWN_JUDGES, JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.engine import open_engine
from adversem_core.progress import tell
from adversem_core.records import Claim, Explanation, Prediction, Status, Variant
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS_WITHOUT_GRAPHS, Run
from adversem_core.store.work import WorkCache


def lacks_explainer(judges: Iterable[Judge], settings: Settings) -> bool:
    """Whether the report would shade some verdicts, but for a missing extra."""
    is_wanted = settings.evaluate.explain > 0 and any(j.can_explain for j in judges)
    return is_wanted and not has_extra("explain")


def explanations_for_report(
    run: Run, judge: Judge, exam: Exam, predictions: Sequence[Prediction], threshold: float | None
) -> list[Explanation]:
    """Of each telling variant's claim, and then of the variant. None for a judge that is not local."""
    if not (judge.can_explain and has_extra("explain")):
        return []
    variants = (item.variant for item in exam.items if item.variant)
    cache, made = WorkCache(run.store, "explanations", Explanation), list[Explanation]()
    most = exam.settings.evaluate.explain
    for claim, variant in _telling(predictions, exam.claims, variants, most):
        if (first := _cached(cache, judge, claim, threshold)) and (
            second := _cached(cache, judge, variant, threshold)
        ):
            made += first, second
    return made


def _telling(
    predictions: Iterable[Prediction],
    claims: Iterable[Claim],
    variants: Iterable[Variant],
    most: int,
) -> list[tuple[Item, Item]]:
    by_id = {claim.claim_id: claim for claim in claims}
    trials = trials_of(predictions, by_id, {variant.variant_id: variant for variant in variants})
    return [(Item(t.claim), Item(t.claim, t.variant)) for t in most_telling(trials, most)]


def _cached(
    cache: WorkCache[Explanation], judge: Judge, item: Item, threshold: float | None
) -> Explanation | None:
    question = _question(judge, item)
    key = content_key(verdict_key(judge, question), threshold, source_key(str(__package__)))
    if stored := cache.fetch([key]):
        return _named(stored[key], judge, item)
    try:
        explanation = explained(judge, question, threshold)
    except (AdversemError, RuntimeError) as error:  # an illustration must not cost the figures
        reason = str(error).partition("\n")[0]
        tell(f"  evaluate: a verdict of {judge.file.title} is left unexplained: {reason}")
        return None
    cache.add({key: explanation})
    return _named(explanation, judge, item)


def _question(judge: Judge, item: Item) -> Question:
    if question := item.question(judge.columns):
        return question
    raise AdversemError(
        f"Claim {item.claim.claim_id} has no value in a column that {judge.file.title} reads. "
        "Name another."
    )


def _named(explanation: Explanation, judge: Judge, item: Item) -> Explanation:
    title, claim_id = judge.file.title, item.claim.claim_id
    return replace(explanation, judge=title, claim_id=claim_id, variant_id=item.variant_id)


def explain_in_run(
    run: Run, settings: Settings, name: str | None, sentence_id: str | None, label: Label | None
) -> Iterator[Explanation]:
    """The verdicts of the judge *name*, or of each local one, on the sentence with this id. A variant
    comes after its claim. With no id, on the variants that fooled the judge most tellingly."""
    run.finished("ingest" if sentence_id else "evaluate")
    claims, stages = list(run.read(CLAIMS)), run.manifest().stages
    variants = list(run.read(VARIANTS_WITHOUT_GRAPHS)) if "generate" in stages else []
    tested = stages["evaluate"].details["judges"] if "evaluate" in stages else {}
    items = _items_named(sentence_id, claims, variants) if sentence_id else []
    for judge in _local_judges(run, settings, claims, name):
        title = judge.file.title
        if not sentence_id:
            if title not in tested:
                raise AdversemError(f"{title} was not tested here. Name a sentence with --id.")
            own = (each for each in run.read(PREDICTIONS) if each.judge == title)
            pairs = _telling(own, claims, variants, settings.evaluate.explain or 1)
            items = [item for pair in pairs for item in pair]
        threshold = tested.get(title, {}).get("threshold", judge.file.set_threshold)
        with judge:
            for item in items:
                yield _named(
                    explained(judge, _question(judge, item), threshold, label), judge, item
                )


def _items_named(name: str, claims: Sequence[Claim], variants: Sequence[Variant]) -> list[Item]:
    by_id = {claim.claim_id: claim for claim in claims}
    if name in by_id:
        return [Item(by_id[name])]
    for variant in variants:
        if variant.variant_id == name and variant.status is Status.KEPT:
            return [Item(by_id[variant.claim_id]), Item(by_id[variant.claim_id], variant)]
    raise AdversemError(
        f"No claim or kept variant has the id {name!r}. Take one from claims/ or variants/; "
        "a variant's is CLAIM_ID/ATTACK."
    )


def _local_judges(
    run: Run, settings: Settings, claims: Sequence[Claim], name: str | None
) -> list[Judge]:
    """Without so much as making the others, which may need keys or modules."""
    specs = list(settings.evaluate.judges)
    files = {spec: JudgeFile.of(spec) for spec in specs if spec not in OWN_JUDGES}
    if name:
        specs = [next((spec for spec, file in files.items() if file.title == name), name)]
        files = {spec: JudgeFile.of(spec) for spec in specs if spec not in OWN_JUDGES}
    local = [spec for spec in specs if spec not in files or files[spec].judge_class.can_explain]
    if specs and not local and (name or "train" not in run.manifest().stages):
        require_local(files[specs[0]])
    require_explainer()
    settings = with_section(settings, "evaluate", judges=tuple(local))
    with open_engine(settings.llm) as engine:
        judges = judges_of(run, settings, engine, claims)
    if name:
        return [judges[files[local[0]].title if files else name]]
    return list(judges.values())
