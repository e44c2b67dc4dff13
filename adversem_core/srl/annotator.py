"""Annotate texts with roles and triples, cached in the run by each text's content."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice

from adversem_core.config.settings import Settings
from adversem_core.hashing import content_key, source_key
from adversem_core.models.model_files import find_model
from adversem_core.progress import track
from adversem_core.records import TextRoles
from adversem_core.srl.propositions import Annotation, Proposition, Span
from adversem_core.store.base import Store
from adversem_core.store.work import WorkCache

_TEXTS_PER_SHARD = 1000
#: The code that decides an annotation. The rest of this package only reads them.
_LABELLING_MODULES = "lexicon predicates propositions rules tags token_classifier triples"
_LABELLING_CODE = (
    *(f"adversem_core.srl.{name}" for name in _LABELLING_MODULES.split()),
    "adversem_core.amr",
    "adversem_core.text.sentences",
)


def to_roles_record(text: str, annotation: Annotation) -> TextRoles:
    """Convert an annotation to the record that a run stores."""
    roles, triples = map(json.dumps, annotation.roles), map(json.dumps, annotation.triples)
    return TextRoles(text, tuple(roles), tuple(triples), annotation.skipped)


def _read_annotation(stored: TextRoles) -> Annotation:
    roles, triples = map(_read_proposition, stored.roles), map(_read_proposition, stored.triples)
    return Annotation(tuple(roles), tuple(triples), stored.skipped)


def _read_proposition(stored: str) -> Proposition:
    return tuple(Span(*span) for span in json.loads(stored))


class Annotator:
    """Maps texts to their annotations. It loads spaCy only for a text that is not cached."""

    def __init__(self, spacy_model: str, model: str | None, store: Store | None = None) -> None:
        self._spacy_model, self._model = spacy_model, model
        self._cache = WorkCache(store, "roles", TextRoles) if store else None
        self._known: dict[str, Annotation] = {}

    @classmethod
    def from_settings(cls, settings: Settings, store: Store | None = None) -> "Annotator":
        """Return an annotator with the configured models, which caches in *store* if given."""
        return cls(settings.generate.spacy_model, settings.roles.model, store)

    @cached_property
    def key(self) -> str:
        """The cache key of the models and the code. It changes whenever the annotations might."""
        model = self._model and find_model(self._model).key
        return content_key(self._spacy_model, model, *map(source_key, _LABELLING_CODE))

    def __call__(self, texts: Iterable[str]) -> dict[str, Annotation]:
        wanted = dict.fromkeys(texts)
        keys = {content_key(self.key, text): text for text in wanted if text not in self._known}
        for key, stored in (self._cache.fetch(keys) if self._cache else {}).items():
            self._known[keys.pop(key)] = _read_annotation(stored)
        self._label(keys)
        return {text: self._known[text] for text in wanted}

    def _label(self, texts: dict[str, str]) -> None:
        if not texts:
            return
        remaining = iter(texts.items())
        with track("roles", len(texts)) as advance:
            while shard := dict(islice(remaining, _TEXTS_PER_SHARD)):
                found = self._labeller(list(shard.values()))
                self._known.update(zip(shard.values(), found, strict=True))
                if self._cache:
                    stored = map(to_roles_record, shard.values(), found)
                    self._cache.add(dict(zip(shard, stored, strict=True)))
                advance(len(shard))

    @cached_property
    def _labeller(self) -> Callable[[Sequence[str]], list[Annotation]]:
        from adversem_core.amr.syntax.spacy_model import find_spacy_model
        from adversem_core.srl.rules import SentenceLabeller

        pipeline = find_spacy_model(self._spacy_model)
        if self._model is None:
            return SentenceLabeller(pipeline)
        from adversem_core.srl.token_classifier import TokenClassifier

        return SentenceLabeller(pipeline, TokenClassifier(find_model(self._model)))
