"""The rows that stages hand to each other, and their conversion to and from Arrow tables."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import pyarrow as pa

from adversem_core.labels import Basis, Effect, Label, Relation

#: The names under which a claim's extras hold the user's question, best first. Ingest adds it
#: under the first if it found the question elsewhere, and an empty text there means none.
QUESTION_COLUMNS = ("question", "user_input", "input", "query", "prompt")


#: Opens the last part of the id of a search's find, where that is used as a variant.
FOUND = "found-"


class Split(StrEnum):
    """A split is the part of the dataset that a claim is assigned to."""

    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


class EvidenceOrigin(StrEnum):
    """The origin of evidence matters, as a gold label may not hold for selected or fetched text."""

    GOLD = "gold"
    SELECTED = "selected"
    FETCHED = "fetched"


class Status(StrEnum):
    """A status says how one attack on one claim ended."""

    KEPT = "kept"
    NOT_APPLICABLE = "not_applicable"
    REJECTED = "rejected"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Claim:
    """A claim is one row of the dataset: a statement, its evidence and its label, if any."""

    claim_id: str
    family_id: str
    split: Split
    claim: str
    evidence: tuple[str, ...]
    label: Label | None
    evidence_origin: EvidenceOrigin = EvidenceOrigin.GOLD
    evidence_note: str | None = None  # why the evidence is not all that was asked for
    extras: str | None = None  # the dataset's other columns, as a JSON object
    made_from: str | None = None  # for text taken from evidence, the id of the row with that
    reviewed_by: str | None = None  # if review gave the label: person, model, or model and person
    statements: int | None = None  # how many of its sentences are; null if they were not counted

    @property
    def came_unlabelled(self) -> bool:
        return self.label is None or self.reviewed_by is not None

    @property
    def has_own_label(self) -> bool:
        """Whether its label came with the dataset, and not from review or by construction."""
        return not self.came_unlabelled and self.made_from is None

    @property
    def is_of_a_document(self) -> bool:
        """Whether it stands in for an answer in a folder of documents, as some of their sentences."""
        return self.made_from == self.claim_id

    @property
    def is_row(self) -> bool:
        """Whether it is a row of the dataset, and no sentence that was taken from another's evidence."""
        return self.made_from is None or self.is_of_a_document

    @property
    def other_columns(self) -> dict[str, Any]:
        return dict(json.loads(self.extras or "{}"))

    @property
    def question(self) -> str | None:
        """What the user asked, if a column holds that as text."""
        return get_question(self.other_columns)


def get_question(extras: Mapping[str, Any]) -> str | None:
    """Return the user's question from a claim's other columns."""
    row = {name.casefold(): value for name, value in extras.items()}
    return next((row[n] for n in QUESTION_COLUMNS if isinstance(row.get(n), str)), None) or None


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence is the characters `claim[start:end]` of a claim or answer."""

    claim_id: str
    index: int  # from 0
    start: int
    end: int
    kind: str  # "statement", or why it makes no claim
    label: Label | None = None  # from the spans that people marked

    @property
    def is_statement(self) -> bool:
        return self.kind == "statement"


@dataclass(frozen=True, slots=True)
class SetAside:
    """`SetAside` records a row of the dataset that was left out of the claims, and why."""

    row: int
    claim_id: str | None
    claim: str | None
    reason: str  # one of a few fixed phrases, so that rows can be counted by it
    detail: str | None = None
    file: str | None = None
    label: str | None = None  # as the file has it, if it is not understood


@dataclass(frozen=True, slots=True)
class SourceLink:
    """`SourceLink` records the outcome of fetching one of a claim's links."""

    claim_id: str
    url: str
    outcome: str
    detail: str | None = None
    final_url: str | None = None
    status: int | None = None
    from_archive: bool = False
    fetched_at: str | None = None
    archived_at: str | None = None
    content_type: str | None = None
    sha256: str | None = None
    title: str | None = None


@dataclass(frozen=True, slots=True)
class Assignment:
    """An assignment keeps the split of a claim's text, evidence or source for later runs."""

    tie: str
    split: Split


