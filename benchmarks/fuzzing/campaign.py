"""What the fuzzers share: the clock, the findings, and ways to spoil input."""

import argparse
import signal
import sys
import time
import traceback
from collections import Counter
from itertools import count
from random import Random

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

_LONGEST_CASE = 10  # seconds of CPU
_TROUBLE = (
    *(
        b'"',
        b"'",
        b"\\",
        b",",
        b"\t",
        b"\r",
        b"\n",
        b"\0",
        b"\xff",
        b"\xef\xbb\xbf",
        b"\xe2\x80\xa8",
    ),
    *(
        b"{",
        b"}",
        b"[",
        b"]",
        b": ",
        b"- ",
        b"? ",
        b"&a ",
        b"*a",
        b"!!",
        b"\\ud800",
        b"\\U99999999",
    ),
    *(b"NaN", b"1e999", b"-1", b"9" * 5000, b"[" * 3000, b" " * 20_000),
)
_ODD = (
    "",
    " ",
    "nan",
    "\ud800",
    "\0",
    "[",
    "{}",
    "['a' 'b']",
    "²",
    "٣",
    "9" * 5000,
    "~x/y",
    "a{9999999999}",
)
_REPEATED = ("www.a", "[", "(", "['a' ", '["a"]', "` ", "-LRB- ` ", "a.", " ", "1,", "{a}", "\n")

TEXT = (
    st.text(max_size=20)
    | st.sampled_from(_ODD)
    | st.sampled_from(_REPEATED).map(lambda piece: piece * 3000 + " x")
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.just(10**400),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


class Hang(BaseException):
    """Not an Exception, so that no reader can catch it."""


def spoilt(content: bytes, random: Random) -> bytes:
    """*content* with one change."""
    start = random.randrange(len(content) + 1)
    end = start + random.choice((0, 1, 1, 2, 8, 40))
    repeated = content[start:end] * random.choice((2, 2000))
    middle = random.choice(
        (b"", random.choice(_TROUBLE), random.randbytes(end - start), repeated, None)
    )
    return content[:start] if middle is None else content[:start] + middle + content[end:]


def with_one_part(document, value, random: Random):
    """*document* with *value* in place of some part of it, or of a key, or without that part."""
    if not document or not isinstance(document, dict | list) or random.random() < 0.15:
        return value
    copy = document.copy()
    key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if random.random() > 0.15:
        copy[key] = with_one_part(copy[key], value, random)
    elif (part := copy.pop(key)) and isinstance(copy, dict) and isinstance(value, str):
        copy[value] = part
    return copy


def fuzz(description: str, checks: dict) -> None:
    """Each check takes a drawn value, a drawn text and a generator, and returns how the case ended."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    options = parser.parse_args()
    endings, findings, random = Counter(), {}, Random(options.seed)

    def hang(*_):
        raise Hang(f"no end in {_LONGEST_CASE} seconds")

    def try_each(value, text):
        for name in options.only if time.process_time() < deadline else ():
            signal.setitimer(signal.ITIMER_VIRTUAL, _LONGEST_CASE)
            try:
                ending = checks[name](value, text, random)
            except (Exception, Hang) as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = [f for f in frames if "adversem" in f.filename or f in frames[:2]][-1]
                kind = (
                    str(error).partition("; ")[0][:60] if isinstance(error, AssertionError) else ""
                )
                where = f"{type(error).__name__} {kind} at {place.filename}:{place.lineno}"
                said = " ".join([str(error)[:300], *getattr(error, "__notes__", ())])
                findings.setdefault(where, f"{name}: {said!a}")
                ending = "FAULT"
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            endings[name, ending] += 1

    signal.signal(signal.SIGVTALRM, hang)
    drawing = settings(
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    deadline, rounds = time.process_time() + options.seconds, count(options.seed * 1_000_000)
    while time.process_time() < deadline:
        seed(next(rounds))(
            drawing(given(VALUES, TEXT)(lambda value, text: try_each(value, text)))
        )()
    for name in options.only:
        print(
            f"{name:16}",
            ", ".join(f"{n:,} {end}" for (of, end), n in endings.items() if of == name),
        )
    for where, example in findings.items():
        print(f"\n{where}\n  {example}")
    print(f"\n{endings.total():,} cases, {len(findings)} kinds of fault")
    sys.exit(bool(findings))
