"""An evaluated log of answers whose truth a test knows, with judges of known quality."""

import random
from typing import NamedTuple

from made_up_run import WORDS

from adversem_core import stages
from adversem_core.labels import Basis, Label
from adversem_core.records import Claim, Prediction, Split, Status, Variant
from adversem_core.stages import RunFolder, Settings
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, PREDICTIONS, SET_ASIDE, VARIANTS

S, NS = Label.SUPPORTS, Label.NOT_SUPPORTED
ERRORS = {
    "statement_addition": "Zebras hum.",
    "detail_addition": "Quietly.",
    "value_swap": "In 1999.",
}


class Row(NamedTuple):
    """What a simulated judge knows of an answer or a variant."""

    is_bad: bool
    attack: str | None
    #: From 0 to 1, and the same for an answer and its variants.
    luck: float


def sharp(row):
    """Scores in two clusters, with a twentieth of the real answers in the wrong one."""
    is_flagged = bool(row.attack) or row.is_bad != (row.luck < 0.05)
    return 0.2 * row.luck + (0 if is_flagged else 0.8)


def dull(row):
    return 0.7 * row.luck + (0 if row.is_bad else 0.15)


def perfect(row):
    return not row.is_bad


def strict(row):
    return not row.is_bad and row.luck > 0.85


def blind_to(attack):
    return lambda row: not row.is_bad or row.attack == attack


def is_bad(number, share=0.3):
    return number % 10 < 10 * share


def simulated_log(
    folder, judges, size=120, share=0.3, labelled=(), prefix="", new_words=2, **report
):
    """Write and report a run. Unfaithful answers have more words that their evidence lacks."""
    draws, claims, variants, rows = random.Random(0), [], [], {}
    for n in range(size):
        bad, words = is_bad(n, share), draws.sample(WORDS, 20)
        text = f"{prefix}Mill {n} is old. It has {' '.join(words[:12])}."
        lacking = draws.randrange(5) + new_words * bad
        evidence = (f"{prefix}Mill {n} is old.", " ".join(words[lacking:]))
        label = (NS if bad else S) if n in labelled else None
        claims.append(Claim(f"a{n}", f"f{n}", Split.TEST, text, evidence, label, statements=2))
        rows[f"a{n}", None] = bad, None
        for attack, added in ERRORS.items():
            made = {"text": f"{text} {added}", "label": NS, "basis": Basis.GROUNDED}
            variants.append(Variant(f"a{n}/{attack}", f"a{n}", attack, Status.KEPT, **made))
            rows[f"a{n}", f"a{n}/{attack}"] = True, attack
    predictions = [
        _predict(name, ids, judge(Row(*known, random.Random(f"{name} {ids[0]}").random())))
        for name, judge in judges.items()
        for ids, known in rows.items()
    ]
    run = RunFolder.create(folder)
    details = {"dataset": "log.jsonl", "split": "all", "format": "plain", "backend": "embedded"}
    details["judges"] = {judge: {} for judge in judges}
    tables = {CLAIMS: claims, SET_ASIDE: [], VARIANTS: variants, PREDICTIONS: predictions}
    for table, its_rows in tables.items():
        run.write(table, its_rows)
    for stage in ("ingest", "generate", "evaluate"):
        run.record(
            stage, StageRecord(key=stage, counts={"rows": size}, details=details), Settings()
        )
    stages.report(run, Settings(report=report))
    return run


def _predict(judge, ids, answer):
    if answer is None:
        return Prediction(judge, *ids, None, None, reason="the server failed")
    score = None if isinstance(answer, bool) else answer
    return Prediction(judge, *ids, S if answer >= 0.5 else NS, score)
