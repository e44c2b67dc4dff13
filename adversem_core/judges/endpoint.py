"""An HTTP endpoint as a judge: one POST of JSON for each question."""

import asyncio
import json
import logging
import os
import random
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, quote

import httpx2
import tenacity

from adversem_core.config.settings import VARIABLE, typed
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, source_key
from adversem_core.judges import templates
from adversem_core.judges.answers import AnswerReader
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import (
    GIVEN_UP,
    TIMED_OUT,
    Question,
    Verdict,
    no_answer_in,
    unanswered,
)
from adversem_core.llm.loop import BackgroundLoop
from adversem_core.redaction import SECRET_NAME, redacted, strip_login
from adversem_core.retries import read_retry_after

UNREACHABLE = "the endpoint could not be reached"
REFUSED = "the endpoint refused the request"

_BODY = {"claim": "{claim}", "evidence": "{evidence}"}
_WAIT, _ATTEMPTS, _FIRST_PAUSE, _LONGEST_PAUSE = 60, 4, 0.25, 120
_LONGEST_REPLY = 1_000_000
#: So many questions in a row with no response at all mean that the rest would get none.
_MOST_SILENCES = 32


class EndpointJudge(Judge):
    kind, aliases = "http", ("https",)
    usage = "an http(s):// address"
    description = "a hosted service"
    entries = (
        *("field", "pattern", "scale", "chunk_tokens", "timeout", "price_per_call"),
        *("context_format", "headers", "body", "concurrency"),
    )
    is_remote = may_vary = True

    @classmethod
    def parse_target(cls, spec: str) -> str | None:
        return spec if spec.startswith(("http://", "https://")) else super().parse_target(spec)

    def __init__(self, file: JudgeFile) -> None:
        super().__init__(file)
        self._body, self._reader = typed(file.body or _BODY), AnswerReader(file)
        self.columns = templates.columns_in(file, _strings_in(self._body))
        self._url, self._headers = _address(file), _headers(file)
        self._shown = strip_login(file.target.partition("?")[0])
        self._loop, self._silences = BackgroundLoop(), 0

    @cached_property
    def key(self) -> str:
        """A new token is no new judge, but another host or model is."""
        written = self.file.model_dump(
            include={"judge", "headers", "body", "context_format", "chunk_tokens"}
        )
        code = source_key(templates.__name__)
        sent = [
            (name, _expand_variables(value))
            for name, value in (
                *parse_qsl(self.file.target.partition("?")[2]),
                *self.file.headers.items(),
            )
            if not any(map(SECRET_NAME.search, [name, *VARIABLE.findall(value)]))
        ]
        address = self._url.netloc.decode(), self._url.path
        return content_key(written, address, sent, self._reader.key, code)

    def describe(self) -> dict[str, Any]:
        return {"model": self._shown, "model_key": self.key, "server": self._shown}

    def rest(self) -> None:
        if self._loop.is_running:
            self._loop.stop(self._client.aclose)
            del self._client

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs each address, token and all
        limits = httpx2.Limits(max_connections=None)
        headers = httpx2.Headers({"content-type": "application/json"})
        headers.update(self._headers)
        return httpx2.AsyncClient(headers=headers, timeout=None, limits=limits)

    def answer(self, questions: Sequence[Question]) -> list[Verdict]:
        verdicts = dict(self._loop.each(self._verdict, set(questions), self.file.concurrency))
        return [verdicts[question] for question in questions]

    async def _verdict(self, question: Question) -> Verdict:
        if self._silences >= _MOST_SILENCES:
            return unanswered(GIVEN_UP)
        body = templates.filled_json(self._body, question, self.file.context_format)
        retry = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(lambda result: result[1] is not None),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=_compute_wait,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        verdict: Verdict = (await retry(self._try, body, question))[0]
        self._silences = 0 if verdict.seconds is not None else self._silences + 1
        return verdict

    async def _try(self, body: Any, question: Question) -> tuple[Verdict, float | None]:
        """With the seconds to wait before another try, if that is worth making."""
        started, wait = time.monotonic(), self.file.timeout or _WAIT
        try:
            async with asyncio.timeout(wait):
                response, text = await self._post(body)
        except TimeoutError:
            return unanswered(TIMED_OUT, no_answer_in(wait)), None
        except httpx2.ConnectError:
            return unanswered(UNREACHABLE), 0
        except httpx2.HTTPError as error:
            return unanswered("the connection was lost", type(error).__name__), 0
        verdict, pause = self._read(response, text, question)
        return replace(verdict, seconds=time.monotonic() - started), pause

    async def _post(self, body: Any) -> tuple[httpx2.Response, str]:
        content = bytearray()
        async with self._client.stream("POST", self._url, content=json.dumps(body)) as response:
            async for block in response.aiter_bytes():
                content += block
                if len(content) > _LONGEST_REPLY:
                    return response, f"(a reply of over {_LONGEST_REPLY:,} bytes)"
        return response, content.decode(errors="replace")

    def _read(
        self, response: httpx2.Response, text: str, question: Question
    ) -> tuple[Verdict, float | None]:
        status, answer = response.status_code, text
        if response.is_success:
            with suppress(ValueError, RecursionError):
                answer = json.loads(text)
            return self._reader.read(answer, question), None
        # An error page may print the request's headers, in encodings that cannot be blanked.
        is_safe = not self._reader.secrets or status in (400, 422)
        said = redacted(text, self._reader.secrets).split() if is_safe else []
        detail = " ".join([str(status), *said])
        if status in (408, 429) or status >= 500:
            pause = min(read_retry_after(response.headers) or 0, _LONGEST_PAUSE)
            return unanswered("the endpoint failed", detail), pause
        return unanswered(REFUSED, detail), None


