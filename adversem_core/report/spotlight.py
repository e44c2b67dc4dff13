"""The user's own answers on the report's first screens, each with the words that matter marked."""

from collections.abc import Sequence
from dataclasses import dataclass

from adversem_core.analysis.audit import BlindSpot, ListedAnswer
from adversem_core.analysis.trials import Trial
from adversem_core.records import Claim
from adversem_core.report.content import Report
from adversem_core.report.diffs import diff_words, excerpt_evidence
from adversem_core.report.marking import Readings, read_statements
from adversem_core.text.gathering import find_nearest_evidence
from adversem_core.text.overlap import score_overlap
from adversem_core.text.ranking import find_stems
from adversem_core.text.sentences import Span, find_sentence_spans, split_sentences

_SHOWN, _CHARACTERS_AROUND, _MAX_MARKED, _MAX_EVIDENCE = 5, 90, 600, 250


@dataclass(frozen=True, slots=True)
class MarkedAnswer:
    """An answer in pieces that are alternately plain and marked, with some text to read beside it."""

    claim_id: str
    pieces: list[str]
    #: Each with its title.
    beside: list[tuple[str, str]]
    question: str | None = None


@dataclass(frozen=True, slots=True)
class Spotlight:
    """The examples of the blind spots, and the heads of the audit's two lists of answers."""

    blind_spots: list[tuple[BlindSpot, MarkedAnswer]]
    suspects: list[tuple[ListedAnswer, MarkedAnswer]]
    disputed: list[tuple[ListedAnswer, MarkedAnswer]]


def build_spotlight(report: Report, blind_spots: Sequence[BlindSpot]) -> Spotlight:
    """Mark an example of each of *blind_spots*, and the first answers of each list."""
    audit = report.audit
    suspects = audit.suspects[:_SHOWN]
    disputed = [each for each in audit.disputed if each not in suspects][:_SHOWN]
    readings = read_statements(report.folder, {(e.claim_id, None) for e in (*suspects, *disputed)})

    def mark(listed: ListedAnswer) -> tuple[ListedAnswer, MarkedAnswer]:
        return listed, mark_doubt(
            audit.get_trial(listed.claim_id).claim, listed.flagged_by, readings
        )

    return Spotlight(
        [(e, _mark_error(audit.get_trial(e.claim_id, e.variant_id))) for e in blind_spots],
        list(map(mark, suspects)),
        list(map(mark, disputed)),
    )


def _mark_error(trial: Trial) -> MarkedAnswer:
    claim, text = trial.claim, trial.text
    if text == claim.claim:
        return _mark_lost_support(trial)
    before, after = diff_words(claim.claim, text)
    changed = " ".join(after[1::2])
    beside = [("In place of", clip_text(" … ".join(before[1::2])))] if before[1::2] else []
    start = min(len(after[0]), len(text) - 1)
    sentence = next((text[a:b] for a, b in find_sentence_spans(text) if b > start), changed)
    return MarkedAnswer(
        claim.claim_id, trim_pieces(after), [*beside, _find_nearest(trial.evidence, sentence)]
    )


def _mark_lost_support(trial: Trial) -> MarkedAnswer:
    """Mark the sentence that a change of the evidence left without support."""
    before, after = (
        [sentence for passage in evidence for sentence in split_sentences(passage)]
        for evidence in (trial.claim.evidence, trial.evidence)
    )
    gone, new = [s for s in before if s not in after], [s for s in after if s not in before]
    lost = set(find_stems(" ".join(gone))) - set(find_stems(" ".join(after)))
    text = trial.text
    start, end = max(_list_spans(text), key=lambda s: len(lost & {*find_stems(text[slice(*s)])}))
    beside = [
        (title, " ".join(excerpt_evidence(sentences, text[start:end], _MAX_EVIDENCE)))
        for title, sentences in (("Taken out of the evidence", gone), ("Put in", new))
        if sentences
    ]
    return MarkedAnswer(trial.claim.claim_id, trim_pieces(_cut(text, start, end)), beside)


def mark_doubt(claim: Claim, judges: Sequence[str], readings: Readings) -> MarkedAnswer:
    """Mark the weakest sentence, by the first of *judges* that scores sentences, or by word overlap."""
    text = claim.claim
    verdicts = (readings.verdicts.get((judge, claim.claim_id, None), []) for judge in judges)
    scored = ({(v.start, v.end): v.score for v in own if v.score is not None} for own in verdicts)
    scores = next(filter(None, scored), None) or {
        span: score_overlap(text[slice(*span)], claim.evidence)["count"]
        for span in readings.statements.get(claim.claim_id) or _list_spans(text)
    }
    start, end = min(scores, key=scores.__getitem__)
    beside = [_find_nearest(claim.evidence, text[start:end])]
    question = claim.question and trim_pieces([claim.question, "", ""])[0]
    return MarkedAnswer(claim.claim_id, trim_pieces(_cut(text, start, end)), beside, question)


def _list_spans(text: str) -> Sequence[Span]:
    return find_sentence_spans(text) or [(0, len(text))]


def _find_nearest(evidence: Sequence[str], sentence: str) -> tuple[str, str]:
    return "Nearest evidence", clip_text(" […] ".join(find_nearest_evidence(sentence, evidence)))


def _cut(text: str, start: int, end: int) -> list[str]:
    return [text[:start], text[start:end], text[end:]]


def clip_text(text: str, length: int = _MAX_MARKED) -> str:
    """Cut *text* at a space, if it is longer than *length*."""
    return (
        text if len(text) <= length else f"{text[:length].rpartition(' ')[0] or text[:length]} […]"
    )


def trim_pieces(pieces: Sequence[str]) -> list[str]:
    """Shorten a text in pieces to what lies near its marks."""
    head, *rest = pieces
    if len(head) > _CHARACTERS_AROUND:
        head = f"[…] {head[-_CHARACTERS_AROUND:].partition(' ')[2]}"
    lengths = (_MAX_MARKED, _CHARACTERS_AROUND)
    return [head, *(clip_text(piece, lengths[n % 2]) for n, piece in enumerate(rest[:8]))]
