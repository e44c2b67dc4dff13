"""A provider's OpenAI-style tuning jobs, and what each of its refusals means.

The routes are called by path: the SDK has deprecated its wrappers, and others still offer the jobs.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import openai
from pydantic import BaseModel

from adversem_core.config.settings import LlmSettings
from adversem_core.errors import AdversemError
from adversem_core.llm.responses import error_in
from adversem_core.llm.server import Server

INSTEAD = (
    "Tune an open model with adversem train --base-model, put examples in the prompt with adversem "
    "harden, or set OPENAI_BASE_URL to a provider that still tunes."
)

_JOBS = "/fine_tuning/jobs"
_RETRIES, _LOOKS = 8, 4
_LONGEST_QUOTE = 300


class Job(BaseModel):
    id: str
    status: str
    training_file: str | None = None
    fine_tuned_model: str | None = None
    error: dict[str, Any] | None = None


class _Page(BaseModel):
    data: list[Job]
    has_more: bool | None = None


class Refused(AdversemError):
    """The server said no, so nothing was started."""


class TuningApi:
    def __init__(self, client: openai.AsyncOpenAI, server: Server, settings: LlmSettings) -> None:
        self._once, self._client = client, client.with_options(max_retries=_RETRIES)
        self.server, self.settings = server, settings

    async def require_open(self) -> None:
        """Before any of the user's data is uploaded."""
        await self._page({"limit": 1})

    async def upload(self, name: str, content: bytes) -> str:
        """Returns once the file can be used: Azure refuses a job while it is still importing."""
        with self._explaining_errors():
            file = await self._client.files.create(file=(name, content), purpose="fine-tune")
            while (status := getattr(file, "status", None)) in ("pending", "running"):
                await self.pause()
                file = await self._client.files.retrieve(file.id)
        if status == "error" or not getattr(file, "id", None):
            said = self.quoted(getattr(file, "status_details", None))
            raise Refused(f"{self.server.address} did not take the file {name}. It said: {said}")
        return file.id

    async def discard(self, file_id: str) -> None:
        with suppress(openai.APIError):
            await self._once.files.delete(file_id)

    async def create(self, request: dict[str, Any]) -> Job:
        """Sent once. If the answer is lost the job may still exist, so it is looked for."""
        lost = (openai.APIConnectionError, openai.InternalServerError, ValueError)
        with self._explaining_errors(), suppress(*lost):
            return Job.model_validate(await self._once.post(_JOBS, cast_to=object, body=request))
        for look in range(1, _LOOKS + 1):
            await asyncio.sleep(self.settings.retry_seconds * 2**look)
            if job := await self.find(request["training_file"]):
                return job
        raise AdversemError(
            f"{self.server.address} gave no answer to the job, and does not list it. Wait a few "
            "minutes; the same command looks again, and submits it only if it is still not there."
        )

    async def find(self, training_file: str) -> Job | None:
        query: dict[str, Any] = {"limit": 100}
        while True:
            page = await self._page(query)
            found = next((job for job in page.data if job.training_file == training_file), None)
            if found or not (page.has_more and page.data) or page.data[-1].id == query.get("after"):
                return found
            query["after"] = page.data[-1].id

    async def job(self, job_id: str) -> Job:
        with self._explaining_errors(job_id):
            return Job.model_validate(await self._client.get(f"{_JOBS}/{job_id}", cast_to=object))

    async def cancel(self, job_id: str) -> Job:
        with self._explaining_errors(job_id):
            answer = await self._client.post(f"{_JOBS}/{job_id}/cancel", cast_to=object)
            return Job.model_validate(answer)

    async def pause(self) -> None:
        await asyncio.sleep(self.settings.poll_seconds)

    def quoted(self, said: object) -> str:
        return " ".join(self.server.redacted(str(said or "nothing")).split())[:_LONGEST_QUOTE]

    async def _page(self, query: dict[str, Any]) -> _Page:
        with self._explaining_errors():
            answer = await self._client.get(_JOBS, cast_to=object, options={"params": query})
            return _Page.model_validate(answer)

    @contextmanager
    def _explaining_errors(self, job_id: str | None = None) -> Iterator[None]:
        address, again = self.server.address, "The same command attaches to what was sent."
        try:
            yield
        except openai.APIStatusError as error:
            status, fields = error.status_code, error_in(error.body)
            said = self.quoted(f"{status} {fields.get('message') or ''}")
            is_closed = status == 410 or "training_not_available" in map(str, fields.values())
            if is_closed:
                raise Refused(
                    f"{address} has closed its tuning to this account ({said}). {INSTEAD}"
                ) from None
            if job_id and status == 404:
                raise AdversemError(
                    f"{address} does not know the job {job_id} ({said}). Use the key that submitted "
                    "it, or delete its record in the run's tuning folder to give it up."
                ) from None
            if status in (404, 405, 501):
                raise Refused(
                    f"{address} offers no tuning jobs, or none for this model ({said}). {INSTEAD}"
                ) from None
            if status >= 500 or status == 408:
                raise AdversemError(f"{address} failed ({said}). {again}") from None
            raise Refused(
                f"{address} refused ({said}). Check OPENAI_API_KEY, the credit, and that the model "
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
async def tuning_api(settings: LlmSettings) -> AsyncIterator[TuningApi]:
    server = Server(settings)
    async with server.connect() as client:
        yield TuningApi(client, server, settings)
