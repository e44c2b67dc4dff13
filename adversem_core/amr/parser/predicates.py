"""Build the graphs of clauses: frames and roles, copulas, polarity, modals and subordination."""

from adversem_core.amr.graphs import POLARITY, Amr, decode_graph, is_frame
from adversem_core.amr.parser import lexicon
from adversem_core.amr.parser.phrases import (
    PhraseBuilder,
    find_object,
    get_adjective_concept,
    is_date,
)
from adversem_core.amr.syntax.clauses import (
    SUBJECTS,
    find_determiner_no,
    find_finite_verb,
    find_modal,
    find_negator,
    find_relative_pronoun,
)
from adversem_core.amr.syntax.words import ParsedSentence, Word


class GraphBuilder(PhraseBuilder):
    """Builds the AMR graph of one parsed sentence."""

    def __init__(self, sentence: ParsedSentence) -> None:
        super().__init__()
        self._sentence = sentence
        #: The node of each verb that was read, below any modal.
        self.predicates: dict[Word, str] = {}

    def build(self) -> Amr:
        """Return the graph, without any nodes that are not connected to its top."""
        roots = [root for root in self._sentence.roots if root.children or not root.is_punctuation]
        if not roots:
            return decode_graph("(a / amr-empty)")
        tops = [self._add_sentence(root) for root in roots]
        top = tops[0] if len(tops) == 1 else self.add_node("multi-sentence", roots[0])
        for position, part in enumerate(tops, start=1):
            self.link(top, f":snt{position}", part)
        graph = Amr(self.triples, top)
        if len(joined := graph.find_reachable(top)) == len(self.alignments):
            return graph
        self.alignments = {node: word for node, word in self.alignments.items() if node in joined}
        return Amr((triple for triple in self.triples if triple[0] in joined), top)

    def _add_sentence(self, root: Word) -> str:
        top = self.add_phrase(root)
        opening = root.find_child("cc")
        if opening is not None and opening.index < root.index:
            is_contrast = opening.lower in {"but", "yet"}
            link = self.add_node("contrast-01" if is_contrast else "and", opening)
            self.link(link, ":ARG2" if is_contrast else ":op2", top)
            return link
        return top

    def add_clause(self, verb: Word, subject: str | None = None) -> str:
        conjuncts = verb.get_conjuncts()
        is_passive, nodes = _is_passive(verb), []
        for conjunct in conjuncts:
            if own := conjunct.find_child(*SUBJECTS):
                subject, is_passive = self.add_phrase(own), _is_passive(conjunct)
            if not conjunct.is_verb:
                nodes.append(self._add_conjunct(conjunct))
                continue
            shares_voice = is_passive and conjunct.tag == "VBN" and not conjunct.find_child("aux")
            nodes.append(
                self._add_predicate(conjunct, subject, shares_voice or _is_passive(conjunct))
            )
        return nodes[0] if len(nodes) == 1 else self.add_coordination(conjuncts, nodes)

    def add_relative(self, noun: str, verb: Word) -> None:
        opening = [word for word in verb.get_subtree() if word.index < verb.index][:3]
        if pronoun := find_relative_pronoun(opening):
            self.antecedents[pronoun] = noun
        node = self.add_clause(verb, noun) if verb.is_verb else self.add_phrase(verb)
        if noun in Amr(self.triples, node).find_reachable(node):
            return
        predicate = self.predicates.get(verb, node)
        if verb.dep == "acl":
            self.link(noun, ":topic", node)
        elif opening and opening[0].lower in {"where", "when"}:
            self.link(predicate, ":location" if opening[0].lower == "where" else ":time", noun)
        else:
            self.link(predicate, ":mod" if self.has_role(predicate, ":ARG1") else ":ARG1", noun)

    def _add_predicate(self, verb: Word, subject: str | None, is_passive: bool) -> str:
        if verb.lemma == "be":
            node, used = self._add_copula(verb, subject)
        else:
            node, used = self._add_frame(verb, subject, is_passive), None
        self.predicates[verb] = node
        negator = find_negator(verb)
        for child in verb.children:
            if child is used or child is negator or child.lower in lexicon.MODAL_ADVERBS:
                continue
            if child.dep == "advcl":
                self._add_subordinate(node, child, subject)
            elif child.dep == "intj":
                self.link(node, ":mod", self.add_phrase(child))
            else:
                self.add_modifier(node, child)
        return self._add_operators(node, verb, negator)

    def _add_operators(self, node: str, verb: Word, negator: Word | None) -> str:
        """Add polarity and any modal to a predicate, and return the topmost node."""
        top, negated = node, node
        if (modal := find_modal(verb)) and (concept := lexicon.MODALS.get(modal.lemma)):
            top = self.add_node(concept, modal)
            self.link(top, ":ARG2" if concept == "obligate-01" else ":ARG1", node)
            negated = top if modal.lemma in lexicon.MODALS_UNDER_NEGATION else node
        if negator or find_determiner_no(verb):
            self.negate(negated)
        if negator and negator.lower == "never":
            self.link(node, ":time", self.add_node("ever", negator))
        for adverb in verb.find_children("advmod"):
            if concept := lexicon.MODAL_ADVERBS.get(adverb.lower):
                inner, top = top, self.add_node(concept, adverb)
                self.link(top, ":ARG1", inner)
        is_question = any(child.text == "?" for child in verb.children)
        if is_question and not any(word.tag.startswith("W") for word in verb.get_subtree()):
            self.link(top, POLARITY, self.add_node("amr-unknown", verb))
        return top

    def _add_copula(self, verb: Word, subject: str | None) -> tuple[str, Word | None]:
        """Add what "be" predicates of its subject; return its node and the dependent used for it."""
        if complement := verb.find_child("attr", "acomp"):
            node = self.add_phrase(complement)
            is_framed = not complement.is_noun and is_frame(get_adjective_concept(complement))
            self.link(node, ":ARG1" if is_framed or complement.is_verb else ":domain", subject)
            for holder in (verb, complement):
                if content := holder.find_child("xcomp", "ccomp"):
                    self.link(node, ":topic", self._add_complement(content, subject))
            return node, complement
        place = next((w for w in verb.find_children("prep") if w.index > verb.index), None)
        if place and (target := find_object(place)) and place.lower in {"in", "at", "on", "from"}:
            concept = "be-temporally-at-91" if is_date(target) else "be-located-at-91"
            node = self.add_node("be-from-91" if place.lower == "from" else concept, verb)
            self.link(node, ":ARG1", subject)
            self.link(node, ":ARG2", self.add_phrase(target))
            return node, place
        content = verb.find_child("ccomp", "xcomp")
        node = self.add_node("be-01" if content else "be-located-at-91", verb)
        self.link(node, ":ARG1", subject)
        self.link(node, ":ARG2", self._add_complement(content, None) if content else None)
        return node, None

    def _add_frame(self, verb: Word, subject: str | None, is_passive: bool) -> str:
        content = verb.find_child("ccomp", "xcomp")
        direct = verb.find_child("dobj", "attr")
        if verb.lemma == "have" and content and content.index == verb.index + 2 and not direct:
            node = self.add_node("obligate-01", verb)
            self.link(node, ":ARG2", self._add_complement(content, subject))
            return node
        node = self.add_node(_get_frame(verb), verb)
        is_affected = verb.lemma in lexicon.UNACCUSATIVE and not verb.find_child("dobj")
        self.link(node, ":ARG1" if is_passive or is_affected else ":ARG0", subject)
        controller = subject
        if direct is not None:
            controller = self.add_phrase(direct)
            is_hearer = verb.lemma in lexicon.TELLING and (content or direct.tag == "PRP")
            self.link(node, ":ARG2" if is_hearer else self._find_free_role(node), controller)
        for other in verb.find_children("dative", "oprd", "acomp"):
            if other.tag not in {"IN", "TO"}:
                role = ":ARG2" if other.dep == "dative" else self._find_free_role(node)
                self.link(node, role, self.add_phrase(other))
        if content is not None:
            self.link(node, self._find_free_role(node), self._add_complement(content, controller))
        return node

    def _find_free_role(self, node: str) -> str:
        return next((role for role in (":ARG1", ":ARG2") if not self.has_role(node, role)), ":ARG3")

    def _add_complement(self, word: Word, subject: str | None) -> str:
        if not word.is_verb:
            return self.add_phrase(word)
        return self.add_clause(word, None if word.dep == "ccomp" else subject)

    def _add_subordinate(self, node: str, verb: Word, subject: str | None) -> None:
        inner = self.add_clause(verb, subject) if verb.is_verb else self.add_phrase(verb)
        mark = verb.find_child("mark") or verb.get_subtree()[0]
        if mark.lower in {"because", "for", "since"}:
            self.add_cause(inner, node, mark)
        elif mark.lower in {"after", "before", "until", "once"}:
            relation = self.add_node(mark.lower, mark)
            self.link(node, ":time", relation)
            self.link(relation, ":op1", inner)
        else:
            default = ":time" if find_finite_verb(verb) else ":manner"
            self.link(node, lexicon.CLAUSE_ROLES.get(mark.lower, default), inner)


def _is_passive(verb: Word) -> bool:
    is_reduced = verb.tag == "VBN" and verb.dep in {"acl", "amod", "advcl", "acomp", "relcl"}
    return bool(verb.find_child("auxpass")) or (is_reduced and not verb.find_child("aux"))


def _get_frame(verb: Word) -> str:
    if particle := verb.find_child("prt"):
        if phrasal := lexicon.VERB_FRAMES.get(f"{verb.lemma}-{particle.lower}"):
            return phrasal
    return lexicon.VERB_FRAMES.get(verb.lemma, f"{verb.lemma}-01")
