"""A client for a provider's OpenAI-style fine-tuning API, which explains each of its errors.

The routes are called by path, because the SDK has deprecated its wrappers for them while other
providers still offer the jobs.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import openai
from pydantic import BaseModel

from adversem_core.config.settings import LlmSettings
from adversem_core.errors import AdversemError
from adversem_core.llm.responses import extract_error
from adversem_core.llm.server import Server

ALTERNATIVES = (
    "Tune an open model with adversem train --base-model, put examples in the prompt with adversem "
    "harden, or set OPENAI_BASE_URL to a provider that still tunes."
)

_JOBS = "/fine_tuning/jobs"
_RETRIES, _LOOKUPS = 8, 4
_MAX_QUOTE_CHARS = 300


class TuningJob(BaseModel):
    """A fine-tuning job as the provider reports it."""

    id: str
    status: str
    training_file: str | None = None
    fine_tuned_model: str | None = None
    error: dict[str, Any] | None = None


class _JobPage(BaseModel):
    data: list[TuningJob]
    has_more: bool | None = None


class TuningRefused(AdversemError):
    """The provider refused a request, so nothing was started."""


class TuningApi:
    """The file and fine-tuning routes of one provider."""

    def __init__(self, client: openai.AsyncOpenAI, server: Server, settings: LlmSettings) -> None:
        self._client_without_retries, self._client = (
            client,
            client.with_options(max_retries=_RETRIES),
        )
        self.server, self.settings = server, settings

    async def require_available(self) -> None:
        """Raise unless the provider offers tuning. Call this before any data is uploaded."""
        await self._fetch_page({"limit": 1})

    async def upload(self, name: str, content: bytes) -> str:
        """Upload a file, and return its id once it is ready: Azure refuses a job until then."""
        with self._explain_errors():
            file = await self._client.files.create(file=(name, content), purpose="fine-tune")
            while (status := getattr(file, "status", None)) in ("pending", "running"):
                await self.pause()
                file = await self._client.files.retrieve(file.id)
        if status == "error" or not getattr(file, "id", None):
            message = self.quote(getattr(file, "status_details", None))
            raise TuningRefused(
                f"{self.server.address} did not take the file {name}. It said: {message}"
            )
        return file.id

    async def delete_file(self, file_id: str) -> None:
        """Delete an uploaded file, ignoring any failure."""
        with suppress(openai.APIError):
            await self._client_without_retries.files.delete(file_id)

    async def create_job(self, request: dict[str, Any]) -> TuningJob:
        """Submit a job, with no retry. If the reply is lost, look for the job, which may exist."""
        lost = (openai.APIConnectionError, openai.InternalServerError, ValueError)
        with self._explain_errors(), suppress(*lost):
            return TuningJob.model_validate(
                await self._client_without_retries.post(_JOBS, cast_to=object, body=request)
            )
        for attempt in range(1, _LOOKUPS + 1):
            await asyncio.sleep(self.settings.retry_seconds * 2**attempt)
            if job := await self.find_job(request["training_file"]):
                return job
        raise AdversemError(
            f"{self.server.address} gave no answer to the job, and does not list it. Wait a few "
            "minutes; the same command looks again, and submits it only if it is still not there."
        )

    async def find_job(self, training_file: str) -> TuningJob | None:
        """Return the provider's job that trains on the upload *training_file*, if there is one."""
        query: dict[str, Any] = {"limit": 100}
        while True:
            page = await self._fetch_page(query)
            found = next((job for job in page.data if job.training_file == training_file), None)
            if found or not (page.has_more and page.data) or page.data[-1].id == query.get("after"):
                return found
            query["after"] = page.data[-1].id

    async def fetch_job(self, job_id: str) -> TuningJob:
        """Return the current state of a job."""
        with self._explain_errors(job_id):
            return TuningJob.model_validate(
                await self._client.get(f"{_JOBS}/{job_id}", cast_to=object)
            )

    async def cancel_job(self, job_id: str) -> TuningJob:
        """Cancel a job, and return its new state."""
        with self._explain_errors(job_id):
            answer = await self._client.post(f"{_JOBS}/{job_id}/cancel", cast_to=object)
            return TuningJob.model_validate(answer)

    async def pause(self) -> None:
        """Sleep for one polling interval."""
        await asyncio.sleep(self.settings.poll_seconds)

    def quote(self, message: object) -> str:
        """Return a message from the provider as one short line, with secrets redacted."""
        return " ".join(self.server.redact(str(message or "nothing")).split())[:_MAX_QUOTE_CHARS]

    async def _fetch_page(self, query: dict[str, Any]) -> _JobPage:
        with self._explain_errors():
            answer = await self._client.get(_JOBS, cast_to=object, options={"params": query})
            return _JobPage.model_validate(answer)

    @contextmanager
    def _explain_errors(self, job_id: str | None = None) -> Iterator[None]:
        address, again = self.server.address, "The same command attaches to what was sent."
        try:
            yield
        except openai.APIStatusError as error:
            status, fields = error.status_code, extract_error(error.body)
            message = self.quote(f"{status} {fields.get('message') or ''}")
            is_closed = status == 410 or "training_not_available" in map(str, fields.values())
            if is_closed:
                raise TuningRefused(
                    f"{address} has closed its tuning to this account ({message}). {ALTERNATIVES}"
                ) from None
            if job_id and status == 404:
                raise AdversemError(
                    f"{address} does not know the job {job_id} ({message}). Use the key that submitted "
                    "it, or delete its record in the run's tuning folder to give it up."
                ) from None
            if status in (404, 405, 501):
                raise TuningRefused(
                    f"{address} offers no tuning jobs, or none for this model ({message}). {ALTERNATIVES}"
                ) from None
            if status >= 500 or status == 408:
                raise AdversemError(f"{address} failed ({message}). {again}") from None
            raise TuningRefused(
                f"{address} refused ({message}). Check OPENAI_API_KEY, the credit, and that the model "
                "can be tuned there."
            ) from None
        except openai.APIError as error:
            raise AdversemError(
                f"Cannot reach {address} ({type(error).__name__}). {again}"
            ) from None
        except ValueError:
            raise AdversemError(
                f"What {address} answered is no tuning job. Check OPENAI_BASE_URL. {again}"
            ) from None


@asynccontextmanager
async def connect_tuning_api(settings: LlmSettings) -> AsyncIterator[TuningApi]:
    """Yield a client for the provider at OPENAI_BASE_URL."""
    server = Server(settings)
    async with server.connect() as client:
        yield TuningApi(client, server, settings)