def _compute_wait(state: tenacity.RetryCallState) -> float:
    asked: float = state.outcome.result()[1] if state.outcome else 0
    return asked + _FIRST_PAUSE * 2.0**state.attempt_number * random.uniform(0.25, 0.5)


def _expand_variables(text: str, escaping: bool = False) -> str:
    """Put each ${VARIABLE}'s value into *text*, percent-encoded if *escaping*."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1], "").strip()):
            raise AdversemError(f"A judge needs the environment variable {match[1]}. Set it.")
        return quote(found, safe="") if escaping else found

    return VARIABLE.sub(value, text)


def _address(file: JudgeFile) -> httpx2.URL:
    start, mark, query = file.target.partition("?")
    password = re.search(r"://(?:[^/@:]*:)?([^/]*)@", start)
    secrets = [value for name, value in parse_qsl(query) if SECRET_NAME.search(name)]
    if not all(map(VARIABLE.search, [*secrets, *(password.groups() if password else ())])):
        raise file.error(
            "the address holds a secret. Put it in the environment, and write ${NAME}."
        )
    login, at, place = start.rpartition("@") if password else ("", "", start)
    parts = _expand_variables(login, True), at, _expand_variables(place), mark
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL("".join(parts) + _expand_variables(query, escaping=True))
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65_536:
            return url
    raise file.error("that is no address. Write it like http://127.0.0.1:8000/judge.")


def _headers(file: JudgeFile) -> dict[str, str]:
    headers = {name: _expand_variables(value) for name, value in file.headers.items()}
    for name, value in headers.items():
        if SECRET_NAME.search(name) and not VARIABLE.search(file.headers[name]):
            raise file.error(f"{name} is a secret. Put it in the environment, and write ${{NAME}}.")
        if not re.fullmatch(r"[A-Za-z0-9_-]+:[ -~]*", f"{name}:{value}"):
            raise file.error(f"the header {name} holds a line break or an odd character.")
    return headers


def _strings_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for each in inner for text in _strings_in(each)]
    return [value] if isinstance(value, str) else []
