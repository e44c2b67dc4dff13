"""`adversem check` judges a log's answers as they are."""

import json
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

from adversem_cli.exits import GATE_FAILED, GateFailed
from adversem_cli.options import ColumnOptions, ConfigOptions, Flag, LlmOptions
from adversem_cli.terminal import show, show_wrapped
from adversem_core.labels import Label
from adversem_core.text.formatting import format_count

if TYPE_CHECKING:
    from adversem_core.evaluation.check import CheckedAnswer
    from adversem_core.evaluation.check_log import LogRow

_MAX_EVIDENCE_SHOWN = 400


def check(
    log: str,
    /,
    *,
    judge: str = "base",
    jsonl: Flag = False,
    threshold: str | None = None,
    fail_under: str = "100%",
    judge_timeout: float | None = None,
    no_first_check: Flag = False,
    columns: ColumnOptions = ColumnOptions(),
    llm: LlmOptions = LlmOptions(),
    common: ConfigOptions = ConfigOptions(),
) -> None:
    """Judge a log's answers, and mark the sentences that their evidence does not support.

    Args:
        log: A file, folder or s3:// address, as for ingest. Its labels are not read.
        judge: hf:MODEL, llm:MODEL, python:MODULE:FUNCTION, a URL or a judge file. base is train.base_model.
        jsonl: Print a row of JSON for each answer, for programs.
        threshold: The score from 0 to 1 that counts as support, unless the judge's file sets one.
        fail_under: Exit with 4 if a smaller share of the answers that state something is supported.
        judge_timeout: The timeout for one call to a function or an endpoint, in seconds.
        no_first_check: Do not try the judge on obvious examples first.
    """
    from adversem_core.evaluation.check import NO_STATEMENT, Checker
    from adversem_core.evaluation.check_log import check_log, read_log, to_claims
    from adversem_core.evaluation.gate import parse_share
    from adversem_core.stages.forecast import forecast_check, require_consent

    floor = parse_share(fail_under)
    asking = {
        "threshold": threshold,
        "timeout": judge_timeout,
        "first_check": False if no_first_check else None,
    }
    settings = common.load_settings(ingest=columns.overrides, llm=llm.overrides, evaluate=asking)
    rows = read_log(log, settings)
    require_consent(forecast_check(judge, to_claims(rows), settings))
    outcomes, foreign = Counter[str](), 0
    with Checker(judge, settings) as checker:
        for row, result in check_log(checker, rows):
            outcomes[result.reason or str(result.prediction)] += 1
            foreign += result.is_foreign
            if jsonl:
                print(json.dumps(_to_record(row, result)), flush=True)
            elif result.prediction is not Label.SUPPORTS:
                _show_answer(row, result)
    _show_totals(outcomes, foreign)
    # An answer that could not be judged is not known to be supported, so it counts against the log.
    supported, stating = outcomes[Label.SUPPORTS], len(rows) - outcomes[NO_STATEMENT]
    if supported < floor * stating:
        raise GateFailed(
            GATE_FAILED,
            f"Supported: {supported:,} of {stating:,}. --fail-under asks for {float(100 * floor):g}%.",
        )


def _to_record(row: "LogRow", result: "CheckedAnswer") -> dict[str, Any]:
    return {
        "claim_id": row.claim_id,
        "prediction": result.prediction,
        "score": result.score,
        "sentences": [
            {
                "start": each.start,
                "end": each.end,
                "prediction": each.prediction,
                "score": each.score,
            }
            for each in result.sentences
        ],
        "reason": result.reason,
        "detail": result.detail,
        "is_foreign": result.is_foreign,
        "row": row.row,
        "file": row.file,
    }


def _show_answer(row: "LogRow", result: "CheckedAnswer") -> None:
    place = f"row {row.row}" + (f" of {row.file}" if row.file else "")
    outcome = result.reason or _format_verdict(result.prediction, result.score)
    detail = f" ({result.detail})" if result.detail else ""
    show(f"{place}{f', id {row.claim_id}' if row.claim_id else ''}: {outcome}{detail}")
    answer = " " * getattr(row, "offset", 0) + (row.claim or "")
    for each in () if result.reason else result.sentences:
        is_flagged = each.prediction not in (Label.SUPPORTS, None)
        mark = "  ✗ " if is_flagged else "    " if each.prediction else "  ? "
        show_wrapped(answer[each.start : each.end], mark, is_red=is_flagged)
        if is_flagged:
            nearest = " […] ".join(each.nearest_evidence)[:_MAX_EVIDENCE_SHOWN]
            verdict = _format_verdict(each.prediction, each.score)
            show_wrapped(f"{verdict}. Nearest evidence: {nearest}", " " * 8)
    show()


def _format_verdict(label: Label | None, score: float | None) -> str:
    return f"{label}" if score is None else f"{label}, {score:.2f}"


def _show_totals(outcomes: Counter[str], foreign: int) -> None:
    verdicts = ", ".join(f"{outcomes[label]:,} {label}" for label in Label if outcomes[label])
    lines = [
        f"check: {format_count(outcomes.total(), 'answer')}{f': {verdicts}' if verdicts else ''}"
    ]
    lines += (
        f"  {n:,} with no verdict: {why}" for why, n in outcomes.items() if why not in list(Label)
    )
    if foreign:
        lines.append(f"  {foreign:,} seem not to be English, which the judge may not read")
    sys.stdout.flush()
    print("\n".join(lines), file=sys.stderr)
