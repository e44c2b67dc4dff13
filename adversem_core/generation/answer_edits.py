"""The step that applies the attacks on whole answers, and gives their rows a label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from adversem_core.amr.declined import Declined
from adversem_core.amr.parser import EmbeddedParser
from adversem_core.attacks.answers.context import Context, EmbedWords
from adversem_core.attacks.answers.suggestions import check_suggestion
from adversem_core.attacks.answers.target import AnswerEdit, AnswerTarget
from adversem_core.attacks.base import Attack, Group
from adversem_core.generation.outcomes import Request, build_error_row, make_variant_id
from adversem_core.generation.responses import NO_STATEMENT
from adversem_core.generation.rewriting import draw_wordings
from adversem_core.labels import Basis, Effect, Label, Relation
from adversem_core.records import Status, Variant

WRITTEN = "written by the model"
NO_PLACE = "nothing fits the answer and is sure to have this label"


class AnswerEditor:
    """Applies the attacks on whole answers to one request, reading each text and context once."""

    def __init__(
        self, request: Request, parser: EmbeddedParser, seed: int, embed: EmbedWords | None
    ) -> None:
        self._request, self._parser, self._seed = request, parser, seed + request.draw
        self._get_context = cache(partial(Context, embed=embed))
        self._targets: dict[object, AnswerTarget] = {}
        self._rewritten: dict[str, str] = {}

    def apply(self, rows: Sequence[Variant]) -> list[Variant]:
        """Return the rows after their chains' attacks on the answer. An attack by itself may give several."""
        made = [each for row in rows for each in self._apply_chain(row)]
        parses = self._parser.parse(list(self._rewritten.values()))
        graphs = dict(zip(self._rewritten, (parse.graph.text for parse in parses), strict=True))
        return [
            replace(row, graph_after=graphs.get(row.text or "", row.graph_after)) for row in made
        ]

    def list_edits(self, row: Variant, attack: Attack) -> Iterator[Variant]:
        """Yield *row* after each edit that *attack* offers. It may raise `Declined`."""
        return (self._build_row(row, attack, *each) for each in self._find_edits(attack, row))

    def _apply_chain(self, row: Variant) -> list[Variant]:
        chain, rows = self._request.chains[row.attack], [row]
        try:
            for attack in chain:
                if attack.edits_answer and row.status is Status.KEPT:
                    most = attack.rows if len(chain) == 1 else 1
                    if not (rows := list(islice(self.list_edits(row, attack), most))):
                        raise Declined(NO_PLACE)
                    row = rows[0]
        except Exception as error:  # an error fails only this claim
            return [build_error_row(self._request, row.attack, error)]
        return [
            replace(each, variant_id=make_variant_id(row.claim_id, row.attack, n))
            for n, each in enumerate(rows)
        ]

    def _get_target(self, row: Variant) -> AnswerTarget:
        """Return the answer as *row* has it, or decline if no attack could give it a label."""
        request, text = self._request, row.text or ""
        passages = row.evidence or request.evidence
        if (key := (text, passages, row.label)) not in self._targets:
            self._targets[key] = AnswerTarget(
                text,
                self._get_context(passages),
                self._parser,
                self._seed,
                label=row.label,
                question=request.question,
                material=request.material,
                changed=None if row.start is None or row.end is None else (row.start, row.end),
            )
        if not any(each.is_statement for each in self._targets[key].sentences):
            raise Declined(NO_STATEMENT)
        if not any(map(str.strip, passages)):
            raise Declined("the claim has no evidence")
        # Words cannot show what a context in another language lacks.
        if not (self._targets[key].is_english and self._get_context(passages).is_english):
            raise Declined("the text does not seem to be English")
        return self._targets[key]

    def _find_edits(self, attack: Attack, row: Variant) -> Iterator[tuple[str, AnswerEdit]]:
        """Yield an edit of each wording in turn, each in a new place. A last resort gives only a first."""
        target, places = self._get_target(row), set[int]()
        wordings = draw_wordings(attack, target.text, self._seed, self._request.is_test)
        offers = {wording: attack.edit_answer(target, wording) for wording in wordings}
        if (suggestion := self._request.suggestions.get(attack.name)) and row.start is None:
            offers = {WRITTEN: check_suggestion(target, suggestion), **offers}
        seen = {(target.text, target.context.passages)}
        while offers:
            for wording, edits in list(offers.items()):
                fresh = (
                    each
                    for each in edits
                    if each.place not in places
                    and (each.text, each.evidence or target.context.passages) not in seen
                )
                if (places and wording in attack.last_resort) or not (edit := next(fresh, None)):
                    del offers[wording]
                    continue
                places.add(edit.place)
                seen.add((edit.text, edit.evidence or target.context.passages))
                yield wording, edit

    def _build_row(self, row: Variant, attack: Attack, wording: str, edit: AnswerEdit) -> Variant:
        """Return *row* after an edit. Unless only the form changed, its label owes nothing to the old one."""
        start, end = edit.span or (row.start, row.end)
        if row.start is not None and row.end is not None and edit.span:
            # After an earlier edit, it covers both, unless that one has moved.
            if edit.text[: row.end] == (row.text or "")[: row.end] and edit.span[0] >= row.end:
                start = row.start
            elif (row.text or "")[row.start : row.end] not in edit.text[slice(*edit.span)]:
                start, end = None, None  # it is then found from the texts
        row = replace(
            row,
            text=edit.text,
            start=start,
            end=end,
            evidence=edit.evidence or row.evidence,
            wording=" + ".join(filter(None, (row.wording, wording))),
            grounding=edit.grounding or row.grounding,
        )
        if edit.rewritten:
            self._rewritten[edit.text] = edit.rewritten[1]
            row = replace(row, graph_before=edit.rewritten[0].graph.text)
        if attack.group is Group.FORM:
            return replace(row, effect=row.effect or Effect.KEEPS) if edit.evidence else row
        is_faithful = attack.group is Group.FAITHFUL
        return replace(
            row,
            label=Label.SUPPORTS if is_faithful else Label.NOT_SUPPORTED,
            basis=Basis.LOGICAL if is_faithful else Basis.GROUNDED,
            relation=Relation.UNKNOWN,
        )
