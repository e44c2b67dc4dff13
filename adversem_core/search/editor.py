"""Making every next step of a chain, by the generator's own attacks, and checking each step."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice

from adversem_core.amr.declined import Declined
from adversem_core.attacks.base import Attack
from adversem_core.generation.answer_edits import AnswerEditor
from adversem_core.generation.checks.entailment import find_vetoes
from adversem_core.generation.generator import Generator
from adversem_core.generation.outcomes import Request, build_error_row, build_row
from adversem_core.labels import Relation, compose_relations, pick_weakest
from adversem_core.records import Status, Variant
from adversem_core.search.chains import Chain, list_next_labels
from adversem_core.text.changes import count_shared_ends, find_change, follow_span
from adversem_core.text.sentences import split_sentences

#: How many places in an answer, or draws of a value, each wording is offered in.
_PLACES, _DRAWS = 3, 2


class ChainEditor:
    """Extends the chains of one row. It makes a step only when asked, and then only once."""

    def __init__(self, request: Request, generator: Generator) -> None:
        self._request, self._checker = request, generator.entailment_model
        # The model costs more than all else, so it reads only the steps that are chosen.
        self._generator = replace(generator, entailment_model=None)
        self._answers = AnswerEditor(
            request, generator.evidence_parser, generator.seed, generator.embed_words
        )
        self._made: dict[tuple[Chain, str], list[Chain]] = {}
        self._is_valid: dict[Chain, bool] = {}
        #: The steps that a check rejected, and those on which an attack raised an error.
        self.lost = Counter[Status]()

    def extend(self, chain: Chain, attack: Attack) -> list[Chain]:
        """Return *chain* after each edit of *attack* that passes the rules, and has a sound label."""
        if (key := (chain, attack.name)) not in self._made:
            labels, made = list_next_labels(chain, attack), dict[object, Chain]()
            earlier = {step.parent.content for step in chain.steps if step.parent} | {chain.content}
            make = self._edit_answer if attack.edits_answer else self._edit_claim
            for row in make(chain, attack) if labels else ():
                self.lost[row.status] += row.status in (Status.REJECTED, Status.FAILED)
                if row.status is Status.KEPT and row.is_sound and row.label in labels:
                    new = _add_step(chain, attack, row)
                    if new.content not in earlier and not new.rests_on_a_refutation:
                        made.setdefault(new.content, new)
            self._made[key] = list(made.values())
        return self._made[key]

    def _edit_claim(self, chain: Chain, attack: Attack) -> Iterator[Variant]:
        request = replace(
            self._request,
            claim=chain.text,
            evidence=chain.evidence,
            label=chain.label,
            chains={each: [replace(attack, wordings={each: 1})] for each in attack.wordings},
        )
        draws = _PLACES if len(split_sentences(chain.text)) > 1 else _DRAWS
        for rows in self._generator.generate([replace(request, draw=n) for n in range(draws)]):
            yield from rows

    def _edit_answer(self, chain: Chain, attack: Attack) -> Iterator[Variant]:
        start, end = chain.span or (None, None)
        row = build_row(
            self._request,
            attack.name,
            Status.KEPT,
            text=chain.text,
            evidence=chain.evidence,
            label=chain.label,
            basis=chain.basis,
            relation=Relation.EQUIVALENT,
            start=start,
            end=end,
        )
        for wording in attack.wordings:
            try:
                rows = self._answers.list_edits(row, replace(attack, wordings={wording: 1}))
                yield from islice(rows, _PLACES)
            except Declined:
                return
            except Exception as error:  # a fault in one attack leaves the others to try
                yield build_error_row(self._request, attack.name, error)

    def check(self, chain: Chain) -> bool:
        """Tell whether the entailment model accepts each rewording, and all of them taken together."""
        if chain.parent is None:
            return True
        if chain not in self._is_valid:
            is_valid = self.check(chain.parent)
            if is_valid and chain.is_rewording and self._checker:
                both = [step for step in chain.steps if step.is_rewording]
                pairs = [_pair_sentences(both[n:]) for n in range(len(both))]
                is_valid = not any(find_vetoes(self._checker, pairs))
                self.lost[Status.REJECTED] += not is_valid
            self._is_valid[chain] = is_valid
        return self._is_valid[chain]

    def replay(self, origin: Chain, steps: Sequence[Chain]) -> Chain | None:
        """Return the chain that makes only *steps*, each as nearly as it can in its old place, or None."""
        chain = origin
        for step in steps:
            assert step.attack
            alike = [c for c in self.extend(chain, step.attack) if c.wording == step.wording]
            if not alike:
                return None
            chain = min(alike, key=lambda each: len(each.changed_words ^ step.changed_words))
        return chain


def _add_step(chain: Chain, attack: Attack, row: Variant) -> Chain:
    assert row.basis
    text = row.text or chain.text
    basis = row.basis if attack.sets_label else pick_weakest(row.basis, chain.basis or row.basis)
    new = Chain(
        text,
        row.evidence or chain.evidence,
        row.label,
        basis,
        chain,
        attack,
        row.wording or "",
        row.relation or Relation.UNKNOWN,
        row.grounding,
    )
    if new.changes_label and text != chain.text:
        return replace(new, span=find_change(chain.text, text))
    if chain.span:
        return replace(new, span=follow_span(chain.span, chain.text, text))
    is_decided = any(step.changes_label for step in new.steps)
    return (
        new
        if is_decided or text == chain.text
        else replace(new, span=find_change(chain.text, text))
    )


def _pair_sentences(steps: Sequence[Chain]) -> tuple[str, Variant]:
    """Return the sentences that *steps* changed, and their new wording with its relation to them."""
    assert steps[0].parent
    old, new = split_sentences(steps[0].parent.text), split_sentences(steps[-1].text)
    head, tail = count_shared_ends(old, new)
    before, after = (" ".join(each[head : len(each) - tail]) for each in (old, new))
    return before, Variant(
        "",
        "",
        steps[-1].name,
        Status.KEPT,
        text=after,
        relation=reduce(compose_relations, (step.relation for step in steps)),
        grounding=next(filter(None, (step.grounding for step in steps)), None),
    )
