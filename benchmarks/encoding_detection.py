"""How often each encoding detector gives back the text of a dataset or a web page.

    pip install charset-normalizer chardetng-py faust-cchardet
    python benchmarks/encoding_detection.py DATA [--locales /usr/share/locale]

English rows are Fool Me Twice's. Other languages are the messages of the system's translated
programs. A file is misread if it decodes without an error to other text than was saved.
"""

import argparse
import csv
import gettext
import gzip
import io
import json
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import cchardet
import chardet
import chardetng_py
import charset_normalizer

from adversem_core.errors import AdversemError
from adversem_core.text.files import open_text


def as_opened_here(data):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        said = ["was read as utf-8"]
        with suppress(AdversemError), open_text(Path(file.name), warn=said.append):
            return said[-1].split()[3].rstrip(",")
    return None


DETECTORS = {
    "chardet, as called here": as_opened_here,
    "chardet's defaults": lambda data: chardet.detect(data)["encoding"],
    "charset-normalizer": lambda data: charset_normalizer.detect(data)["encoding"],
    "chardetng": lambda data: chardetng_py.detect(data, allow_utf8=True),
    "faust-cchardet": lambda data: cchardet.detect(data)["encoding"],
}
LANGUAGES = {
    "cp1252": ("de", "es", "fr", "pt"),
    "cp1250": ("cs", "hu", "pl"),
    "cp1251": ("bg", "ru", "uk"),
    "mac_roman": ("de", "es", "fr"),
    "shift_jis": ("ja",),
}
SIZES = (3, 30, 300)


def is_encodable(text, encoding):
    return text.encode(encoding, "ignore").decode(encoding) == text


def read_english(data):
    lines = (data / "other/fool-me-twice-dev.jsonl").read_text(encoding="utf-8").splitlines()
    rows = map(json.loads, lines)
    passages = (each for row in rows for each in row["gold_evidence"] + row["retrieved_evidence"])
    return sorted({passage["text"] for passage in passages})


def read_messages(locales, language, encoding):
    messages = set()
    for path in (locales / language / "LC_MESSAGES").glob("[!i]*.mo"):  # iso_* are lists of names
        with path.open("rb") as stream, suppress(UnicodeError):
            messages.update(gettext.GNUTranslations(stream)._catalog.values())
    prose = (text for text in messages if 30 < len(text) < 200 and not re.search("[%\n]|--", text))
    return sorted(text for text in prose if not text.isascii() and is_encodable(text, encoding))


def write_table(texts, chance):
    pairs = zip(texts[::2], texts[1::2], strict=True)
    rows = [{"claim": claim, "evidence": evidence} for claim, evidence in pairs]
    if chance.random() < 0.5:
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    table = io.StringIO()
    csv.writer(table).writerows([rows[0], *(row.values() for row in rows)])
    return table.getvalue()


def make_cases(data, locales):
    """Yield the kind, the text and the encoding of each file."""
    chance, english = random.Random(0), read_english(data)
    plain = [text for text in english if text.isascii()]
    accented = [text for text in english if not text.isascii()]

    def among_plain(texts, rows, is_late=False):
        mixed = chance.choices(plain, k=2 * rows - len(texts))
        for text in texts:
            mixed.insert(len(mixed) if is_late else chance.randrange(len(mixed)), text)
        return write_table(mixed, chance)

    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"):
        for rows in SIZES * 10:
            texts = chance.sample(accented, chance.randint(1, 2))
            yield encoding[:6].rstrip("-").upper(), among_plain(texts, rows), encoding
    for encoding in ("utf-8", "cp1252", "mac_roman", "cp1250"):
        possible = [text for text in accented if is_encodable(text, encoding)]
        if encoding == "cp1250":
            possible = [text for text in possible if not is_encodable(text, "cp1252")]
        for rows in SIZES * 30 if encoding != "utf-8" else ():
            texts = chance.sample(possible, chance.randint(1, 2))
            yield (
                f"{encoding}, English with one or two such cells",
                among_plain(texts, rows),
                encoding,
            )
        for rows in SIZES * 10 if encoding != "utf-8" else ():
            text = among_plain(chance.choices(possible, k=rows), rows)
            yield f"{encoding}, English with half of its cells so", text, encoding
        for _ in range(10):
            text = among_plain(chance.sample(possible, 2), 8000, is_late=True)
            yield f"{encoding}, the first of them 2 MB in", text, encoding
    for encoding, languages in LANGUAGES.items():
        for language in languages:
            messages = read_messages(locales, language, encoding)
            for rows in SIZES * (20 // len(languages)):
                text = write_table(chance.choices(messages, k=2 * rows), chance)
                yield f"{encoding}, {' '.join(languages)}", text, encoding
    for path in sorted((data / "html").glob("*.html.gz")):
        page = gzip.decompress(path.read_bytes()).decode()
        yield "Web pages, UTF-8", page, "utf-8"
        unlabelled = re.sub(r"(?i)<meta[^>]*charset[^>]*>", "", page)
        text = unlabelled.encode("cp1252", "xmlcharrefreplace").decode("cp1252")
        yield "Web pages, cp1252 with no label", text, "cp1252"


def score(detect, data, text):
    try:
        read = data.decode(detect(data) or "no encoding")
    except (LookupError, UnicodeError):
        return "refused"
    return "right" if read.removeprefix("\ufeff") == text.removeprefix("\ufeff") else "misread"


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--locales", type=Path, default=Path("/usr/share/locale"))
    arguments = options.parse_args()
    results, seconds = defaultdict(Counter), Counter()
    for kind, text, encoding in make_cases(arguments.data, arguments.locales):
        data = text.encode(encoding)
        for row in (kind, "All"):
            results[row]["files"] += 1
        for name, detect in DETECTORS.items():
            started = time.process_time()
            outcome = score(detect, data, text)
            seconds[name] += time.process_time() - started
            for row in (kind, "All"):
                results[row][name, outcome] += 1
    results["All"] = results.pop("All")
    print(
        f"| Right (misread) | Files | {' | '.join(DETECTORS)} |\n|---|{'--:|' * (len(DETECTORS) + 1)}"
    )
    for kind, counts in results.items():
        cells = (f"{counts[name, 'right']} ({counts[name, 'misread']})" for name in DETECTORS)
        print(f"| {kind} | {counts['files']} | {' | '.join(cells)} |")
    print(f"| Seconds | | {' | '.join(f'{seconds[name]:.0f}' for name in DETECTORS)} |")


if __name__ == "__main__":
    main()
