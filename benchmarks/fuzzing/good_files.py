"""Sound datasets in each format, and each container that can hold them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook

ROWS = 12
_SHAPES = {
    "plain": lambda text, n: {
        "evidence": [text, "It is old."],
        "label": _label(n),
        "split": "test",
    },
    "rag": lambda text, n: {
        "question": "When?",
        "retrieved_contexts": [{"title": "Mill", "text": text}],
        "faithful": n % 2 == 0,
        "meta": {"user": n},
    },
    "aggrefact": lambda text, n: {"dataset": "Wice", "doc": text, "label": 1 - n % 2},
    "fever": lambda text, n: {"evidence": [[[1, 2, f"Mill_{n}", 0]]], "label": _label(n)},
    "retrieved": lambda text, n: {"evidence": [[f"Mill_{n}", 0, text, 0.5]], "label": _label(n)},
    "fm2": lambda text, n: {
        "gold_evidence": [{"section_header": "Summary", "text": text}],
        "wikipedia_page": "Mill",
        "label": _label(n),
    },
    "averitec": lambda text, n: {
        "questions": [{"question": "When?", "answers": [{"answer": text, "source_url": "None"}]}],
        "justification": "It says so.",
        "label": _label(n),
    },
}


def _label(n):
    return ("SUPPORTS", "REFUTES")[n % 2]


DATASETS = {
    name: [
        {
            "id": f"r{n}",
            "claim": f"Mill {n} opened, in 1900.",
            **shape(f"Mill {n} is from 1900.", n),
        }
        for n in range(ROWS)
    ]
    for name, shape in _SHAPES.items()
}
WIKI = [{"id": f"Mill_{n}", "lines": f"0\tMill {n} is from 1900 .\n1\t"} for n in range(ROWS)]
STORE = [{"claim_id": f"r{n}", "url": "mill", "url2text": ["It opened."]} for n in range(ROWS)]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _cells(rows):
    names = list(dict.fromkeys(name for row in rows for name in row))

    def cell(value):
        return json.dumps(value) if isinstance(value, dict | list) else value

    return [names, *([cell(row.get(name)) for name in names] for row in rows)]


def delimited(rows, delimiter=",", encoding="utf-8"):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(_cells(rows))
    return text.getvalue().encode(encoding)


def workbook(rows):
    book = Workbook()
    for row in _cells(rows):
        book.active.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet(rows):
    try:
        table = pa.Table.from_pylist(rows)
    except pa.ArrowException:  # a list of mixed types
        names, *cells = _cells(rows)
        table = pa.table({n: [str(row[i]) for row in cells] for i, n in enumerate(names)})
    pq.write_table(table, stream := io.BytesIO(), row_group_size=5)
    return stream.getvalue()


def _zip(rows):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", json_lines(rows[:5]))
        archive.writestr("b.jsonl", json_lines(rows[5:]))
    return stream.getvalue()


def _tar(rows):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, part in {"a.jsonl": rows[:5], "b.jsonl": rows[5:]}.items():
            member = tarfile.TarInfo(name)
            member.size = len(json_lines(part))
            archive.addfile(member, io.BytesIO(json_lines(part)))
    return stream.getvalue()


#: By the ending of the file's name.
CONTAINERS = {
    "jsonl": json_lines,
    "json": lambda rows: json.dumps(rows, indent=1).encode(),
    "wrapped.json": lambda rows: json.dumps({"data": rows}).encode(),
    "columns.json": lambda rows: json.dumps(
        {n: [r.get(n) for r in rows] for n in rows[0]}
    ).encode(),
    "csv": delimited,
    "utf16.csv": lambda rows: delimited(rows, ";", "utf-16"),
    "tsv": lambda rows: delimited(rows, "\t"),
    "xlsx": workbook,
    "parquet": parquet,
    "jsonl.gz": lambda rows: gzip.compress(json_lines(rows)),
    "jsonl.bz2": lambda rows: bz2.compress(json_lines(rows)),
    "jsonl.xz": lambda rows: lzma.compress(json_lines(rows), preset=0),
    "jsonl.zst": lambda rows: pa.compress(json_lines(rows), "zstd", asbytes=True),
    "zip": _zip,
    "tar": _tar,
}
