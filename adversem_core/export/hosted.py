"""Hosted tuning. A job is recorded in the run before it is sent, so that none is paid for twice."""

import asyncio
import math
from dataclasses import dataclass
from typing import Any

from adversem_core.config.settings import Mix, Settings
from adversem_core.errors import AdversemError, Paused
from adversem_core.export.origins import data_origin
from adversem_core.export.set_formats import json_lines
from adversem_core.export.training_sets import USUAL_TOKENS, Chats, chats_of
from adversem_core.export.tuning_api import INSTEAD, Job, Refused, TuningApi, tuning_api
from adversem_core.hashing import content_key
from adversem_core.llm.ledger import Ledger
from adversem_core.llm.server import Server
from adversem_core.llm.tokens import dollars
from adversem_core.progress import tell
from adversem_core.store.records import Versioned, read_record
from adversem_core.store.run import Run

_FOLDER = "tuning"
_FEWEST_LINES = 10
_ENDED = ("succeeded", "failed", "cancelled", "canceled")


class _Record(Versioned):
    #: Of the server, the data and all that is asked for.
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
        """Each job has its own, which names it before the server does."""
        return self.files["training_file"]


@dataclass(frozen=True)
class _Order:
    model: str
    mix: Mix
    chats: Chats
    #: The request, but for its files.
    request: dict[str, Any]
    key: str
    epochs: int
    cost: float | None


