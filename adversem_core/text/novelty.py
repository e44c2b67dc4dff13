"""How much of a statement's wording is new to its evidence, as features for a judge to weigh."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from adversem_core.text.ranking import find_stems, stem_all_words

_WRITTEN_WORD = re.compile(r"[^\W_]+")


def measure_novelty(statement: str, passages: Sequence[str]) -> dict[str, float]:
    """Measure the words, numbers and names that no passage has, and the words in new surroundings.

    Counts are damped, since a longer statement has more harmless paraphrase.

    >>> measure_novelty("Tarn Mill opened.", ["In 1950 Tarn Mill opened."])
    {'words': 0.0, 'phrasing': 0.0, 'numbers': 0.0, 'names': 0.0}
    >>> measure_novelty("Tarn Mill burnt.", ["In 1950 Tarn Mill opened."])["words"]
    0.5
    """
    known, known_pairs = _index_wording(" ".join(passages))
    stems = stem_all_words(statement)
    is_joined = [False, *(pair in known_pairs for pair in pairwise(stems)), False]
    new = [
        (place, word)
        for place, word in enumerate(_WRITTEN_WORD.findall(statement))
        if not known.issuperset(find_stems(word))
    ]
    numbers = sum(any(map(str.isdigit, word)) for _, word in new)
    names = sum(place > 0 and word[0].isupper() and word.isalpha() for place, word in new)
    scale = math.sqrt(len(stems) + 1)
    return {
        "words": sum(stem not in known for stem in stems) / scale,
        "phrasing": sum(not any(sides) for sides in pairwise(is_joined)) / scale,
        "numbers": math.log1p(numbers),
        "names": math.log1p(names),
    }


@lru_cache(maxsize=32)
def _index_wording(text: str) -> tuple[frozenset[str], frozenset[tuple[str, str]]]:
    stems = stem_all_words(text)
    return frozenset(stems), frozenset(pairwise(stems))
