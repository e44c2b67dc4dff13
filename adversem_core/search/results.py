"""A finished search of one row, as rows of the run's tables."""

from adversem_core.config.settings import Goal
from adversem_core.labels import Label
from adversem_core.records import Claim, Search, SearchStep
from adversem_core.search.chains import Chain
from adversem_core.search.row import Reply, RowSearch

_UNASKED = Reply(None, None, None)


def to_rows(
    judge: str, goal: Goal, claim: Claim, row: RowSearch, has_third_label: bool
) -> tuple[Search, list[SearchStep]]:
    """Return the row of `searches/`, and a row for each step of its find."""

    def get_label(chain: Chain) -> Label | None:
        is_merged = chain.label is Label.NOT_ENOUGH_INFO and not has_third_label
        return Label.NOT_SUPPORTED if is_merged else chain.label

    if not (find := row.find):
        return Search(
            judge, claim.claim_id, goal, row.queries, False, unanswered=row.unanswered
        ), []
    steps = [
        SearchStep(
            judge,
            claim.claim_id,
            goal,
            index,
            step.name,
            step.wording,
            step.text,
            None if step.parent and step.evidence == step.parent.evidence else step.evidence,
            get_label(step),
            step.basis,
            step.relation,
            step.grounding,
            (reply := row.replies.get(step.content, _UNASKED)).prediction,
            reply.score,
        )
        for index, step in enumerate(find.steps)
    ]
    start, end = find.span or (None, None)
    return Search(
        judge,
        claim.claim_id,
        goal,
        row.queries,
        fooled=True,
        steps=tuple(step.name for step in find.steps),
        text=find.text,
        evidence=find.evidence,
        label=get_label(find),
        basis=find.basis,
        wordings=tuple(step.wording for step in find.steps),
        start=start,
        end=end,
        prediction=steps[-1].prediction,
        score=steps[-1].score,
        found_at=row.found_at,
        unanswered=row.unanswered,
    ), steps