@dataclass(frozen=True, slots=True)
class Variant:
    """A variant is the outcome of one attack on one claim, with the new text if it was kept."""

    variant_id: str
    claim_id: str
    attack: str
    status: Status
    reason: str | None = None  # one of a few fixed phrases; null when kept
    detail: str | None = None
    text: str | None = None
    label: Label | None = None
    relation: Relation | None = None
    basis: Basis | None = None
    wording: str | None = None
    grounding: str | None = None  # the evidence that the edit drew on
    graph_before: str | None = None
    graph_after: str | None = None
    evidence: tuple[str, ...] | None = None  # null unless the attack changed it
    effect: Effect | None = None  # of that change on the label
    #: The changed characters of `text`; null if only the evidence changed.
    start: int | None = None
    end: int | None = None

    @property
    def is_sound(self) -> bool:
        return self.basis is not None and self.basis.is_sound

    @property
    def is_first(self) -> bool:
        """Whether it is its attack's first row for the claim. The ids of later ones end in a number."""
        return not self.variant_id.rpartition("/")[2].isdecimal()

    @property
    def is_find(self) -> bool:
        """Whether a search chose it by a judge's replies. No such row is in `variants/`."""
        return self.variant_id.rpartition("/")[2].startswith(FOUND)


@dataclass(frozen=True, slots=True)
class Search:
    """`Search` records the search on one claim against one judge, with its find if it has one."""

    judge: str
    claim_id: str
    goal: str  # pass, flag or either
    queries: int  # all that were spent, those that confirmed and shrank the find included
    fooled: bool
    steps: tuple[str, ...] = ()
    text: str | None = None
    evidence: tuple[str, ...] | None = None
    label: Label | None = None
    basis: Basis | None = None
    wordings: tuple[str, ...] = ()
    #: The characters of `text` that the label is owed to, or else all that changed.
    start: int | None = None
    end: int | None = None
    prediction: Label | None = None
    score: float | None = None
    found_at: int | None = None  # the query, from 1, at which the judge was first fooled
    unanswered: int = 0  # queries that got no verdict


@dataclass(frozen=True, slots=True)
class SearchStep:
    """`SearchStep` records a find as it stood after one of its edits."""

    judge: str
    claim_id: str
    goal: str
    index: int  # from 0
    attack: str
    wording: str
    text: str
    evidence: tuple[str, ...] | None  # null unless this step changed it
    label: Label | None
    basis: Basis | None
    relation: Relation  # to the step before
    grounding: str | None
    prediction: Label | None  # null if the judge was not asked at this step
    score: float | None


@dataclass(frozen=True, slots=True)
class Prediction:
    """`Prediction` records one judge's verdict on one claim or variant."""

    judge: str
    claim_id: str
    variant_id: str | None  # null for the original claim
    prediction: Label | None  # null when unanswered
    score: float | None  # the probability of support
    reason: str | None = None  # why it is unanswered
    evidence_cut: bool = False
    detail: str | None = None  # the server's or the judge's own words, if it is unanswered
    # The time that the judge took, shared out if it took a batch. It alone differs between reruns.
    seconds: float | None = field(default=None, compare=False)
    asked_twice: bool = False
    second_prediction: Label | None = None
    chunks: int = 1  # how many pieces the evidence was judged in
    propositions_cut: int = 0  # those past the limit of a judge that reads roles


@dataclass(frozen=True, slots=True)
class SentencePrediction:
    """`SentencePrediction` records one judge's verdict on one statement of a claim or variant."""

    judge: str
    claim_id: str
    variant_id: str | None
    start: int
    end: int
    prediction: Label | None
    score: float | None
    text: str | None = None  # as the judge read it; null if that is as it was written
    evidence: tuple[str, ...] | None = None  # that decided; null if it is all of the row's


