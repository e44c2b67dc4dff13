"""Which answers a stacked judge may learn from, and whether they are enough."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from adversem_core.errors import AdversemError
from adversem_core.ingest.splits import hash_text
from adversem_core.judges.verdicts import Question
from adversem_core.records import Claim, Split
from adversem_core.text.formatting import format_count
from adversem_core.text.ranking import find_stems
from adversem_core.text.sentences import split_sentences

MIN_DOCUMENTS = 5
_MIN_WORDS_IN_A_DOCUMENT = 5
#: Two contexts are one document if they share this much of all their words.
_ALIKE = 0.8
#: A shorter sentence may be in two documents by chance.
_MIN_WORDS_SHARED = 8


class HeldOutText:
    """The text of the test split's contexts. A retriever returns one passage for many questions."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        passages = {p for claim in claims if claim.split is Split.TEST for p in claim.evidence}
        self._keys = {hash_text(text) for each in passages for text in (each, *_list_long(each))}
        self.strip = lru_cache(maxsize=4096)(self._strip)

    def _strip(self, text: str) -> str:
        """Return *text* without the test's sentences, or nothing if it is one of its passages."""
        if hash_text(text) in self._keys:
            return ""
        for sentence in _list_long(text):
            if hash_text(sentence) in self._keys:
                text = text.replace(sentence, "")
        return text if text.strip() else ""

    def remove_from(self, statement: Question) -> Question | None:
        """Return *statement* without the test's text in its evidence, or None if it may rest on that."""
        kept = tuple(filter(None, map(self.strip, statement.evidence)))
        if not kept or self._strip(statement.claim) != statement.claim:
            return None
        if kept == statement.evidence:
            return statement
        lost = set(find_stems(" ".join(statement.evidence))) - set(find_stems(" ".join(kept)))
        is_needed = not lost.isdisjoint(find_stems(statement.claim))
        return None if is_needed else Question(statement.claim, kept)


def _list_long(text: str) -> list[str]:
    return [each for each in split_sentences(text) if len(each.split()) >= _MIN_WORDS_SHARED]


def require_enough_documents(train: Sequence[Claim], test: HeldOutText) -> None:
    """Raise unless the contexts of *train* hold enough different documents that are not the test's."""
    contexts = list(dict.fromkeys(claim.evidence for claim in train))
    needed = f"Training needs {MIN_DOCUMENTS} different documents in the train split"
    if len(contexts) < MIN_DOCUMENTS:
        found = format_count(len(contexts), "context")
        raise AdversemError(
            f"{needed}, which has {found} with a statement. Give more answers or documents: 50 "
            "or more is best."
        )
    if (found_distinct := _count_distinct(contexts)) is None:
        raise AdversemError(
            f"{needed}, and its contexts have next to no words. Check that --evidence-column names "
            "the retrieved text, and not its ids, links or scores."
        )
    if found_distinct < MIN_DOCUMENTS:
        raise AdversemError(
            f"{needed}, and its {len(contexts):,} contexts are nearly the same text. Give answers or "
            "documents on more topics."
        )
    own = (list(map(test.strip, context)) for context in contexts)
    if (_count_distinct(own) or 0) < MIN_DOCUMENTS:
        raise AdversemError(
            f"{needed}, and nearly all of its passages are in the test split too, so cannot be "
            "trained on. Give answers on more documents. Or train on all of these and test on a "
            "later log: ingest into a new run with ingest.test_share set to 0."
        )


def _count_distinct(contexts: Iterable[Sequence[str]]) -> int | None:
    """Count those that are not alike, up to the number needed. Return None if most have no words."""
    distinct: list[set[str]] = []
    balance = 0
    for context in contexts:
        words = set(filter(str.isalpha, find_stems(" ".join(context))))
        has_words = len(words) >= _MIN_WORDS_IN_A_DOCUMENT
        balance += 1 if has_words else -1
        if has_words and all(len(words & each) < _ALIKE * len(words | each) for each in distinct):
            distinct.append(words)
        if len(distinct) == MIN_DOCUMENTS:
            return MIN_DOCUMENTS
    return len(distinct) if balance > 0 else None
