"""The search on one row: try chains until one fools the judge, confirm that, and shrink it."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

from adversem_core.attacks.base import Attack, Group
from adversem_core.config.settings import SearchSettings
from adversem_core.labels import Label
from adversem_core.search.chains import MAX_STEPS, Chain, list_next_labels
from adversem_core.search.editor import ChainEditor
from adversem_core.search.policy import RowPolicy

#: The most chains that are built on for one query, and the attacks whose steps are made and compared.
_PARENTS, _ATTACKS_COMPARED = 8, 4
#: What a further step must add to a query's worth, since shrinking will then cost queries.
_GAIN_OF_A_STEP = 0.4


@dataclass(frozen=True, slots=True)
class Query:
    """A chain to put to the judge. *repeat* counts the times that it has been asked before."""

    chain: Chain
    repeat: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    """The judge's answer to a query. It has no prediction if the judge gave none."""

    prediction: Label | None
    score: float | None
    #: How far the score is above the threshold, in units of the judge's usual distance from it.
    lean: float | None


@dataclass
class Noise:
    """Decides how often a judge is asked again, from how often its errors have not recurred."""

    may_vary: bool
    held: int = 0
    lapsed: int = 0

    @property
    def repeats(self) -> int:
        """Over 20 queries, one repeat would count a sixth of rows fooled by a judge that slips in 10%."""
        if not self.may_vary:
            return 0
        return 3 if 10 * self.lapsed > self.held else 2 if self.held < 8 else 1


Asking = Generator[Query, Reply, None]


class RowSearch:
    """Searches one row. `run` yields each query and is sent its reply, so that rows share batches."""

    def __init__(
        self,
        origin: Chain,
        editor: ChainEditor,
        policy: RowPolicy,
        attacks: Sequence[Attack],
        settings: SearchSettings,
        noise: Noise,
    ) -> None:
        self.origin, self.editor, self._policy = origin, editor, policy
        self._attacks, self._settings, self._noise = attacks, settings, noise
        self.replies: dict[object, Reply] = {}
        self._parents: list[Chain] = []
        self._passed_over: set[Chain] = set()
        self._open: dict[Chain, list[tuple[Attack, set[bool]]]] = {}
        self._most_steps = MAX_STEPS
        self.queries = self.unanswered = 0
        self.find: Chain | None = None
        #: The number of the query at which the judge was first fooled.
        self.found_at: int | None = None

    def run(self) -> Asking:
        """Search, and set `find` if the judge is fooled."""
        while self._left > self._repeats and (chain := self._choose()):
            number = self.queries + 1
            if (yield from self._try(chain)):
                self.find, self.found_at = chain, number
                for shorter in self._list_shorter(chain):
                    if self._left > self._repeats and (yield from self._try(shorter)):
                        self.find = shorter
                        break
                return

    @property
    def _left(self) -> int:
        return self._settings.budget - self.queries

    @property
    def _repeats(self) -> int:
        return min(self._noise.repeats, self._settings.budget - 1)

    def _try(self, chain: Chain) -> Generator[Query, Reply, bool]:
        """Ask *chain*, again if the judge is wrong and may vary, and tell whether it always was."""
        repeats = self._repeats
        for repeat in range(1 + repeats):
            self.queries += 1
            reply = self.replies[chain.content] = yield Query(chain, repeat)
            if reply.prediction is None:
                self.unanswered += 1
                return False
            if (reply.prediction is Label.SUPPORTS) == chain.is_faithful:
                self._noise.lapsed += repeat > 0
                self._policy.learn(chain, reply.lean, is_fooled=False)
                self._parents.append(chain)
                return False
        self._noise.held += repeats > 0
        self._policy.learn(chain, reply.lean, is_fooled=True)
        return True

    def _choose(self) -> Chain | None:
        """Return the best chain that passes its checks, and that could be shrunk within the budget."""
        parents = sorted(self._parents, key=self._policy.rate_as_parent, reverse=True)
        first = list(dict.fromkeys([self.origin, *self._fresh_starts, *parents[:_PARENTS]]))
        while chain := self._find_best(first) or self._find_best(parents[_PARENTS:]):
            while (longer := self._find_best([chain])) and self._is_worth_a_step(chain, longer):
                chain = longer
            if self._can_ask(chain):
                return chain
            self._passed_over.add(chain)
        return None

    @cached_property
    def _fresh_starts(self) -> list[Chain]:
        """Faithful texts to build on, unasked: an error cannot pass in one that the judge flags anyway."""
        writers = (attack for attack in self._attacks if attack.group is Group.FAITHFUL)
        return [
            chain for attack in writers for chain in self.editor.extend(self.origin, attack)[:1]
        ]

    def _is_worth_a_step(self, chain: Chain, longer: Chain) -> bool:
        return self._policy.rate(longer) > self._policy.rate(chain) + _GAIN_OF_A_STEP

    def _can_ask(self, chain: Chain) -> bool:
        spare = self._left - 1 - self._repeats
        if len(chain.steps) > 1 and spare < 2 ** len(chain.steps) + self._repeats:
            shorter = sum(1 for _ in self._list_shorter(chain))
            if shorter and spare < shorter + self._repeats:
                self._most_steps = len(chain.steps) - 1  # or each of its like would be made in vain
                return False
        return self.editor.check(chain)

    def _find_best(self, parents: Sequence[Chain]) -> Chain | None:
        """Return the best step after any of *parents*, making those of only the likeliest attacks."""
        rated = [
            (max(self._policy.rate_unmade(parent, attack, s) for s in sides), parent, attack)
            for parent in parents
            if len(parent.steps) < self._most_steps
            for attack, sides in self._list_open(parent)
        ]
        rated.sort(key=lambda each: -each[0])
        groups = filter(None, (self._list_new(parent, attack) for _, parent, attack in rated))
        options = [chain for group in islice(groups, _ATTACKS_COMPARED) for chain in group]
        return max(options, key=self._policy.rate, default=None)

    def _list_open(self, parent: Chain) -> list[tuple[Attack, set[bool]]]:
        """Return each attack that may follow, with whether its result may be faithful, or not."""
        if parent not in self._open:
            self._open[parent] = [
                (attack, sides)
                for attack in self._attacks
                if (labels := list_next_labels(parent, attack))
                if (sides := set(filter(self._is_wanted, (x is Label.SUPPORTS for x in labels))))
            ]
        return self._open[parent]

    def _list_new(self, parent: Chain, attack: Attack) -> list[Chain]:
        return [
            chain
            for chain in self.editor.extend(parent, attack)
            if chain.content not in self.replies and chain not in self._passed_over
            if self._is_wanted(chain.is_faithful)
        ]

    def _is_wanted(self, is_faithful: bool) -> bool:
        return self._settings.goal != ("pass" if is_faithful else "flag")

    def _list_shorter(self, chain: Chain) -> Iterator[Chain]:
        """Yield the chains of some of *chain*'s steps that have its label and are unasked, fewest first."""
        for size in range(1, len(chain.steps)):
            for steps in combinations(chain.steps, size):
                shorter = self.editor.replay(self.origin, steps)
                if shorter and shorter.is_faithful == chain.is_faithful:
                    if shorter.content not in self.replies and self.editor.check(shorter):
                        yield shorter
