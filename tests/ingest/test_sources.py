import bz2
import gzip
import hashlib
import json
import lzma
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pandas as pd
import pyarrow as pa
import pytest

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.ingest.files import public_datasets, unpacking
from adversem_core.ingest.pipeline import read_claims
from adversem_core.stages import RunFolder, ingest
from adversem_core.stages.preflight import check_new_run
from adversem_core.store.run import CLAIMS


def rows(*numbers):
    return [
        {"id": n, "claim": f"Zoë {n}.", "evidence": [f"One {n}.", "Two."], "label": "REFUTES"}
        for n in numbers
    ]


def lines(*numbers):
    return "".join(json.dumps(row) + "\n" for row in rows(*numbers)).encode()


def claims_in(dataset, **settings):
    return read_claims(Settings(ingest=settings), dataset).assigned.claims


def archived(form):
    def save(frame, path):
        (inner := path.with_name("inner")).mkdir()
        frame.to_csv(inner / "claims.csv", index=False)
        (inner / "._claims.csv").write_bytes(b"\0\5")
        shutil.move(shutil.make_archive(path, form, inner), path)

    return save


def compressed(compress):
    return lambda frame, path: path.write_bytes(compress(frame.to_csv(index=False).encode()))


def with_a_title_and_notes(frame, path):
    with path.open("wb") as stream, pd.ExcelWriter(stream, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Made in May"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Claims", index=False, startrow=3, startcol=1)
        book.sheets["Claims"]["A1"] = "Claims for May"


SAVERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": with_a_title_and_notes,
    "csv of arrays": lambda frame, path: pa.table(frame).to_pandas().to_csv(path, index=False),
    **{
        f"json by {orient}": lambda frame, path, orient=orient: frame.to_json(path, orient=orient)
        for orient in ("columns", "index", "split", "records", "table")
    },
    "json of lists": lambda frame, path: path.write_text(json.dumps(frame.to_dict("list"))),
    "json as jq writes it": lambda frame, path: path.write_text(
        "\n".join(json.dumps(row, indent=2) for row in frame.to_dict("records"))
    ),
    "gz": compressed(gzip.compress),
    "bz2": compressed(bz2.compress),
    "xz": compressed(lzma.compress),
    "zst": compressed(partial(pa.compress, codec="zstd", asbytes=True)),
    "gz three times": compressed(lambda text: gzip.compress(gzip.compress(gzip.compress(text)))),
    "zip": archived("zip"),
    "tar.gz": archived("gztar"),
}


