"""The AMR back ends, embedded and amrlib. Each turns text into graphs and graphs into text."""

import json
import logging
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from adversem_core.amr.declined import Declined
from adversem_core.amr.downloads import fetch_model_folder, get_cache_path, unpack_archive
from adversem_core.amr.graphs import Amr, MalformedGraph, read_graph
from adversem_core.amr.parser import EmbeddedParser, Parse
from adversem_core.amr.syntax.clues import NameClues
from adversem_core.amr.verbalizer import Hints, verbalize
from adversem_core.errors import AdversemError
from adversem_core.imports import require_extra
from adversem_core.text.files import expand_user


class Backend(Protocol):
    """A parser and a verbalizer. Attacks edit the graph between the two."""

    def parse(
        self, texts: Sequence[str], clues: Sequence[NameClues]
    ) -> Sequence[Parse | MalformedGraph]:
        """Return a parse of each text, or the error that its graph raised."""

    def verbalize(self, source: Parse, edited: Amr, hints: Hints) -> str:
        """Return the sentence for an edited copy of *source*'s graph, or raise `Declined`."""


class EmbeddedBackend:
    """Parses and verbalizes by rules over spaCy's dependency tree."""

    def __init__(self, parser: EmbeddedParser) -> None:
        self._parser = parser

    def parse(self, texts: Sequence[str], clues: Sequence[NameClues]) -> list[Parse]:
        return self._parser.parse(texts, clues)

    def verbalize(self, source: Parse, edited: Amr, hints: Hints) -> str:
        return verbalize(source, edited, hints)


_META = "amrlib_meta.json"
_RELEASES = "https://github.com/bjascob/amrlib-models/releases/download"
_PUBLISHED = {
    "parse_xfm_bart_base": "parse_xfm_bart_base-v0_1_0/model_parse_xfm_bart_base-v0_1_0",
    "parse_xfm_bart_large": "parse_xfm_bart_large-v0_1_0/model_parse_xfm_bart_large-v0_1_0",
    "generate_t5wtense": "model_generate_t5wtense-v0_1_0/model_generate_t5wtense-v0_1_0",
}
#: amrlib's repository lists no hashes. Unrelated projects that fetched these archives agree on these.
_SHA256 = {
    "parse_xfm_bart_base": "ecaa2d9b6b17d6a86af54a784e9ed1dd1c879a23f79918aa68b53b4a3766cc26",
    "parse_xfm_bart_large": "2fcfe2113527accb752b6c574994022b3375b66d59da5042356c0f853e879849",
}


def find_amrlib_model(name: str) -> Path:
    """Return the folder that the user names, or that of a published model in the user's cache.

    An archive holds pickles and names code to run, so it is downloaded only if its hash is known.
    """
    require_extra("amrlib", "The amrlib back end")
    if (expand_user(name) / _META).is_file():
        return expand_user(name)
    if name not in _PUBLISHED:
        raise AdversemError(
            f"{name} is not a folder with an {_META}. Name one that is, or a published model: "
            f"{', '.join(_PUBLISHED)}."
        )
    url, folder = f"{_RELEASES}/{_PUBLISHED[name]}.tar.gz", get_cache_path(f"amrlib/{name}")
    fault = "we know no checksum for it, and it can run code when it loads"
    if sha256 := _SHA256.get(name):
        fetch_model_folder(f"amrlib/{name}", f"*/{_META}", [partial(unpack_archive, url, sha256)])
        fault = f"the download failed, of an archive whose SHA-256 is {sha256}"
    if (folder / _META).is_file():
        return folder
    place = shlex.quote(str(folder))
    raise AdversemError(
        f"Cannot fetch the amrlib model {name}: {fault}. Set generate.amrlib_parser or "
        f"generate.amrlib_generator to a copy's folder or, if you trust its source, run: "
        f"mkdir -p {place} && curl -fL {url} | tar -xz --strip-components=1 -C {place}"
    )


class AmrlibBackend:
    """Parses and verbalizes with amrlib's trained models."""

    def __init__(self, analysis: EmbeddedParser, parser: Path, generator: Path) -> None:
        import amrlib
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        logging.getLogger("amrlib").setLevel(logging.CRITICAL)  # its failures become rows
        self._analysis = analysis
        self._parser = _load_amrlib_model(amrlib.load_stog_model, parser, "parse_sents")
        self._generator = _load_amrlib_model(amrlib.load_gtos_model, generator, "generate")

    def parse(
        self, texts: Sequence[str], clues: Sequence[NameClues]
    ) -> list[Parse | MalformedGraph]:
        """Parse with amrlib. Scope still comes from spaCy's analysis, so its doubts apply too."""
        analyses = self._analysis.parse(texts, clues)
        readable = [analysis.text for analysis in analyses if analysis.sentence.words]
        graphs = iter(self._parser.parse_sents(readable, add_metadata=False))
        return [
            _build_parse(each, next(graphs)) if each.sentence.words else each for each in analyses
        ]

    def verbalize(self, source: Parse, edited: Amr, hints: Hints) -> str:
        """Generate a sentence with the source's tenses. The model cannot take *hints*."""
        (text,), (is_clipped,) = self._generator.generate(
            [_encode_with_tags(source, edited)], use_tense=True
        )
        if is_clipped:
            raise Declined("the graph is longer than the generator reads")
        if not str(text).strip():
            raise Declined("the generator wrote nothing")
        return str(text).strip()


def _load_amrlib_model(load: Any, folder: Path, method: str) -> Any:
    # Otherwise amrlib fetches the tokenizer of the model that this one was trained from.
    tokenizer = (
        {"tok_name_or_path": str(folder)} if (folder / "tokenizer_config.json").is_file() else {}
    )
    try:
        model = load(model_dir=str(folder), **tokenizer)
    except Exception as error:  # amrlib passes on whatever its model's library raises
        raise AdversemError(f"amrlib cannot load {folder}: {error!r}") from error
    if not hasattr(model, method):
        raise AdversemError(
            f"{folder} holds the wrong kind of amrlib model. Are the two folders swapped?"
        )
    return model


def _build_parse(analysis: Parse, graph: str | None) -> Parse | MalformedGraph:
    try:
        return Parse(analysis.sentence, read_graph(graph or ""), analysis.doubt)
    except MalformedGraph as error:
        return error


def _encode_with_tags(source: Parse, graph: Amr) -> str:
    """Return the graph in PENMAN, under the comments from which amrlib takes tense and number."""
    words = [(part, word) for word in source.sentence.words for part in word.text.split()]
    columns = {
        "tokens": [part for part, _ in words],
        "lemmas": [word.lemma if part == word.text else part for part, word in words],
        "pos_tags": [word.tag for _, word in words],
    }
    # "::" would open another field of the comment.
    lines = [
        f"# ::{name} {json.dumps(values).replace('::', ':')}" for name, values in columns.items()
    ]
    return "\n".join([*lines, graph.text])
