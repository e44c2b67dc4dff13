"""Fine-tuning a model at a hosted provider.

A job is recorded in the run before it is sent, so that none is paid for twice.
"""

import asyncio
import math
from dataclasses import dataclass
from typing import Any

from adversem_core.config.settings import Mix, Settings
from adversem_core.errors import AdversemError, Paused
from adversem_core.export.cards import find_data_origin
from adversem_core.export.training_sets import (
    DEFAULT_MAX_TOKENS,
    ChatDataset,
    build_chats,
    to_json_lines,
)
from adversem_core.export.tuning_api import (
    ALTERNATIVES,
    TuningApi,
    TuningJob,
    TuningRefused,
    connect_tuning_api,
)
from adversem_core.hashing import content_key
from adversem_core.llm.calls import format_dollars
from adversem_core.llm.ledger import Ledger
from adversem_core.llm.server import Server
from adversem_core.progress import log_progress
from adversem_core.store.base import Versioned, read_record
from adversem_core.store.run import RunFolder

_FOLDER = "tuning"
_MIN_LINES = 10
_ENDED = ("succeeded", "failed", "cancelled", "canceled")


class _TuningRecord(Versioned):
    """A submitted job, as it is stored in the run's tuning folder."""

    #: A hash of the server, the data and the request.
    key: str
    server: str
    model: str
    mix: str
    #: The ids of the uploads, by the request's names for them.
    files: dict[str, str]
    #: None until the server has confirmed it.
    job_id: str | None = None
    status: str | None = None
    tuned_model: str | None = None

    @property
    def file(self) -> str:
        return f"{_FOLDER}/{self.key}.json"

    @property
    def upload(self) -> str:
        """The training file's id, which identifies the job before the server gives it an id."""
        return self.files["training_file"]


@dataclass(frozen=True)
class _TuningRequest:
    model: str
    mix: Mix
    chats: ChatDataset
    #: The request's body, without its files.
    request: dict[str, Any]
    key: str
    epochs: int
    cost: float | None


def tune_hosted(
    run: RunFolder,
    settings: Settings,
    model: str,
    mix: Mix = "adversarial",
    *,
    epochs: int = 3,
    batch_size: int | None = None,
    lines: int | None = None,
    max_tokens: int | None = None,
    price: float | None = None,
    wait: bool = True,
    dry_run: bool = False,
) -> str | None:
    """Tune *model* at OPENAI_BASE_URL, or attach to the job that does, and return the judge's spec.

    *price* is in dollars for a million trained tokens. Without *wait*, raise `Paused` until the job
    ends. A dry run logs the estimate and returns None.
    """
    if min(epochs, 1 if batch_size is None else batch_size) < 1 or not 0 <= (price or 0) < math.inf:
        raise AdversemError("--epochs and --batch-size must be 1 or more, and --price 0 or more.")
    chats = build_chats(run, settings, mix, lines, max_tokens or DEFAULT_MAX_TOKENS)
    if len(chats.train) < _MIN_LINES:
        raise AdversemError(f"Hosted tuning needs {_MIN_LINES} lines or more. Give more claims.")
    hyperparameters = {"n_epochs": epochs, **({"batch_size": batch_size} if batch_size else {})}
    method = {"type": "supervised", "supervised": {"hyperparameters": hyperparameters}}
    request = {
        "model": model,
        "method": method,
        "seed": settings.seed,
        "suffix": f"adversem-{mix}"[:18],
    }
    key = content_key(Server(settings.llm).address, request, chats.train, chats.validation)
    cost = None if price is None else price * epochs * chats.tokens / 1e6
    tuning = _TuningRequest(model, mix, chats, request, key, epochs, cost)
    if dry_run:
        _log_estimate(run, tuning)
        return None
    return asyncio.run(_tune(run, settings, tuning, wait))


def cancel_tuning(run: RunFolder, settings: Settings, model: str, mix: Mix = "adversarial") -> str:
    """Cancel the run's unfinished job for *model* and *mix*, and return its status."""

    async def cancel() -> str:
        async with connect_tuning_api(settings.llm) as api:
            with run.store.lease():
                if (record := await _find_pending_job(run, api, model, mix)) is None:
                    raise AdversemError(
                        f"This run has no job for {model} on the {mix} mix to cancel."
                    )
                job = await api.fetch_job(str(record.job_id))
                _record_status(
                    run, record, job if job.status in _ENDED else await api.cancel_job(job.id)
                )
                return str(record.status)

    return asyncio.run(cancel())


async def _tune(run: RunFolder, settings: Settings, tuning: _TuningRequest, wait: bool) -> str:
    done = read_record(run.store, f"{_FOLDER}/{tuning.key}.json", _TuningRecord)
    if done and done.tuned_model:
        log_progress(f"tune: up to date, from job {done.job_id}")
        return f"llm:{done.tuned_model}"
    if not run.store.list_folder(_FOLDER):  # reported ahead of a missing API key
        _require_tuning_provider(Server(settings.llm))
    async with connect_tuning_api(settings.llm) as api:
        with run.store.lease():  # not while waiting, which may take hours
            if record := await _find_pending_job(run, api, tuning.model, tuning.mix):
                other = "" if record.key == tuning.key else " with other data or settings"
                log_progress(
                    f"tune: attached to job {record.job_id}, which was sent earlier{other}"
                )
            else:
                _log_estimate(run, tuning)
                record = await _submit(run, api, tuning)
        return await _await_tuned_model(run, api, record, wait)