def tune_hosted(
    run: Run,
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

    *price* is in dollars for a million trained tokens. Without *wait*, raises `Paused` until it ends.
    """
    if min(epochs, 1 if batch_size is None else batch_size) < 1 or not 0 <= (price or 0) < math.inf:
        raise AdversemError("--epochs and --batch-size must be 1 or more, and --price 0 or more.")
    chats = chats_of(run, settings, mix, lines, max_tokens or USUAL_TOKENS)
    if len(chats.train) < _FEWEST_LINES:
        raise AdversemError(f"Hosted tuning needs {_FEWEST_LINES} lines or more. Give more claims.")
    asked = {"n_epochs": epochs, **({"batch_size": batch_size} if batch_size else {})}
    method = {"type": "supervised", "supervised": {"hyperparameters": asked}}
    request = {
        "model": model,
        "method": method,
        "seed": settings.seed,
        "suffix": f"adversem-{mix}"[:18],
    }
    key = content_key(Server(settings.llm).address, request, chats.train, chats.validation)
    cost = None if price is None else price * epochs * chats.tokens / 1e6
    order = _Order(model, mix, chats, request, key, epochs, cost)
    if dry_run:
        _tell_of(run, order)
        return None
    return asyncio.run(_tune(run, settings, order, wait))


def cancel_tuning(run: Run, settings: Settings, model: str, mix: Mix = "adversarial") -> str:
    """Cancel the run's job for *model* and *mix* that has not ended. Returns its status."""

    async def cancel() -> str:
        async with tuning_api(settings.llm) as api:
            with run.store.lease():
                if (record := await _job_that_is_out(run, api, model, mix)) is None:
                    raise AdversemError(
                        f"This run has no job for {model} on the {mix} mix to cancel."
                    )
                job = await api.job(str(record.job_id))
                _note(run, record, job if job.status in _ENDED else await api.cancel(job.id))
                return str(record.status)

    return asyncio.run(cancel())


async def _tune(run: Run, settings: Settings, order: _Order, wait: bool) -> str:
    done = read_record(run.store, f"{_FOLDER}/{order.key}.json", _Record)
    if done and done.tuned_model:
        tell(f"tune: up to date, from job {done.job_id}")
        return f"llm:{done.tuned_model}"
    if not run.store.names(_FOLDER):  # said before a missing key is
        _require_a_provider_that_tunes(Server(settings.llm))
    async with tuning_api(settings.llm) as api:
        with run.store.lease():  # not while waiting, which may take hours
            if record := await _job_that_is_out(run, api, order.model, order.mix):
                other = "" if record.key == order.key else " with other data or settings"
                tell(f"tune: attached to job {record.job_id}, which was sent earlier{other}")
            else:
                _tell_of(run, order)
                record = await _submit(run, api, order)
        return await _outcome(run, api, record, wait)


def _tell_of(run: Run, order: _Order) -> None:
    cost = "" if order.cost is None else f", for about {dollars(order.cost)}"
    tell(f"tune: {order.chats.summary}")
    tokens = order.epochs * order.chats.tokens
    tell(f"tune: about {tokens:,} tokens to train on, over all epochs{cost}")
    if caution := data_origin(run.manifest(), None, None).caution:
        tell(f"  tune: {caution}")


async def _job_that_is_out(run: Run, api: TuningApi, model: str, mix: str) -> _Record | None:
    """Whatever its data, so that a run which has changed since a kill pays for no second job."""
    for name in run.store.names(_FOLDER):
        record = read_record(run.store, name, _Record)
        if not record or (record.model, record.mix) != (model, mix) or record.status in _ENDED:
            continue
        if record.server != api.server.address:
            raise AdversemError(
                f"This run has a job at {record.server}. Set OPENAI_BASE_URL to that, or delete "
                f"{run.store.address(name)} to give the job up."
            )
        if record.job_id is None and (job := await api.find(record.upload)):
            record.job_id = job.id
            _save(run, record)
        if record.job_id:
            return record
        await _withdraw(run, api, record)
    return None


async def _submit(run: Run, api: TuningApi, order: _Order) -> _Record:
    _require_a_provider_that_tunes(api.server)
    ledger = Ledger(run.store, api.settings)
    _require_room_under_the_cap(ledger, order.cost)
    await api.require_open()
    parts = {"training_file": order.chats.train, "validation_file": order.chats.validation}
    files = {
        name: await api.upload(f"adversem-{order.mix}-{name}.jsonl", json_lines(chats))
        for name, chats in parts.items()
        if len(chats) >= _FEWEST_LINES
    }
    record = _Record(
        key=order.key, server=api.server.address, model=order.model, mix=order.mix, files=files
    )
    _save(run, record)
    await ledger.enter_tuning(record.upload, order.cost)
    try:
        record.job_id = (await api.create(order.request | files)).id
    except Refused:
        await _withdraw(run, api, record)
        raise
    _save(run, record)
    tell(f"tune: sent job {record.job_id} to {record.server}")
    return record


async def _outcome(run: Run, api: TuningApi, record: _Record, wait: bool) -> str:
    while True:
        job = await api.job(str(record.job_id))
        if job.status == "succeeded" and not job.fine_tuned_model:
            raise AdversemError(
                f"Job {job.id} succeeded but names no model yet. Try again shortly."
            )
        if job.status != record.status:
            tell(f"  tune: {api.quoted(job.status)}")
            _note(run, record, job)
        if record.tuned_model:
            return f"llm:{record.tuned_model}"
        if job.status in _ENDED:
            said = api.quoted((job.error or {}).get("message"))
            raise AdversemError(
                f"Job {job.id} ended as {job.status}; the provider said: {said}. The same command "
                "now submits a new job."
            )
        if not wait:
            raise Paused(f"Job {job.id} is {job.status}. The same command attaches to it.")
        await api.pause()


def _require_a_provider_that_tunes(server: Server) -> None:
    if server.provider_name == "openai":
        raise AdversemError(
            f"OpenAI closed self-serve tuning on 15 December 2026, so nothing was uploaded. {INSTEAD} "
            "If your organisation has kept its access, set llm.provider to other."
        )
    if server.provider_name not in ("azure", "other"):
        raise AdversemError(f"{server.provider_name} has no OpenAI-style tuning jobs. {INSTEAD}")


def _require_room_under_the_cap(ledger: Ledger, cost: float | None) -> None:
    if (cap := ledger.cap) is None:
        return
    if cost is None:
        raise AdversemError("A cost cap needs --price, in dollars for a million trained tokens.")
    if not ledger.has_room_for(cost):
        ledger.save_now()
        raise Paused(
            f"The job would cost about {dollars(cost)}, and take the run past its cap of "
            f"{dollars(cap)}. Nothing was sent. Raise --max-cost, or lower --lines or --epochs."
        )


async def _withdraw(run: Run, api: TuningApi, record: _Record) -> None:
    """For a job that never began: the user's data need not stay with the provider."""
    for file_id in record.files.values():
        await api.discard(file_id)
    await Ledger(run.store, api.settings).enter_tuning(record.upload, None)
    run.store.delete(record.file)


def _note(run: Run, record: _Record, job: Job) -> None:
    record.status = job.status
    record.tuned_model = job.fine_tuned_model if job.status == "succeeded" else None
    _save(run, record)


def _save(run: Run, record: _Record) -> None:
    run.store.write(record.file, record.model_dump_json(indent=2).encode())
