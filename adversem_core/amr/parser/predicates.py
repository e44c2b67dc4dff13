"""Graphs for clauses: frames and their roles, copulas, polarity, modals and subordination."""

from adversem_core.amr.graphs import POLARITY, Amr, graph_of, is_frame
from adversem_core.amr.parser import lexicon
from adversem_core.amr.parser.phrases import (
    PhraseBuilder,
    adjective_concept,
    is_date,
    object_of,
)
from adversem_core.amr.syntax.clauses import (
    RELATIVE_PRONOUNS,
    SUBJECTS,
    finite_word,
    modal_of,
    negative_determiner,
    negator_of,
)
from adversem_core.amr.syntax.words import Sentence, Word


class GraphBuilder(PhraseBuilder):
    def __init__(self, sentence: Sentence) -> None:
        super().__init__()
        self._sentence = sentence
        #: The node of each verb that was read, below any modal.
        self.predicates: dict[Word, str] = {}

    def build(self) -> Amr:
        roots = [root for root in self._sentence.roots if root.children or not root.is_punctuation]
        if not roots:
            return graph_of("(a / amr-empty)")
        tops = [self._sentence_top(root) for root in roots]
        top = tops[0] if len(tops) == 1 else self.new("multi-sentence", roots[0])
        for position, part in enumerate(tops, start=1):
            self.link(top, f":snt{position}", part)
        graph = Amr(self.triples, top)
        if len(joined := graph.reachable(top)) == len(self.alignments):
            return graph
        self.alignments = {node: word for node, word in self.alignments.items() if node in joined}
        return Amr((triple for triple in self.triples if triple[0] in joined), top)

    def _sentence_top(self, root: Word) -> str:
        top = self.phrase(root)
        opening = root.dependent("cc")
        if opening is not None and opening.index < root.index:
            is_contrast = opening.lower in {"but", "yet"}
            link = self.new("contrast-01" if is_contrast else "and", opening)
            self.link(link, ":ARG2" if is_contrast else ":op2", top)
            return link
        return top

    def clause(self, verb: Word, subject: str | None = None) -> str:
        conjuncts = verb.conjuncts()
        is_passive, nodes = _is_passive(verb), []
        for conjunct in conjuncts:
            if own := conjunct.dependent(*SUBJECTS):
                subject, is_passive = self.phrase(own), _is_passive(conjunct)
            if not conjunct.is_verb:
                nodes.append(self._single(conjunct))
                continue
            shares_voice = is_passive and conjunct.tag == "VBN" and not conjunct.dependent("aux")
            nodes.append(self._predicate(conjunct, subject, shares_voice or _is_passive(conjunct)))
        return nodes[0] if len(nodes) == 1 else self.coordination(conjuncts, nodes)

    def relative(self, noun: str, verb: Word) -> None:
        opening = [word for word in verb.subtree() if word.index < verb.index][:3]
        pronoun = next(
            (w for w in opening if w.lower in RELATIVE_PRONOUNS and w.dep != "mark"), None
        )
        if pronoun is not None:
            self.antecedents[pronoun] = noun
        node = self.clause(verb, noun) if verb.is_verb else self.phrase(verb)
        if noun in Amr(self.triples, node).reachable(node):
            return
        predicate = self.predicates.get(verb, node)
        if verb.dep == "acl":
            self.link(noun, ":topic", node)
        elif opening and opening[0].lower in {"where", "when"}:
            self.link(predicate, ":location" if opening[0].lower == "where" else ":time", noun)
        else:
            self.link(predicate, ":mod" if self.has(predicate, ":ARG1") else ":ARG1", noun)

    def _predicate(self, verb: Word, subject: str | None, is_passive: bool) -> str:
        if verb.lemma == "be":
            node, used = self._copula(verb, subject)
        else:
            node, used = self._frame(verb, subject, is_passive), None
        self.predicates[verb] = node
        negator = negator_of(verb)
        for child in verb.children:
            if child is used or child is negator or child.lower in lexicon.MODAL_ADVERBS:
                continue
            if child.dep == "advcl":
                self._subordinate(node, child, subject)
            elif child.dep == "intj":
                self.link(node, ":mod", self.phrase(child))
            else:
                self.modify(node, child)
        return self._operators(node, verb, negator)

    def _operators(self, node: str, verb: Word, negator: Word | None) -> str:
        """Add polarity and any modal to a predicate, and return the topmost node."""
        top, negated = node, node
        if (modal := modal_of(verb)) and (concept := lexicon.MODALS.get(modal.lemma)):
            top = self.new(concept, modal)
            self.link(top, ":ARG2" if concept == "obligate-01" else ":ARG1", node)
            negated = top if modal.lemma in lexicon.MODALS_UNDER_NEGATION else node
        if negator or negative_determiner(verb):
            self.negate(negated)
        if negator and negator.lower == "never":
            self.link(node, ":time", self.new("ever", negator))
        for adverb in verb.dependents("advmod"):
            if concept := lexicon.MODAL_ADVERBS.get(adverb.lower):
                inner, top = top, self.new(concept, adverb)
                self.link(top, ":ARG1", inner)
        is_question = any(child.text == "?" for child in verb.children)
        if is_question and not any(word.tag.startswith("W") for word in verb.subtree()):
            self.link(top, POLARITY, self.new("amr-unknown", verb))
        return top

    def _copula(self, verb: Word, subject: str | None) -> tuple[str, Word | None]:
        """The node of what "be" says of its subject, and the dependent that says it."""
        if complement := verb.dependent("attr", "acomp"):
            node = self.phrase(complement)
            is_framed = not complement.is_noun and is_frame(adjective_concept(complement))
            self.link(node, ":ARG1" if is_framed or complement.is_verb else ":domain", subject)
            for holder in (verb, complement):
                if content := holder.dependent("xcomp", "ccomp"):
                    self.link(node, ":topic", self._content(content, subject))
            return node, complement
        place = next((w for w in verb.dependents("prep") if w.index > verb.index), None)
        if place and (target := object_of(place)) and place.lower in {"in", "at", "on", "from"}:
            concept = "be-temporally-at-91" if is_date(target) else "be-located-at-91"
            node = self.new("be-from-91" if place.lower == "from" else concept, verb)
            self.link(node, ":ARG1", subject)
            self.link(node, ":ARG2", self.phrase(target))
            return node, place
        content = verb.dependent("ccomp", "xcomp")
        node = self.new("be-01" if content else "be-located-at-91", verb)
        self.link(node, ":ARG1", subject)
        self.link(node, ":ARG2", self._content(content, None) if content else None)
        return node, None

    def _frame(self, verb: Word, subject: str | None, is_passive: bool) -> str:
        content = verb.dependent("ccomp", "xcomp")
        direct = verb.dependent("dobj", "attr")
        if verb.lemma == "have" and content and content.index == verb.index + 2 and not direct:
            node = self.new("obligate-01", verb)
            self.link(node, ":ARG2", self._content(content, subject))
            return node
        node = self.new(_frame_of(verb), verb)
        is_affected = verb.lemma in lexicon.UNACCUSATIVE and not verb.dependent("dobj")
        self.link(node, ":ARG1" if is_passive or is_affected else ":ARG0", subject)
        controller = subject
        if direct is not None:
            controller = self.phrase(direct)
            is_hearer = verb.lemma in lexicon.TELLING and (content or direct.tag == "PRP")
            self.link(node, ":ARG2" if is_hearer else self._free_role(node), controller)
        for other in verb.dependents("dative", "oprd", "acomp"):
            if other.tag not in {"IN", "TO"}:
                self.link(
                    node,
                    ":ARG2" if other.dep == "dative" else self._free_role(node),
                    self.phrase(other),
                )
        if content is not None:
            self.link(node, self._free_role(node), self._content(content, controller))
        return node

    def _free_role(self, node: str) -> str:
        return next((role for role in (":ARG1", ":ARG2") if not self.has(node, role)), ":ARG3")

    def _content(self, word: Word, subject: str | None) -> str:
        if not word.is_verb:
            return self.phrase(word)
        return self.clause(word, None if word.dep == "ccomp" else subject)

    def _subordinate(self, node: str, verb: Word, subject: str | None) -> None:
        inner = self.clause(verb, subject) if verb.is_verb else self.phrase(verb)
        mark = verb.dependent("mark") or verb.subtree()[0]
        if mark.lower in {"because", "for", "since"}:
            self.cause(inner, node, mark)
        elif mark.lower in {"after", "before", "until", "once"}:
            relation = self.new(mark.lower, mark)
            self.link(node, ":time", relation)
            self.link(relation, ":op1", inner)
        else:
            default = ":time" if finite_word(verb) else ":manner"
            self.link(node, lexicon.CLAUSE_ROLES.get(mark.lower, default), inner)


def _is_passive(verb: Word) -> bool:
    is_reduced = verb.tag == "VBN" and verb.dep in {"acl", "amod", "advcl", "acomp", "relcl"}
    return bool(verb.dependent("auxpass")) or (is_reduced and not verb.dependent("aux"))


def _frame_of(verb: Word) -> str:
    if particle := verb.dependent("prt"):
        if phrasal := lexicon.VERB_FRAMES.get(f"{verb.lemma}-{particle.lower}"):
            return phrasal
    return lexicon.VERB_FRAMES.get(verb.lemma, f"{verb.lemma}-01")