def _log_estimate(run: RunFolder, tuning: _TuningRequest) -> None:
    cost = "" if tuning.cost is None else f", for about {format_dollars(tuning.cost)}"
    log_progress(f"tune: {tuning.chats.summary}")
    tokens = tuning.epochs * tuning.chats.tokens
    log_progress(f"tune: about {tokens:,} tokens to train on, over all epochs{cost}")
    if caution := find_data_origin(run.manifest(), None, None).caution:
        log_progress(f"  tune: {caution}")


async def _find_pending_job(
    run: RunFolder, api: TuningApi, model: str, mix: str
) -> _TuningRecord | None:
    """Return the run's unfinished job for *model* and *mix*, if there is one.

    Its data is not compared, so that a run which has changed since a kill pays for no second job.
    """
    for name in run.store.list_folder(_FOLDER):
        record = read_record(run.store, name, _TuningRecord)
        if not record or (record.model, record.mix) != (model, mix) or record.status in _ENDED:
            continue
        if record.server != api.server.address:
            raise AdversemError(
                f"This run has a job at {record.server}. Set OPENAI_BASE_URL to that, or delete "
                f"{run.store.address(name)} to give the job up."
            )
        if record.job_id is None and (job := await api.find_job(record.upload)):
            record.job_id = job.id
            _save(run, record)
        if record.job_id:
            return record
        await _withdraw(run, api, record)
    return None


async def _submit(run: RunFolder, api: TuningApi, tuning: _TuningRequest) -> _TuningRecord:
    _require_tuning_provider(api.server)
    ledger = Ledger(run.store, api.settings)
    _require_budget(ledger, tuning.cost)
    await api.require_available()
    parts = {"training_file": tuning.chats.train, "validation_file": tuning.chats.validation}
    files = {
        name: await api.upload(f"adversem-{tuning.mix}-{name}.jsonl", to_json_lines(chats))
        for name, chats in parts.items()
        if len(chats) >= _MIN_LINES
    }
    record = _TuningRecord(
        key=tuning.key, server=api.server.address, model=tuning.model, mix=tuning.mix, files=files
    )
    _save(run, record)
    await ledger.record_tuning(record.upload, tuning.cost)
    try:
        record.job_id = (await api.create_job(tuning.request | files)).id
    except TuningRefused:
        await _withdraw(run, api, record)
        raise
    _save(run, record)
    log_progress(f"tune: sent job {record.job_id} to {record.server}")
    return record


async def _await_tuned_model(
    run: RunFolder, api: TuningApi, record: _TuningRecord, wait: bool
) -> str:
    while True:
        job = await api.fetch_job(str(record.job_id))
        if job.status == "succeeded" and not job.fine_tuned_model:
            raise AdversemError(
                f"Job {job.id} succeeded but names no model yet. Try again shortly."
            )
        if job.status != record.status:
            log_progress(f"  tune: {api.quote(job.status)}")
            _record_status(run, record, job)
        if record.tuned_model:
            return f"llm:{record.tuned_model}"
        if job.status in _ENDED:
            message = api.quote((job.error or {}).get("message"))
            raise AdversemError(
                f"Job {job.id} ended as {job.status}; the provider said: {message}. The same command "
                "now submits a new job."
            )
        if not wait:
            raise Paused(f"Job {job.id} is {job.status}. The same command attaches to it.")
        await api.pause()


def _require_tuning_provider(server: Server) -> None:
    if server.provider_name == "openai":
        raise AdversemError(
            "OpenAI closed self-serve tuning on 15 December 2026, so nothing was uploaded. "
            f"{ALTERNATIVES} If your organisation has kept its access, set llm.provider to other."
        )
    if server.provider_name not in ("azure", "other"):
        raise AdversemError(
            f"{server.provider_name} has no OpenAI-style tuning jobs. {ALTERNATIVES}"
        )


def _require_budget(ledger: Ledger, cost: float | None) -> None:
    if (cap := ledger.cap) is None:
        return
    if cost is None:
        raise AdversemError("A cost cap needs --price, in dollars for a million trained tokens.")
    if not ledger.has_room_for(cost):
        ledger.save_now()
        raise Paused(
            f"The job would cost about {format_dollars(cost)}, and take the run past its cap of "
            f"{format_dollars(cap)}. Nothing was sent. Raise --max-cost, or lower --lines or --epochs."
        )


async def _withdraw(run: RunFolder, api: TuningApi, record: _TuningRecord) -> None:
    """Delete the uploads, the ledger entry and the record of a job that never began."""
    for file_id in record.files.values():
        await api.delete_file(file_id)
    await Ledger(run.store, api.settings).record_tuning(record.upload, None)
    run.store.delete(record.file)


def _record_status(run: RunFolder, record: _TuningRecord, job: TuningJob) -> None:
    record.status = job.status
    record.tuned_model = job.fine_tuned_model if job.status == "succeeded" else None
    _save(run, record)


def _save(run: RunFolder, record: _TuningRecord) -> None:
    run.store.write(record.file, record.model_dump_json(indent=2).encode())