@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_every_kind_of_file_gives_the_same_claims(tmp_path, save):
    save(pd.DataFrame(rows(1, 2)), tmp_path / "data")
    assert [(c.claim_id, c.claim, c.evidence, c.label) for c in claims_in(tmp_path / "data")] == [
        ("1", "Zoë 1.", ("One 1.", "Two."), "REFUTES"),
        ("2", "Zoë 2.", ("One 2.", "Two."), "REFUTES"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(lines(1, 2))[:-9], "Cannot unpack"),
        (gzip.compress(b"claim,label\nA,true\n"), "has no 'evidence' column"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(lines(1))))), "packed over 3"),
        (gzip.compress(b" " * 3_000_000), "200 times its size"),
        (b"PAR1 and no more", "as Parquet"),
        (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_file_that_the_user_knows(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(unpacking, "_BYTES_ALWAYS_ALLOWED", 1_000_000)
    (tmp_path / "mine.gz").write_bytes(content)
    with pytest.raises(AdversemError, match=message) as caught:
        claims_in(tmp_path / "mine.gz")
    assert str(tmp_path / "mine.gz") in str(caught.value)


def test_text_that_resembles_an_archive_is_read_as_text(tmp_path):
    text = "BZh9,claim,label,evidence\n1,It is hot.,SUPPORTS,".ljust(256) + "mustard is hot.\n"
    assert text.startswith("BZh") and text[257:262] == "ustar"
    (tmp_path / "claims.csv").write_text(text)
    assert [claim.evidence for claim in claims_in(tmp_path / "claims.csv")] == [
        ("mustard is hot.",)
    ]


def test_a_folder_grows_and_no_claim_moves(tmp_path):
    (tmp_path / "week=1").mkdir()
    (tmp_path / "week=1/a.jsonl").write_bytes(lines(*range(30)))
    for name in ("_SUCCESS", ".DS_Store", "README.md", "empty.csv"):
        (tmp_path / name).touch()
    run = RunFolder.create(tmp_path / "runs/weekly")
    ingest(run, Settings(), tmp_path)
    before = {claim.claim: claim.split for claim in run.read(CLAIMS)}
    renumbered = [{**row, "id": n} for n, row in enumerate(rows(*range(30, 60)))]
    pd.DataFrame(rows(29) + renumbered[:29]).to_parquet(tmp_path / "z.parquet")
    record = ingest(run, Settings(seed=1), tmp_path)
    claims = list(run.read(CLAIMS))
    assert {claim.claim: claim.split for claim in claims}.items() > before.items()
    assert (record.counts["claims"], record.counts["set_aside"]) == (59, 1)
    assert (claims[0].other_columns, claims[30].claim_id) == ({"week": "1"}, "z.parquet:0")
    assert [text.split()[0] for text in record.details["warnings"]] == [
        "README.md",
        "empty.csv",
        "Files",
    ]
    assert ingest(run, Settings(seed=1), tmp_path) == run.require_finished("ingest")
    elsewhere = claims_in(tmp_path, splits_from=run.location)
    assert [c.split for c in elsewhere] == [c.split for c in claims]
    with pytest.raises(AdversemError, match="is a run"):
        claims_in(run.location)


def test_a_file_with_other_column_names_is_not_skipped(tmp_path):
    (tmp_path / "1.jsonl").write_bytes(lines(1))
    (tmp_path / "2.csv").write_text("Satz,Beleg\nA,B\n")
    with pytest.raises(AdversemError, match=r"2\.csv has no 'claim' column"):
        claims_in(tmp_path)


def test_files_named_for_splits_keep_them_and_test_keeps_a_shared_row(tmp_path):
    (tmp_path / "a_train.jsonl").write_bytes(lines(1, 2))
    (tmp_path / "b_test.jsonl").write_bytes(lines(2, 3))
    reading = read_claims(Settings(), tmp_path)
    assert {c.claim_id: c.split for c in reading.assigned.claims} == {
        "1": "train",
        "2": "test",
        "3": "test",
    }
    assert [(row.file, row.row) for row in reading.set_aside] == [("a_train.jsonl", 2)]
    assert (
        claims_in(tmp_path / "b_test.jsonl")[0].split
        != claims_in(tmp_path / "b_test.jsonl")[1].split
    )


def test_an_object_or_a_prefix_on_s3(bucket):
    name, _, prefix = bucket.removeprefix("s3://").partition("/")
    for key, body in {"a.jsonl.gz": gzip.compress(lines(1)), "a.jsonl": lines(2)}.items():
        boto3.client("s3").put_object(Bucket=name, Key=f"{prefix}/in/{key}".lstrip("/"), Body=body)
    assert [claim.claim_id for claim in claims_in(f"{bucket}/in/")] == ["2", "1"]
    assert [claim.claim_id for claim in claims_in(f"{bucket}/in/a.jsonl")] == ["2"]
    with pytest.raises(AdversemError, match="There is no CSV"):
        claims_in(f"{bucket}/in/a.json")


def test_a_hugging_face_dataset_keeps_its_splits_and_class_names(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    for split, number in (("train", 0), ("validation", 1)):
        table = datasets.Dataset.from_list([{**rows(number)[0], "label": number}])
        named = table.cast_column("label", datasets.ClassLabel(names=["neutral", "entailment"]))
        named.to_parquet(tmp_path / f"repo/{split}.parquet")
    assert [(c.split, c.label) for c in claims_in(f"hf:{tmp_path}/repo")] == [
        ("train", "NOT_ENOUGH_INFO"),
        ("dev", "SUPPORTS"),
    ]


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_known_dataset_is_downloaded_checked_and_cached(tmp_path, site, monkeypatch):
    published = public_datasets.PublishedFile(
        f"{site}/dev.json", "test", hashlib.sha256(lines(1)).hexdigest()
    )
    monkeypatch.setitem(public_datasets.DATASETS, "averitec", (published,))
    monkeypatch.setattr(public_datasets, "user_cache_path", lambda name: tmp_path / "cache")
    with pytest.raises(AdversemError, match=r"Cannot download.*404.*Save it yourself as"):
        claims_in("AVeriTeC")
    (tmp_path / "site/dev.json").write_bytes(lines(2))
    with pytest.raises(AdversemError, match="did not give the published file"):
        claims_in("averitec")
    (tmp_path / "site/dev.json").write_bytes(lines(1))
    first = claims_in("averitec")
    (tmp_path / "site/dev.json").unlink()
    assert [(c.claim_id, c.split) for c in first] == [("1", "test")]
    assert claims_in("averitec") == first


def test_the_known_hashes_are_those_of_the_published_files(shared_data):
    files = {
        file.name: file
        for files in public_datasets.DATASETS.values()
        for file in files
        if file.sha256
    }
    assert all(file.is_intact(next(shared_data.rglob(name))) for name, file in files.items())


def test_a_file_that_changes_after_the_checks_is_read_again(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(lines(1))
    run = check_new_run(str(tmp_path / "run"), Settings(), (), path, None)
    path.write_bytes(lines(1, 2))
    assert ingest(run, Settings(), path).counts["claims"] == 2


def test_a_folder_of_partitions_links_and_differing_headers(tmp_path):
    (tmp_path / "data").mkdir()
    pd.DataFrame(rows(1)).to_parquet(tmp_path / "else", partition_cols=["label"])
    (tmp_path / "data/a").symlink_to(tmp_path / "else")
    (tmp_path / "data/loop").symlink_to(tmp_path / "data")
    (tmp_path / "data/README.txt").write_text("Text, summary of what is here\nand, more\n")
    (tmp_path / "data/test.csv").write_text("Assertion,evidence,label\nA.,B.,true\n")
    (tmp_path / "data/train.jsonl").write_bytes(lines(2))
    claims = claims_in(tmp_path / "data", columns={"claim": "Assertion"})
    assert [(c.claim, c.label) for c in claims] == [
        ("Zoë 1.", "REFUTES"),
        ("A.", "SUPPORTS"),
        ("Zoë 2.", "REFUTES"),
    ]
    assert [claim.split for claim in claims[1:]] == ["test", "train"]


def test_merged_cells_fill_down_and_a_sheet_of_counts_is_skipped(tmp_path):
    frame = pd.DataFrame(rows(1, 2, 3))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        frame.to_excel(book, sheet_name="Claims", index=False)
        frame.groupby("label").count().to_excel(book, sheet_name="Counts")
        book.sheets["Claims"].merge_cells("C2:C3")
    assert [c.evidence[0] for c in claims_in(tmp_path / "a.xlsx")] == ["One 1.", "One 1.", "One 3."]
