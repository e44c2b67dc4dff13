"""A claim's rows from a prompted back end, and the calls that they still need."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from adversem_core.amr.backend import EmbeddedBackend
from adversem_core.amr.declined import Declined
from adversem_core.amr.parser import EmbeddedParser, Parse
from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.attacks.base import Attack
from adversem_core.config.settings import Settings
from adversem_core.generation.evidence_edits import EvidenceEditor, on_the_claim
from adversem_core.generation.generator import Generator
from adversem_core.generation.outcomes import Request, Rewrite, label_after, made_row, unmade_row
from adversem_core.generation.prompted.hybrid import HybridRewriter
from adversem_core.generation.prompted.questions import Questions, Source, model_for
from adversem_core.generation.prompted.rewriter import Rewriter, outcome_of
from adversem_core.generation.prompted.stepwise import DirectRewriter, LlmRewriter, PaperRewriter
from adversem_core.generation.responses import Tries
from adversem_core.hashing import content_key
from adversem_core.llm.calls import Call, Waiting
from adversem_core.llm.engine import Engine
from adversem_core.records import Variant

_REWRITERS: dict[str, type[Rewriter]] = {
    "llm": LlmRewriter,
    "hybrid": HybridRewriter,
    "direct": DirectRewriter,
}


@dataclass(frozen=True, slots=True)
class Unfinished:
    """A claim some of whose calls are waiting."""

    #: Each sentence's calls, by the name of the chain that waits.
    waiting: list[tuple[Request, dict[str, Call]]]
    #: The sentences that are tried next, if these give nothing.
    later: list[Request]


class PromptedGenerator:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._settings, self._engine = settings, engine
        is_papers = (settings.generate.backend, settings.generate.method) == ("llm", "paper")
        self._kind = PaperRewriter if is_papers else _REWRITERS[settings.generate.backend]
        self.models = {step: model_for(settings.llm, step) for step in self._kind.steps}
        self._prompts = {name: engine.prompts[name] for name in self._kind.prompts}
        engine.check(self.models.values())

    @property
    def input_keys(self) -> dict[str, str]:
        keys = {step: self._engine.server.model_key(model) for step, model in self.models.items()}
        return {
            "models": content_key(self._kind.__name__, keys),
            "prompts": content_key([prompt.key for prompt in self._prompts.values()]),
            "entailment_model": keys["validate"],
        }

    def describe(self) -> dict[str, Any]:
        """What a report should say of it."""
        return {
            "is_papers_method": self._kind is PaperRewriter,
            "server": self._engine.server.address,
            "models": self.models,
            "entailment_model": self.models["validate"],
            "prompt_versions": {name: prompt.version for name, prompt in self._prompts.items()},
        }

    async def generate(self, request: Request) -> list[Variant] | Unfinished:
        """A row for each of the request's chains, in order."""
        parser, seed = self._rewriter.analysis, self._settings.seed
        most = self._settings.generate.most_sentences
        by_rule = {n: each for n, each in request.chains.items() if all(a.is_by_rule for a in each)}
        others = {name: chain for name, chain in request.chains.items() if name not in by_rule}
        prompted = replace(request, chains=others)
        tries = Tries(on_the_claim(prompted), parser, seed, most)
        while requests := tries.requests():
            made = await asyncio.gather(*map(self._attack_sentence, requests))
            asked = zip(requests, made, strict=True)
            if waiting := [(each, calls) for each, calls in asked if isinstance(calls, dict)]:
                return Unfinished(waiting, tries.later_requests())
            tries.take(row for rows in made if isinstance(rows, list) for row in rows)
        rules = Generator(EmbeddedBackend(parser), parser, None, seed, most)
        (ruled,) = rules.generate([replace(request, chains=by_rule)]) if by_rule else [[]]
        worded = EvidenceEditor(parser, seed, most).rows(prompted, tries.rows())
        by_name = {row.attack: row for row in (*ruled, *worded)}
        return [by_name[name] for name in request.chains]

    async def _attack_sentence(self, request: Request) -> list[Variant] | dict[str, Call]:
        firsts = {chain[0].name: chain[0] for chain in request.chains.values()}
        made = await self._rewrite(_source_of(request), list(firsts.values()))
        begun = dict(zip(firsts, made, strict=True))
        rows = await asyncio.gather(
            *(
                outcome_of(self._row(request, name, begun[chain[0].name]))
                for name, chain in request.chains.items()
            )
        )
        outcomes = dict(zip(request.chains, rows, strict=True))
        if waiting := {
            name: row.call for name, row in outcomes.items() if isinstance(row, Waiting)
        }:
            return waiting
        return [
            unmade_row(request, name, row) if isinstance(row, Exception) else row
            for name, row in outcomes.items()
        ]

    async def parse(self, text: str) -> Parse | Exception:
        async def parsed() -> Parse:
            target, _ = await self._rewriter.parsed(
                self._rewriter.analysed(Source(text, (), None, False))
            )
            return replace(target.parse, doubt=None)  # that was about spaCy's analysis

        return await outcome_of(parsed())

    def calls_to_finish(self, request: Request, unfinished: Unfinished) -> Iterator[Call]:
        """The waiting calls, and likely ones after them if every attack takes every step on every
        sentence that it may try."""
        parsed = set()
        for each, calls in unfinished.waiting:
            parsed.add(each.claim)
            yield from self._calls_from(each, calls)
        for each in unfinished.later:
            source, chains = _source_of(each), each.chains.values()
            with suppress(Declined):
                likely = self._rewriter.likely_calls(source, [chain[0] for chain in chains])
                yield from (c for c in likely if c.step != "parse" or each.claim not in parsed)
                yield from self._calls_after_the_first(source, chains)
            parsed.add(each.claim)

    def _calls_from(self, request: Request, waiting: dict[str, Call]) -> Iterator[Call]:
        yield from set(waiting.values())
        source, steps = _source_of(request), list[str](self._kind.steps)
        for step in {call.step for call in waiting.values()}:
            chains = [request.chains[n] for n, call in waiting.items() if call.step == step]
            later = steps[steps.index(step) + 1 :]
            likely = self._rewriter.likely_calls(source, [chain[0] for chain in chains])
            yield from (call for call in likely if call.step in later)
            yield from self._calls_after_the_first(source, chains)

    def _calls_after_the_first(
        self, source: Source, chains: Iterable[Sequence[Attack]]
    ) -> Iterator[Call]:
        for attack in (attack for chain in chains for attack in chain[1:]):
            yield from self._rewriter.likely_calls(source, [attack])

    @cached_property
    def _rewriter(self) -> Rewriter:
        analysis = EmbeddedParser(find_spacy_model(self._settings.generate.spacy_model))
        return self._kind(Questions(self._engine), analysis, self._settings.seed)

    async def _rewrite(
        self, source: Source, attacks: list[Attack]
    ) -> Sequence[Rewrite | Exception]:
        made = await outcome_of(self._rewriter.rewrite(source, attacks))
        return [made] * len(attacks) if isinstance(made, Exception) else made

    async def _row(self, request: Request, name: str, first: Rewrite | Exception) -> Variant:
        rewrites, remaining, last = list[Rewrite](), list(request.chains[name][1:]), first
        while not isinstance(last, Exception):
            rewrites.append(last)
            if last.rejection or not remaining:
                return made_row(request, name, rewrites)
            label = label_after(request, rewrites)
            source = replace(_source_of(request), text=last.text, label=label)
            (last,) = await self._rewrite(source, [remaining.pop(0)])
        raise last


def _source_of(request: Request) -> Source:
    text = " ".join(request.claim.split())
    return Source(text, request.evidence, request.label, request.is_test, request.draw)
