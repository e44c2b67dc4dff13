"""Marking the sentence of an answer on which a verdict went wrong, with the evidence that decided."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from adversem_core.analysis.trials import Trial
from adversem_core.labels import Label
from adversem_core.records import SentencePrediction
from adversem_core.report.diffs import excerpt_evidence
from adversem_core.store.run import SENTENCE_PREDICTIONS, SENTENCES, RunFolder
from adversem_core.text.sentences import Span, find_sentence_spans

_MAX_EVIDENCE_LENGTH = 800


@dataclass(frozen=True)
class Readings:
    """What is known of some answers' sentences: the judges' verdicts, and people's marks."""

    verdicts: dict[tuple[str, str, str | None], list[SentencePrediction]]
    errors: dict[str, list[Span]]
    statements: dict[str, list[Span]]

    def mark(self, trial: Trial) -> dict[str, Any] | None:
        """Return the answer in three pieces, the sentence in the middle, or None if that adds nothing.

        It is the sentence that the judge flagged, or else the one that it should have.
        """
        text, own = trial.text, self.verdicts.get((trial.judge, *trial.sentence_id), [])
        spans = [(each.start, each.end) for each in own] or find_sentence_spans(text)
        if not trial.is_answered or (len(spans) < 2 and not any(each.evidence for each in own)):
            return None
        flagged = [each for each in own if each.prediction not in (Label.SUPPORTS, None)]
        flagged.sort(
            key=lambda each: (each.prediction is not trial.prediction.prediction, each.score or 0)
        )
        weakest = sorted(
            (each for each in own if each.score is not None), key=lambda each: each.score or 0
        )
        if trial.variant and trial.variant.start is not None and trial.variant.end is not None:
            known, why = [(trial.variant.start, trial.variant.end)], "The sentence that was changed"
        else:
            known, why = self.errors.get(trial.claim.claim_id, []), "A sentence that people marked"
        choices = [
            *(((each.start, each.end), "The sentence that it flagged") for each in flagged),
            *((span, why) for span in spans if _touches(span, known)),
            *(((each.start, each.end), "Its weakest sentence") for each in weakest),
        ]
        if not choices:
            return None
        (start, end), note = choices[0]
        read = next((each for each in own if each.start == start), None)
        if read and read.prediction:
            note += f": {read.prediction}" + ("" if read.score is None else f", {read.score:.2f}")
        evidence = (read and read.evidence) or trial.evidence
        return {
            "pieces": [text[:start], text[start:end], text[end:]],
            "note": note,
            "evidence": excerpt_evidence(evidence, text[start:end], _MAX_EVIDENCE_LENGTH),
        }


def _touches(sentence: Span, spans: Sequence[Span]) -> bool:
    # A deletion leaves an empty span, which may lie at the sentence's very start.
    return any(start < sentence[1] and sentence[0] < max(end, start + 1) for start, end in spans)


def read_statements(run: RunFolder, shown: Container[tuple[str, str | None]]) -> Readings:
    """Read what the run knows of the claims and variants whose ids are in *shown*."""
    readings = Readings(defaultdict(list), defaultdict(list), defaultdict(list))
    for row in run.read_if_stored(SENTENCE_PREDICTIONS):
        if (row.claim_id, row.variant_id) in shown:
            readings.verdicts[row.judge, row.claim_id, row.variant_id].append(row)
    for each in run.read_if_stored(SENTENCES):
        if each.is_statement and (each.claim_id, None) in shown:
            readings.statements[each.claim_id].append((each.start, each.end))
        if each.label is Label.NOT_SUPPORTED:
            readings.errors[each.claim_id].append((each.start, each.end))
    return readings
