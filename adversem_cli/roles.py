"""`adversem roles` shows semantic roles and triples."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_cli.options import CommonOptions, Encoding, Flag, Tags
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.config.settings import TagSet
    from adversem_core.srl.propositions import Annotation


def show_roles(
    file_or_run: str,
    /,
    *,
    tags: Tags = None,
    role_model: str | None = None,
    claim_column: str | None = None,
    encoding: Encoding = None,
    jsonl: Flag = False,
    common: CommonOptions = CommonOptions(),
) -> None:
    """Show the semantic roles and the triples of each line or claim of a file.

    Args:
        file_or_run: One text on each line, or a table of claims. A run folder gets a roles table.
        tags: Also show each word's tag in this tag set, as SemBERT gets it.
        role_model: A token-classification model, by folder or name, in place of the embedded rules.
        claim_column: The table's column to read, if it has no usual name.
        jsonl: Print a JSON object for each text.
    """
    from adversem_core.ingest.dataset import read_texts
    from adversem_core.srl.annotator import Annotator

    if file_or_run.startswith("s3://") or Path(file_or_run).is_dir():
        from adversem_core.stages.roles import label_roles
        from adversem_core.store.run import ROLES, RunFolder

        run = RunFolder.open(file_or_run)
        label_roles(run, common.load_settings(run, roles={"model": role_model}))
        show(run.store.address(ROLES.folder))
        return
    settings = common.load_settings(roles={"model": role_model}, ingest={"encoding": encoding})
    lines = read_texts(Path(file_or_run), claim_column, settings.ingest.encoding)[: settings.limit]
    if not lines:
        raise AdversemError(f"{file_or_run} is empty. It needs one sentence on each line.")
    found = Annotator.from_settings(settings)(lines)
    for text in lines:
        (_print_json if jsonl else _show)(text, found[text], tags)


def _tag_words(
    text: str, annotation: "Annotation", tag_set: "TagSet"
) -> tuple[list[str], list[list[str]]]:
    from adversem_core.srl.tags import find_word_offsets, select_propositions, tag_words

    places = find_word_offsets(text)
    rows = [tag_words(places, each, tag_set) for each in select_propositions(annotation, tag_set)]
    return [text[start:end] for start, end in places], rows


def _show(text: str, annotation: "Annotation", tag_set: "TagSet | None") -> None:
    from adversem_core.srl.propositions import format_brackets, split_triple

    show(text)
    for proposition in annotation.roles:
        show(f"  role    {format_brackets(text, proposition)}")
    for triple in annotation.triples:
        show(f"  triple  ({'; '.join(split_triple(text, triple))})")
    words, rows = _tag_words(text, annotation, tag_set) if tag_set else ([], [])
    for row in rows:
        show(f"  tags    {' '.join(map('/'.join, zip(words, row, strict=True)))}")
    if annotation.skipped:
        show(f"  sentences too long to analyse: {annotation.skipped}")
    elif not annotation.roles:
        show("  no predicate")
    show()


def _print_json(text: str, annotation: "Annotation", tag_set: "TagSet | None") -> None:
    from adversem_core.srl.propositions import split_triple

    described: dict[str, object] = {
        "text": text,
        "roles": [
            [{**span._asdict(), "text": text[span.start : span.end]} for span in proposition]
            for proposition in annotation.roles
        ],
        "triples": [split_triple(text, triple) for triple in annotation.triples],
        "skipped": annotation.skipped,
    }
    if tag_set:
        described["words"], described["tags"] = _tag_words(text, annotation, tag_set)
    print(json.dumps(described))
