"""Label roles with a token-classification model, in place of the rules."""

import re
from itertools import groupby
from typing import Any

import torch
import transformers

from adversem_core.amr.syntax.words import ParsedSentence, Word
from adversem_core.errors import AdversemError
from adversem_core.models.classifier import get_window
from adversem_core.models.loading import load_model, move_to_device
from adversem_core.models.model_files import ModelFiles
from adversem_core.srl.predicates import find_predicates
from adversem_core.srl.propositions import VERB, Proposition, Span, sort_spans
from adversem_core.srl.tags import OUTSIDE, Offsets, find_word_offsets

_LABEL = re.compile(r"(?:(?P<position>[BI])-)?(?P<role>(?:[RC]-)?(?:V|ARG\w+(?:-\w+)?))")


class TokenClassifier:
    """Labels a sentence once for each predicate, given as "sentence [SEP] predicate".

    The embedded parser still finds the predicates.
    """

    def __init__(self, files: ModelFiles) -> None:
        names = files.config.get("id2label") or {}
        self._labels = {int(index): _LABEL.fullmatch(name) for index, name in names.items()}
        if not any(self._labels.values()):
            raise AdversemError(
                f"{files.name} does not label roles: its classes are "
                f"{', '.join(list(names.values())[:5]) or 'unnamed'}. Set roles.model to a "
                "token-classification model with classes such as B-ARG0, I-ARG0 and O."
            )
        self._tokenizer, model = load_model(files, transformers.AutoModelForTokenClassification)
        self._model = move_to_device(model)

    def __call__(self, sentence: ParsedSentence) -> list[Proposition] | None:
        """Return the sentence's propositions, or None if it overflows the model's window."""
        verbs = [predicate.verb for predicate in find_predicates(sentence)]
        if not verbs:
            return []
        places = find_word_offsets(sentence.text)
        inputs = self._tokenizer(
            [[sentence.text[start:end] for start, end in places]] * len(verbs),
            [[verb.text] for verb in verbs],
            is_split_into_words=True,
            padding=True,
            return_tensors="pt",
            verbose=False,
        )
        if inputs["input_ids"].shape[1] > get_window(self._tokenizer):
            return None
        with torch.inference_mode():
            classes = self._model(**inputs.to(self._model.device)).logits.argmax(-1).tolist()
        return [
            self._build_proposition(verb, places, _pick_word_classes(inputs, row, classes[row]))
            for row, verb in enumerate(verbs)
        ]

    def _build_proposition(
        self, verb: Word, places: list[Offsets], classes: dict[int, int]
    ) -> Proposition:
        runs, run = [], 0
        for at, (start, end) in enumerate(places):
            is_verb = start < verb.end and verb.start < end
            label = None if is_verb else self._labels.get(classes.get(at, -1))
            run += bool(label and label["position"] == "B")
            runs.append((label["role"] if label else OUTSIDE, run))
        found = [Span(VERB, verb.start, verb.end)]
        for (role, _), group in groupby(range(len(places)), key=runs.__getitem__):
            members = list(group)
            if role not in {OUTSIDE, VERB}:
                found.append(Span(role, places[members[0]][0], places[members[-1]][1]))
        return sort_spans(found)


def _pick_word_classes(inputs: Any, row: int, classes: list[int]) -> dict[int, int]:
    """Map each word of the sentence to the class of its first subword."""
    tokens = list(zip(inputs.sequence_ids(row), inputs.word_ids(row), classes, strict=True))
    return {word: given for text, word, given in reversed(tokens) if text == 0}
