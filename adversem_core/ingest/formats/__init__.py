"""The kinds of dataset that are recognised, each by the shape of its rows."""

from adversem_core.config.settings import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.ambiguity import require_one_evidence, require_one_label
from adversem_core.ingest.cells import as_code, decoded
from adversem_core.ingest.columns import RESPONSES, Columns, Table, first_filled, plain_name
from adversem_core.ingest.entries import Format
from adversem_core.ingest.formats.averitec import Averitec
from adversem_core.ingest.formats.fever import (
    Fever,
    Retrieved,
    RetrievedFever,
    cites_documents,
    is_pointers,
    is_retrieved,
)
from adversem_core.ingest.formats.fool_me_twice import FoolMeTwice
from adversem_core.ingest.formats.plain import AggreFact, Plain, RagLog
from adversem_core.ingest.wikipedia import Wikipedia

_RAG_COLUMNS = {*RESPONSES.split(), "output", "completion", "generation", "summary"}
_RAG_COLUMNS |= {"retrievedcontexts", "retrievalcontext"}
# As LLM-AggreFact spells its parts. Two have their sources' own names, and so tell nothing.
_ONLY_IN_AGGREFACT = {
    *("AggreFact-CNN", "AggreFact-XSum", "TofuEval-MediaS", "TofuEval-MeetB"),
    *("Wice", "Reveal", "ClaimVerify", "FactCheck-GPT", "Lfqa"),
}
_IN_AGGREFACT = _ONLY_IN_AGGREFACT | {"ExpertQA", "RAGTruth"}


def recognise(table: Table, settings: IngestSettings, wikipedia: Wikipedia | None) -> Format:
    """Return the table's format and columns, or raise if either would be a guess."""
    format = _find_format(table, settings, wikipedia)
    if isinstance(format, Plain):
        require_one_evidence(table, format)
    require_one_label(table, format, settings.labels)
    return format


def _find_format(table: Table, settings: IngestSettings, wikipedia: Wikipedia | None) -> Format:
    if _is_averitec(table, settings):
        return Averitec(table.columns(evidence=table.named("questions")))
    columns = table.columns()
    cells = [first_filled(row.fields, columns["evidence"]) for row in table.rows[:1000]]
    if any(map(is_pointers, cells)):
        if wikipedia is None:
            raise AdversemError(
                f"{table.path} is in FEVER's form, where evidence points into Wikipedia. "
                "Add --wiki PATH, naming FEVER's wiki-pages as a zip, a folder or one file."
            )
        return Fever(columns, table, wikipedia)
    claim, evidence = plain_name(columns["claim"][0]), plain_name(columns["evidence"][0])
    if any(map(is_retrieved, cells)):
        is_fever = claim == "claim" and not any(map(cites_documents, cells))
        return RetrievedFever(columns) if is_fever else Retrieved(columns)
    if {"goldevidence", "wikipediapage"} <= table.plain_names:
        return FoolMeTwice(columns)
    if (claim, evidence) == ("claim", "doc") and _is_aggrefact(table, columns):
        return AggreFact(columns)
    return RagLog(columns) if {claim, evidence} & _RAG_COLUMNS else Plain(columns)


def _is_averitec(table: Table, settings: IngestSettings) -> bool:
    if "evidence" in settings.columns or "evidence" in table.plain_names:
        return False
    if table.has_usual_evidence() and "factcheckingarticle" not in table.plain_names:
        return False  # questions with answers are also what reading tests have, beside a passage
    questions = table.named("questions")
    for row in table.rows[:1000] if questions else ():
        match decoded(first_filled(row.fields, questions)):
            case [{"answers": _}, *_]:
                return True
    # Its test file has neither questions nor labels.
    return bool(settings.knowledge_store) and {"claim", "claimdate"} <= table.plain_names


def _is_aggrefact(table: Table, columns: Columns) -> bool:
    """Anyone may have a doc, a claim and a label, and their 1 may mean hallucinated."""
    if [*map(plain_name, columns.get("label", ["label"]))] != ["label"]:
        return False
    parts = {as_code(first_filled(row.fields, table.named("dataset"))) for row in table.rows}
    has_its_parts = parts <= _IN_AGGREFACT and bool(parts & _ONLY_IN_AGGREFACT)
    return has_its_parts or "contaminationidentifier" in table.plain_names
