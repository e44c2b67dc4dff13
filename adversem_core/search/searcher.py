"""Searching many rows against one judge: their queries go out in rounds, and teach one policy."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from adversem_core.amr.discourse import load_splitter
from adversem_core.attacks.answers.material import NO_MATERIAL, MaterialIndex
from adversem_core.attacks.base import Attack, Group
from adversem_core.attacks.catalogue import load_catalogue, resolve_chains
from adversem_core.config.settings import GenerateSettings, Settings
from adversem_core.evaluation.eval_set import EvalItem
from adversem_core.evaluation.verdict_cache import CachedJudge
from adversem_core.generation.generator import load_generator
from adversem_core.generation.outcomes import Request
from adversem_core.hashing import content_key
from adversem_core.judges.by_sentence import QuestionPlan
from adversem_core.judges.verdicts import (
    DEFAULT_THRESHOLD,
    Question,
    Verdict,
    find_commonest_failure,
)
from adversem_core.labels import Basis
from adversem_core.records import Claim, Prediction, Split
from adversem_core.search.chains import Chain
from adversem_core.search.editor import ChainEditor
from adversem_core.search.policy import Policy
from adversem_core.search.row import Asking, Noise, Query, Reply, RowSearch
from adversem_core.subsets import is_nearly_all

#: Few rows are searched at once at first, while each reply still teaches much.
_FIRST_ROWS, _MOST_ROWS = 6, 64
#: Keeps scores of 0 and 1 within six units of log-odds.
_SMOOTHING = 0.002
_MIN_QUERIES_TO_CHECK = 20


def list_attacks(settings: Settings) -> list[Attack]:
    """Return the attacks that a search may use: those that are set, or else all."""
    chains = resolve_chains(settings.search.attacks or list(load_catalogue())).values()
    attacks = {attack.name: attack for chain in chains for attack in chain}
    return [attack for attack in attacks.values() if attack.group is not Group.CONTROL]


def choose_generator(settings: Settings) -> GenerateSettings:
    """Return how steps are made. A language model would cost calls for steps that are never asked."""
    if settings.generate.is_prompted:
        return settings.generate.model_copy(update={"backend": "embedded"})
    return settings.generate


@dataclass
class Searcher:
    """Searches against one judge. Given the same replies it asks the same, so a rerun resumes."""

    cached: CachedJudge
    settings: Settings
    #: All of the run's claims, which lend material to each other.
    claims: Sequence[Claim]
    threshold: float | None
    #: For the verdicts' keys, if the judge may vary.
    salt: str
    _failures: list[Verdict] = field(default_factory=list)
    _asked: int = 0

    def search(self, originals: Mapping[Claim, Prediction]) -> Iterator[tuple[Claim, RowSearch]]:
        """Yield the finished search of each claim, given the judge's prediction on it."""
        judge, seed = self.cached.judge, self.settings.seed
        policy, noise = Policy(seed), Noise(judge.may_vary)
        attacks = list_attacks(self.settings)
        generator = load_generator(choose_generator(self.settings), seed)
        index = MaterialIndex(self.claims) if any(a.edits_answer for a in attacks) else None
        find_lean = self._calibrate([each.score for each in originals.values()])

        def start(claim: Claim) -> RowSearch:
            basis = Basis.LOGICAL if claim.label else None
            origin = Chain(claim.claim, claim.evidence, claim.label, basis)
            request = Request(
                claim.claim_id,
                *origin.content,
                claim.label,
                claim.split is Split.TEST,
                {},
                question=claim.question,
                material=index.find(claim) if index else NO_MATERIAL,
            )
            own = policy.start(origin, find_lean(originals[claim].score))
            editor = ChainEditor(request, generator)
            return RowSearch(origin, editor, own, attacks, self.settings.search, noise)

        waiting = deque(sorted(originals, key=lambda c: content_key(seed, "search", c.claim_id)))
        active: list[tuple[Claim, RowSearch, Asking, Reply | None]] = []
        while waiting or active:
            started = len(originals) - len(waiting)
            # A round of batches may take a day.
            room = (
                len(originals) if judge.is_batched else min(_FIRST_ROWS + started // 4, _MOST_ROWS)
            )
            while waiting and len(active) < room:
                row = start(claim := waiting.popleft())
                active.append((claim, row, row.run(), None))
            asking = []
            for claim, row, running, reply in active:
                try:
                    query = running.send(reply) if reply else next(running)
                except StopIteration:
                    policy.finds.update([row.find.is_faithful] if row.find else [])
                    yield claim, row
                else:
                    asking.append((claim, row, running, query))
            verdicts = self._ask([(claim, query) for claim, *_, query in asking])
            active = [
                (claim, row, running, Reply(v.decide(self.threshold), v.score, find_lean(v.score)))
                for (claim, row, running, _), v in zip(asking, verdicts, strict=True)
            ]

    def _calibrate(self, scores: Sequence[float | None]) -> Callable[[float | None], float | None]:
        """Return the function from a score to its lean, on the scale of the originals' *scores*."""
        middle = _to_log_odds(DEFAULT_THRESHOLD if self.threshold is None else self.threshold)
        if not (distances := [abs(_to_log_odds(s) - middle) for s in scores if s is not None]):
            return lambda score: None  # any scores that it gives were found to mean something else
        unit = max(median(distances), 0.3)
        return lambda s: None if s is None else min(max((_to_log_odds(s) - middle) / unit, -2), 2)

    def _ask(self, queries: Sequence[tuple[Claim, Query]]) -> list[Verdict]:
        judge = self.cached.judge
        questions = [self._make_question(claim, query) for claim, query in queries]
        plan = QuestionPlan(judge, questions, load_splitter(self.settings.generate.spacy_model))
        verdicts = plan.combine(self.cached.ask(plan.questions, is_tracked=False))
        self._asked += len(verdicts)
        self._failures += [each for each in verdicts if not each.is_answered]
        if self._asked >= _MIN_QUERIES_TO_CHECK and is_nearly_all(len(self._failures), self._asked):
            raise judge.file.error(
                f"it gave no verdict on {len(self._failures):,} of {self._asked:,} queries, mostly "
                f"because {find_commonest_failure(self._failures).explanation}. Check the judge and "
                "its settings."
            )
        return verdicts

    def _make_question(self, claim: Claim, query: Query) -> Question | None:
        judge = self.cached.judge
        salt = f"{self.salt}/again{query.repeat}" if query.repeat else self.salt
        edited = replace(claim, claim=query.chain.text, evidence=query.chain.evidence)
        return EvalItem(edited).to_question(judge.columns, salt if judge.may_vary else "")


def _to_log_odds(score: float) -> float:
    return math.log((score + _SMOOTHING) / (1 - score + _SMOOTHING))
