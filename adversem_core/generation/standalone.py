"""Entry points that make variants and parses with any back end, without a run folder."""

from collections.abc import Iterator, Sequence

from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.clues import NameClues
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.generator import load_backend, load_generator
from adversem_core.generation.outcomes import Request
from adversem_core.generation.prompted.generator import PendingClaim, PromptedGenerator
from adversem_core.llm.engine import open_engine
from adversem_core.records import Variant

_SENTENCES_AT_ONCE = 256


def generate_for_request(request: Request, settings: Settings) -> list[Variant]:
    """Return a variant for each of the request's chains, waiting for any batched model calls."""
    if not settings.generate.is_prompted:
        return load_generator(settings.generate, settings.seed).generate([request])[0]
    with open_engine(settings.llm) as engine:
        generator = PromptedGenerator(settings, engine)
        while True:
            ((_, made),) = engine.map_unordered(generator.generate, [request])
            if not isinstance(made, PendingClaim):
                return made
            engine.deliver()


def parse_texts(texts: Sequence[str], settings: Settings) -> Iterator[Parse | Exception]:
    """Yield each text's parse from the configured back end, or the error if a model's parse failed."""
    if settings.generate.backend == "direct":
        raise AdversemError("The direct back end makes no graphs. Choose another.")
    if settings.generate.is_prompted:
        with open_engine(settings.llm) as engine:
            generator = PromptedGenerator(settings, engine)
            while (
                parses := dict(engine.map_unordered(generator.parse, texts))
            ) and engine.deliver():
                pass
        yield from (parses[text] for text in texts)
        return
    backend, _ = load_backend(settings.generate)
    for start in range(0, len(texts), _SENTENCES_AT_ONCE):
        group = texts[start : start + _SENTENCES_AT_ONCE]
        yield from backend.parse(group, [NameClues()] * len(group))
