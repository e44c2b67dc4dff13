"""The models and code behind a generator: their keys, and loading them once for each process."""

import gc
from functools import lru_cache
from importlib import metadata

from adversem_core.amr.amrlib_backend import AmrlibBackend, find_amrlib_model
from adversem_core.amr.backend import Backend, EmbeddedBackend
from adversem_core.amr.parser import EmbeddedParser
from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.config.settings import GenerateSettings
from adversem_core.generation.generator import Generator
from adversem_core.hashing import content_key, file_key, source_key
from adversem_core.models.classes import class_labels
from adversem_core.models.hub import find_model

_PACKAGES = ("amr", "attacks", "generation", "labels", "models", "text")
_LIBRARIES = ("spacy", "lemminflect", "num2words", "pystemmer")


def input_keys(settings: GenerateSettings) -> dict[str, str]:
    """All that decides a variant beside its claim, attack and seed. Finds each model, or raises."""
    code = [source_key(f"adversem_core.{package}") for package in _PACKAGES]
    keys = {
        "code": content_key(code, list(map(metadata.version, _LIBRARIES)), settings.most_sentences),
        "spacy_model": file_key(find_spacy_model(settings.spacy_model)),
    }
    if settings.backend == "amrlib":
        # The one that may be refused comes before the one that is downloaded.
        keys["amrlib_generator"] = file_key(find_amrlib_model(settings.amrlib_generator))
        keys["amrlib_parser"] = file_key(find_amrlib_model(settings.amrlib_parser))
    if settings.entailment_model and not settings.is_prompted:
        files = find_model(settings.entailment_model)
        class_labels(files)
        keys["entailment_model"] = files.key
    return keys


def load_backend(settings: GenerateSettings) -> tuple[Backend, EmbeddedParser]:
    parser = EmbeddedParser(find_spacy_model(settings.spacy_model))
    if settings.backend == "embedded":
        return EmbeddedBackend(parser), parser
    folders = map(find_amrlib_model, (settings.amrlib_parser, settings.amrlib_generator))
    return AmrlibBackend(parser, *folders), parser


@lru_cache(maxsize=1)
def load_generator(settings: GenerateSettings, seed: int) -> Generator:
    checker = None
    if settings.entailment_model:
        from adversem_core.models.classifier import Classifier

        checker = Classifier(find_model(settings.entailment_model))
    return Generator(*load_backend(settings), checker, seed, settings.most_sentences)


def release_models() -> None:
    load_generator.cache_clear()
    gc.collect()
