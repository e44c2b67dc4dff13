"""What a local judge's verdict rests on, word by word."""

from adversem_core.errors import AdversemError
from adversem_core.extras import require_extra
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question, combined
from adversem_core.labels import Label
from adversem_core.records import Explanation


def require_local(file: JudgeFile) -> None:
    """Raise unless the judge's verdicts can be explained."""
    if not file.judge_class.can_explain:
        raise AdversemError(
            f"{file.title} is {file.judge_class.description}, so it has no gradients to explain a "
            "verdict with. Name a local model, as hf:MODEL_OR_FOLDER or one of a run's own judges. "
            "For any judge, the report's capability tests show which changes move its verdicts."
        )


def require_explainer() -> None:
    """Call it before a model is fetched."""
    require_extra("explain", "Explaining a verdict")


def explained(
    judge: Judge, question: Question, threshold: float | None = None, label: Label | None = None
) -> Explanation:
    """The weights towards *label*, or else towards the verdict. Of evidence that is judged in
    chunks, they are for the chunk that decided."""
    require_local(judge.file)
    require_explainer()
    from adversem_core.explain.attribution import attributions

    chunks = judge.parts(question)
    verdicts = judge.judge(chunks)
    whole = combined(verdicts)
    if (verdict := whole.decided(threshold)) is None:
        raise AdversemError(f"{judge.file.title} gives no verdict to explain: {whole.explanation}.")
    deciding = max(
        range(len(chunks)),
        key=lambda n: (verdicts[n].decided(threshold) is verdict, verdicts[n].score),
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
    shares = attributions(trace, label or verdict)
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
