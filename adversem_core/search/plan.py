"""What a search command covers: its judges, their rows, and the key that decides its results."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from adversem_core.amr.discourse import load_splitter
from adversem_core.attacks.catalogue import compute_attack_key
from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import EvalItem, EvalSet, choose_test_split, list_find_items
from adversem_core.evaluation.load_judges import (
    create_judges,
    list_run_judge_files,
)
from adversem_core.evaluation.verdict_cache import choose_round_salt
from adversem_core.generation.generator import compute_input_keys
from adversem_core.hashing import content_key, source_key
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import OWN_JUDGES, JudgeFile, is_judge_file
from adversem_core.llm.engine import Engine
from adversem_core.search.searcher import choose_generator, list_attacks
from adversem_core.store.run import CLAIMS, SEARCH_STEPS, SEARCHES, RunFolder


class SearchPlan:
    """Creating one checks the run and the judges, and asks nothing."""

    def __init__(self, run: RunFolder, settings: Settings, engine: Engine) -> None:
        self._ingested, self._engine = run.require_finished("ingest"), engine
        run.verify_if_frozen()
        self.run, self.settings, self.claims = run, settings, list(run.read(CLAIMS))
        self._attacks = list_attacks(settings)
        self.splitter = load_splitter(settings.generate.spacy_model)
        self.salt = choose_round_salt(run, with_section(settings, "evaluate", afresh=False))
        self.judges = [*create_judges(_list_targets(run, settings), engine, self.claims).values()]
        for judge in self.judges:
            _require_searchable(judge, settings)
        self._split = settings.search.split or choose_test_split(self.claims, settings, self.judges)

    def select_rows(self, judge: Judge) -> EvalSet:
        """Return the rows of the split, as they came."""
        chosen = with_section(
            self.settings, "evaluate", split=self._split, per_attack=None, ask_twice=0
        )
        rows = [claim for claim in self.claims if claim.is_row]
        return EvalSet.from_claims(rows, [], chosen, tunes=judge.file.threshold == "dev")

    def compute_key(self, judge: Judge) -> str:
        """Return a key for everything that decides the search against *judge*."""
        return content_key(
            (self._ingested.key, self._split),
            [(item.claim.claim_id, item.claim.label) for item in self.select_rows(judge).items],
            (judge.file.title, judge.key, judge.file.threshold, judge.by_sentence),
            judge.may_vary and self.salt,
            (self.settings.seed, self.settings.search.budget, self.settings.search.goal),
            compute_input_keys(choose_generator(self.settings)),
            {attack.name: compute_attack_key(attack) for attack in self._attacks},
            source_key("adversem_core.search"),
        )

    def is_up_to_date(self, judge: Judge) -> bool:
        """Tell whether the run holds this very search, with no query to ask again."""
        key, records = self.compute_key(judge), self.run.manifest().searches
        is_done = any(each.key == key and not each.counts["unanswered"] for each in records)
        return is_done and self.run.is_intact(SEARCHES.file, SEARCH_STEPS.file)

    def list_finds(self) -> list[EvalItem]:
        """Return the finds of all the run's searches so far."""
        return list_find_items(self.run, self.claims)

    def load_tested_judges(
        self, warn: Callable[[str], None] | None = None
    ) -> Iterator[tuple[Judge, float | None]]:
        """Yield each judge of the run's evaluation that is still as it was, with its threshold there."""
        evaluated = self.run.manifest().stages.get("evaluate")
        for name, tested in evaluated.details["judges"].items() if evaluated else ():
            try:
                (file,) = _find_files(self.run, self.settings, (name,))
                (judge,) = create_judges([file], self._engine, self.claims).values()
                if evaluated and judge.key != evaluated.inputs[name]:
                    raise AdversemError("It has changed since it was evaluated.")
            except AdversemError as error:  # another judge's fault must not cost the search
                if warn:
                    warn(f"  search: the finds are not tried on {name}. {error}")
            else:
                yield judge, tested["threshold"]


def _list_targets(run: RunFolder, settings: Settings) -> list[JudgeFile]:
    """Return the judges that are named, or else all of the run's."""
    if (threshold := settings.search.threshold) is not None:
        settings = with_section(settings, "evaluate", threshold=threshold)
    named = settings.search.judges
    return _find_files(run, settings, named) if named else list_run_judge_files(run, settings)


def _find_files(run: RunFolder, settings: Settings, named: tuple[str, ...]) -> list[JudgeFile]:
    """Return the judge file for each spec, or for each name that a judge has in the run."""
    specs = dict.fromkeys(_find_spec(settings, name) for name in named)
    files = list_run_judge_files(run, with_section(settings, "evaluate", judges=tuple(specs)))
    return [file for file in files if file.name not in OWN_JUDGES or file.name in specs]


def _find_spec(settings: Settings, name: str) -> str:
    if name in OWN_JUDGES or name in settings.evaluate.judges or is_judge_file(name):
        return name
    for spec in settings.evaluate.judges:
        with suppress(AdversemError):  # a file that has gone names no judge
            if JudgeFile.from_spec(spec).title == name:
                return spec
    return name


def _require_searchable(judge: Judge, settings: Settings) -> None:
    if not judge.takes_any_question:
        raise judge.file.error(
            "a search asks new questions, which this judge cannot answer. Name the judge that made "
            "the file, with --judge: a model, a function or an endpoint."
        )
    if judge.may_vary and settings.search.budget < 2:
        raise judge.file.error(
            "it may vary, so it is asked again before a find counts. Give --budget 2 or more."
        )
