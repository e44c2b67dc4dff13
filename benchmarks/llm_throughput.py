"""The engine beside a bare AsyncOpenAI loop, and under a rate limit, on a scripted loopback server.

    python benchmarks/llm_throughput.py

The engine does all that it does in a run: its cache and its ledger are written to disk.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from openai import AsyncOpenAI

from adversem_core.config.settings import LlmSettings
from adversem_core.llm.calls import Call
from adversem_core.llm.engine import open_engine
from adversem_core.llm.prompt_templates import Prompts
from adversem_core.store.run import RunFolder

PORT = 18731
REPLY_TOKENS = 100


class Server:
    """Answers after a fixed time. A limit is enforced strictly, in each second of the clock."""

    def __init__(self, seconds, limits, tally):
        self.seconds, self.limits, self.tally = seconds, limits, tally
        self.used, self.window = Counter(), 0

    async def __call__(self, scope, receive, send):
        content, more = b"", True
        while more:
            part = await receive()
            content, more = content + part.get("body", b""), part.get("more_body")
        body = json.loads(content)
        prompt = sum(len(message["content"]) for message in body["messages"]) // 4
        load = {"requests": 1, "tokens": prompt + body["max_tokens"]}
        if int(time.monotonic()) != self.window:
            self.used, self.window = Counter(), int(time.monotonic())
        is_refused = any(self.used[unit] + load[unit] > n / 60 for unit, n in self.limits.items())
        self.used.update(load)
        headers = [(b"content-type", b"application/json")]
        for unit, limit in self.limits.items():
            values = {"limit": limit, "remaining": limit - self.used[unit], "reset": "1s"}
            headers += [
                (f"x-ratelimit-{n}-{unit}".encode(), str(v).encode()) for n, v in values.items()
            ]
        if is_refused:
            self.tally[0] += 1
            reply = {"error": {"code": "rate_limit_exceeded"}}
        else:
            self.tally[1] += load["tokens"]
            await asyncio.sleep(self.seconds)
            choice = {
                "message": {"role": "assistant", "content": "(a / b)"},
                "finish_reason": "stop",
            }
            reply = {
                "choices": [choice],
                "usage": {"prompt_tokens": prompt, "completion_tokens": 9},
            }
        await send(
            {
                "type": "http.response.start",
                "status": 429 if is_refused else 200,
                "headers": headers,
            }
        )
        await send({"type": "http.response.body", "body": json.dumps(reply).encode()})


@contextmanager
def serving(seconds, **limits):
    """Yields the number of calls refused and of tokens accepted."""
    tally = multiprocessing.Array("q", 2)
    options = {"host": "127.0.0.1", "port": PORT, "log_level": "error", "lifespan": "off"}
    server = Server(seconds, limits, tally)
    process = multiprocessing.Process(target=uvicorn.run, args=[server], kwargs=options)
    process.start()
    time.sleep(1)
    try:
        yield tally
    finally:
        process.kill()
        process.join()


def parse_calls(count):
    prompt = Prompts(None)["parse"]
    return [
        Call("parse", "m", prompt.fill(claim=f'"Claim {n}."'), REPLY_TOKENS) for n in range(count)
    ]


def engine_rate(count, concurrency):
    with tempfile.TemporaryDirectory() as folder:
        prices = {"m": {"input": 1, "output": 1}}
        settings = LlmSettings(
            cache=f"{folder}/cache", concurrency=concurrency, prices=prices, max_cost=1e6
        )
        calls, started = parse_calls(count), time.monotonic()
        with open_engine(settings, RunFolder.create(Path(folder, "run")).store) as engine:
            assert len(list(engine.map_unordered(engine.ask, calls))) == count
        return count / (time.monotonic() - started)


def bare_rate(count, concurrency):
    async def loop(calls):
        slots = asyncio.Semaphore(concurrency)
        async with AsyncOpenAI(max_retries=0) as client:

            async def ask(call):
                async with slots:
                    messages = [message._asdict() for message in call.messages]
                    await client.chat.completions.create(
                        model="m", messages=messages, max_tokens=300
                    )

            await asyncio.gather(*map(ask, calls))

    calls, started = parse_calls(count), time.monotonic()
    asyncio.run(loop(calls))
    return count / (time.monotonic() - started)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--repeats", type=int, default=3)
    repeats = range(options.parse_args().repeats)
    os.environ.update(OPENAI_BASE_URL=f"http://127.0.0.1:{PORT}/v1", OPENAI_API_KEY="none")
    print(
        "| Reply time | In flight | Bare loop, calls a second | Engine | Share |\n|--:|--:|--:|--:|--:|"
    )
    for seconds, concurrency, count in (
        (0.5, 16, 400),
        (0.5, 64, 1500),
        (0.1, 16, 1500),
        (0, 16, 2000),
    ):
        with serving(seconds):
            bare_rate(concurrency, concurrency)  # imports
            pairs = [
                (bare_rate(count, concurrency), engine_rate(count, concurrency)) for _ in repeats
            ]
        bare, engine = map(statistics.median, zip(*pairs, strict=True))
        print(
            f"| {seconds} s | {concurrency} | {bare:.0f} | {engine:.0f} | {engine / bare:.0%} |",
            flush=True,
        )
    print("\n| Limit for a minute | Share of it used | Calls refused |\n|---|--:|--:|")
    for unit, limit, count in (
        ("requests", 600, 300),
        ("requests", 3000, 1500),
        ("tokens", 2_000_000, 700),
    ):
        with serving(0.2, **{unit: limit}) as tally:
            rate = engine_rate(count, 64) * (tally[1] / count if unit == "tokens" else 1)
        print(
            f"| {limit:,} {unit} | {60 * rate / limit:.0%} | {tally[0]} of {count + tally[0]:,} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
