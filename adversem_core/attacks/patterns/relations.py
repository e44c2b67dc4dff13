"""Sentences that relate two names, and what follows when the two change places."""

import re
from dataclasses import dataclass

from adversem_core.amr.parser import Parse
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.patterns import Replacements, swapping

_SYMMETRIC = re.compile(
    r"(?:(?:is|was|has been|got)(?: not| never)? (?:(?:married|engaged|related|similar|adjacent|next)"
    r" to|divorced from|friends with|in a relationship with|bordered by|(?:a|the) (?:sibling|cousin|"
    r"spouse|twin|colleague|contemporary|neighbou?r|teammate) of))"
    r"|(?:(?:has |has not |has never |did not |does not |never )?(?:marry|married|meet|met|dated?|"
    r"borders?|shares? a border with|(?:work|collaborate|merge|co-star|costar)(?:s|d|ed|red)? with|"
    r"(?:star|act|appear|perform|work|play)(?:s|ed|red)? (?:alongside|opposite)))"
)
_PAIRS = (
    *(("larger", "smaller"), ("bigger", "smaller"), ("older", "younger"), ("taller", "shorter")),
    *(("longer", "shorter"), ("heavier", "lighter"), ("higher", "lower"), ("faster", "slower")),
    *(("north", "south"), ("east", "west"), ("before", "after")),
)
_OPPOSITES = {b: a for a, b in reversed(_PAIRS)} | dict(_PAIRS)
_EITHER = "|".join(_OPPOSITES)
_COMPARED = re.compile(
    rf"(?:is|was|lies) (?:{_EITHER}) (?:than|of)|(?:was born|died) (?:{_EITHER})"
)
_ONE_WAY = re.compile(
    r"(?:is|was) (?:(?:the|a) (?:father|mother|son|daughter|parent|child|capital|subsidiary) of|"
    r"(?:a )?part of|(?:located |situated )?in|owned by|named after)"
)


@dataclass(frozen=True, slots=True)
class Related:
    swap: Replacements
    #: The words between the two names.
    link: tuple[Word, ...]

    @property
    def is_symmetric(self) -> bool:
        return bool(_SYMMETRIC.fullmatch(self._words))

    @property
    def is_one_way(self) -> bool:
        """Whether it cannot hold in both directions."""
        return bool(_COMPARED.fullmatch(self._words) or _ONE_WAY.fullmatch(self._words))

    @property
    def converse(self) -> Replacements | None:
        """The same comparison from the other side."""
        opposite = {w: _OPPOSITES[w.lower] for w in self.link if w.lower in _OPPOSITES}
        return self.swap | opposite if _COMPARED.fullmatch(self._words) else None

    @property
    def _words(self) -> str:
        return " ".join(word.lower for word in self.link).replace(" - ", "-")


def related_names(parse: Parse) -> Related | None:
    """Of a sentence that is a name, a link and a name, and then at most a date or a work."""
    every = parse.sentence.words
    names = [word for word in every if word.is_name]
    if parse.doubt or len(names) < 2 or names[0].index > 0 or names[0].text == names[1].text:
        return None
    related = Related(swapping(parse.sentence, names[:1], names[1:2]), every[1 : names[1].index])
    rest = [word for word in every[names[1].index + 1 :] if word.text != "."]
    is_setting = len(rest) == 2 and rest[0].lower in {"in", "on", "since"}
    if rest and not (is_setting and (is_date(rest[1]) or rest[1].is_name) and related.is_symmetric):
        return None
    has_article = any(name.text.startswith("The ") for name in names[:2])
    return None if has_article else related
