"""`adversem score` scores predictions as the FEVER shared task does."""

import json
from dataclasses import asdict
from pathlib import Path

from adversem_cli.options import Encoding, Json
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError
from adversem_core.text.files import check_encoding


def score(
    predictions: Path,
    gold: Path,
    /,
    *,
    max_evidence: int = 5,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Print the FEVER score and its parts, to six places.

    Args:
        predictions: JSON Lines of predicted_label, and predicted_evidence as [page, line] pairs.
        gold: JSON Lines of label and evidence, as FEVER has them.
        max_evidence: How many of the sentences cited for a claim are read.
        as_json: Print one JSON object instead, unrounded.
    """
    from adversem_core.analysis.fever_score import compute_fever_score
    from adversem_core.ingest.submissions import read_submission

    if max_evidence < 1:
        raise AdversemError("--max-evidence must be at least 1.")
    try:
        encoding = encoding and check_encoding(encoding)
    except ValueError as error:
        raise AdversemError(f"--encoding: {error}.") from None
    result = compute_fever_score(read_submission(predictions, gold, encoding), max_evidence)
    if as_json:
        print(json.dumps(asdict(result)))
        return
    figures = {
        "FEVER score": result.fever_score,
        "Label accuracy": result.accuracy,
        "Evidence precision": result.precision,
        "Evidence recall": result.recall,
        "Evidence F1": result.f1,
    }
    for name, figure in figures.items():
        show(f"{name + ':':20}{figure:.6f}")
