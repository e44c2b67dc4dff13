"""The kinds of dataset that are recognised, each by the shape of its rows."""

from adversem_core.config.ingest import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import as_code, decoded
from adversem_core.ingest.columns import RESPONSES, Columns, Table, first_filled, plain_name
from adversem_core.ingest.entries import Format
from adversem_core.ingest.formats.averitec import Averitec
from adversem_core.ingest.formats.fever import Fever, RetrievedFever, is_pointers, is_retrieved
from adversem_core.ingest.formats.fool_me_twice import FoolMeTwice
from adversem_core.ingest.formats.plain import AggreFact, Plain, RagLog
from adversem_core.ingest.wikipedia import Wikipedia

_RAG_COLUMNS = {*RESPONSES.split(), "output", "completion", "generation", "summary"}
_RAG_COLUMNS |= {"retrievedcontexts", "retrievalcontext"}


def recognise(table: Table, settings: IngestSettings, wikipedia: Wikipedia | None) -> Format:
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
    if any(map(is_retrieved, cells)):
        return RetrievedFever(columns)
    if {"goldevidence", "wikipediapage"} <= table.plain_names:
        return FoolMeTwice(columns)
    claim, evidence = plain_name(columns["claim"][0]), plain_name(columns["evidence"][0])
    if (claim, evidence) == ("claim", "doc") and _labels_of(table, columns) <= {"0", "1", None}:
        return AggreFact(columns)
    return RagLog(columns) if {claim, evidence} & _RAG_COLUMNS else Plain(columns)


def _is_averitec(table: Table, settings: IngestSettings) -> bool:
    if "evidence" in settings.columns or "evidence" in table.plain_names:
        return False
    questions = table.named("questions")
    for row in table.rows[:1000] if questions else ():
        match decoded(first_filled(row.fields, questions)):
            case [{"answers": _}, *_]:
                return True
    # Its test file has neither questions nor labels.
    return bool(settings.knowledge_store) and {"claim", "claimdate"} <= table.plain_names


def _labels_of(table: Table, columns: Columns) -> set[str | None]:
    return {as_code(first_filled(row.fields, columns.get("label", ()))) for row in table.rows}
