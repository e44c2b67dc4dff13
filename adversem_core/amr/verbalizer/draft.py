"""One verbalization in progress: the words, and the changes to the graph not yet put into them."""

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import inflect, joined
from adversem_core.amr.graphs import INSTANCE, Amr, Triple, lemma_of
from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.verbalizer.hints import Hints
from adversem_core.amr.verbalizer.surface import Surface


class Draft:
    """Whoever words a change takes it from `added` or `removed`. None may be left at the end."""

    def __init__(self, source: Parse, edited: Amr, hints: Hints) -> None:
        self.source, self.before, self.after, self.hints = source, source.graph, edited, hints
        self.main = source.clause
        self.surface = Surface(source.sentence)
        old, new = set(self.before.facts), set(edited.facts)
        self.added, self.removed = new - old, old - new

    def is_new(self, node: str) -> bool:
        return node not in self.before.concepts

    def word(self, node: str) -> Word:
        if node not in self.source.alignments:
            raise cannot_word(f"no word is aligned to {node}")
        return self.source.alignments[node]

    def take(self, triple: Triple) -> bool:
        """Take a change, whether an addition or a removal; False if there is no such change."""
        pending = self.added if triple in self.added else self.removed
        is_pending = triple in pending
        pending.discard(triple)
        return is_pending

    def take_new(self, node: str) -> str:
        """Take a new node, and return its concept."""
        self.take((node, INSTANCE, self.after.concepts[node]))
        return self.after.concepts[node]

    def take_role(self, node: str, role: str) -> str | None:
        """Take an added role of *node*, and return its value."""
        for name, value in self.after.roles(node):
            if name == role and self.take((node, role, value)):
                return value
        return None

    def take_branch(self, node: str) -> None:
        """Take a new node with all the new nodes that hang on it."""
        branch = self.after.reachable(node, avoiding=self.before.concepts)
        self.added -= {triple for triple in self.added if triple[0] in branch}

    def take_loss_of(self, node: str) -> None:
        """Take the removal of an old node and of its edges."""
        self.removed -= {
            t for t in self.removed if node == t[0] or (node == t[2] and t[1] != INSTANCE)
        }

    def noun_phrase(self, node: str, plural: bool = False) -> str:
        """The words of a new noun: its name, or its modifiers and its concept."""
        if name := self.after.name_of(node):
            self.take_branch(node)
            return name
        noun = lemma_of(self.take_new(node)).replace("-", " ")
        modifier = self.take_role(node, ":mod")
        head = ("people" if noun == "person" else inflect(noun, "NNS")) if plural else noun
        return joined(self.noun_phrase(modifier) if modifier else None, head)

    def finish(self) -> None:
        if unworded := self.added | self.removed:
            raise cannot_word("; ".join(" ".join(triple) for triple in sorted(unworded)))


def cannot_word(detail: str) -> Declined:
    return Declined("the edit cannot be worded in this sentence", detail)


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise cannot_word(otherwise)