@dataclass(frozen=True, slots=True)
class Explanation:
    """An explanation is the saliency behind one verdict. Its tuples have an entry per unit."""

    judge: str
    verdict: Label
    score: float | None  # the probability of support
    towards: Label  # the label whose odds the shares are of
    chunk: int  # the piece of the evidence that decided, from 1
    chunks: int
    words_cut: int  # those that were cut off, and so weigh 0
    sides: tuple[str, ...]  # "claim" or "evidence"
    units: tuple[str, ...]  # each word with the space after it, and then its role tags
    propositions: tuple[int, ...]  # 0 for a word; for a tag, its proposition, from 1
    saliency: tuple[float, ...]
    input_x_gradient: tuple[float, ...]
    guided_backprop: tuple[float, ...]
    claim_id: str | None = None
    variant_id: str | None = None  # null for the original claim
    propositions_cut: int = 0  # of that chunk, those past the limit of a judge that reads roles


@dataclass(frozen=True, slots=True)
class Guess:
    """`Guess` records the verdict of the baseline that sees the claim and no evidence."""

    claim_id: str
    variant_id: str | None
    basis: str  # "sound" or "all": the sentences that it was cross-validated on
    fold: int
    prediction: Label


@dataclass(frozen=True, slots=True)
class Review:
    """`Review` records one reviewer's answer on one sentence."""

    reviewer: str
    reviewer_kind: str  # "person" or "model"
    item: str
    label: Label | None  # null when the reviewer dropped the sentence
    grammatical: bool | None
    corrected: str | None
    note: str | None
    blind: bool | None = None  # whether the proposed label was hidden; null if not recorded


@dataclass(frozen=True, slots=True)
class TextRoles:
    """A text's propositions are each stored as a JSON list of [role, start, end] in characters."""

    text: str
    roles: tuple[str, ...]
    triples: tuple[str, ...]
    skipped: int  # sentences that were too long to analyse


Record = TypeVar("Record")

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


@dataclass(frozen=True, slots=True)
class _Column:
    field: pa.Field
    #: The Python type of a value, or of each member of a list.
    kind: type

    def to_python(self, stored: pa.Array | pa.ChunkedArray) -> list[Any]:
        # Texts repeat from row to row, so equal ones share their memory.
        restore: Callable[[Any], Any] = cache(self.kind) if self.kind is not float else float
        if pa.types.is_list(self.field.type):
            return [None if v is None else tuple(map(restore, v)) for v in stored.to_pylist()]
        return [None if v is None else restore(v) for v in stored.to_pylist()]


def to_table(kind: type[Record], rows: Iterable[Record]) -> pa.Table:
    """Convert *rows* to a table whose schema comes from the dataclass *kind*, not the values."""
    listed = list(rows)
    schema = build_schema(kind)
    return pa.table({name: [getattr(row, name) for row in listed] for name in schema.names}, schema)


def from_table(kind: type[Record], table: pa.Table | pa.RecordBatch) -> list[Record]:
    """Convert *table* to records. A field that the table has no column for takes its default."""
    stored = set(table.column_names)
    columns = {
        n: column.to_python(table[n]) for n, column in _build_columns(kind).items() if n in stored
    }
    rows = zip(*columns.values(), strict=True)
    return [kind(**dict(zip(columns, row, strict=True))) for row in rows]


def build_schema(kind: type) -> pa.Schema:
    """Return the Arrow schema for the fields of the dataclass *kind*."""
    return pa.schema([column.field for column in _build_columns(kind).values()])


def _build_columns(kind: type) -> dict[str, _Column]:
    return {name: _build_column(name, hint) for name, hint in get_type_hints(kind).items()}


def _build_column(name: str, hint: Any) -> _Column:
    nullable = get_origin(hint) is UnionType
    if nullable:
        (hint,) = set(get_args(hint)) - {NoneType}
    if get_origin(hint) is tuple:
        member = get_args(hint)[0]
        return _Column(pa.field(name, pa.list_(_ARROW_TYPES[member]), nullable), member)
    arrow_type = pa.string() if issubclass(hint, Enum) else _ARROW_TYPES[hint]
    return _Column(pa.field(name, arrow_type, nullable), hint)
