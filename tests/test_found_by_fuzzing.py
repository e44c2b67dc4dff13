"""Files that once crashed or hung a reader, or lost rows. benchmarks/fuzzing/ looks for more."""

import io
import json
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adversem_core import AdversemError, load_settings
from adversem_core.config.settings import IngestSettings, LlmSettings
from adversem_core.ingest.dataset import read_dataset
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.predictions_file import PredictionsFileJudge
from adversem_core.llm.responses import read_response

ROW = {"claim": "The mill opened.", "evidence": "It opened in May.", "label": "SUPPORTS"}
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def read(path, wiki=None):
    return read_dataset(path, IngestSettings(), wiki)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda tar: tar[:1100],
        lambda tar: tar[:1030] + b"?" + tar[1031:],
        lambda tar: tar[:1024] + bytes(512) + tar[1536:],
        lambda tar: tar + tar,
    ],
    ids=["cut", "damaged header", "blank header", "joined"],
)
def test_a_tar_that_cannot_be_read_to_its_end_is_refused(tmp_path, write_rows, spoil):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name in ("a.jsonl", "b.jsonl"):
            tar.add(write_rows([{**ROW, "id": name}], name), name)
    (path := tmp_path / "claims.tar").write_bytes(stream.getvalue())
    assert len(read(path).entries) == 2
    path.write_bytes(spoil(stream.getvalue()))
    with pytest.raises(AdversemError, match=r"claims\.tar.*cut short or damaged"):
        read(path)


@pytest.mark.parametrize(
    ("place", "byte"),
    [(33, 1), (46, 0), (46, 0xC0), (52, ord("/"))],
    ids=["endless comment", "no name", "name not in UTF-8", "named as a folder"],
)
def test_a_zip_with_a_damaged_index_is_refused(tmp_path, place, byte):
    with zipfile.ZipFile(path := tmp_path / "claims.zip", "w") as archive:
        for name in ("é.json", "b.json"):
            archive.writestr(name, json.dumps([{**ROW, "id": name}]))
    assert len(read(path).entries) == 2
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\1\2") + place] = byte
    path.write_bytes(content)
    with pytest.raises(AdversemError, match=r"Cannot unpack .*claims\.zip"):
        read(path)


def test_a_dump_whose_zip_index_hides_a_shard_is_refused(tmp_path, write_rows):
    with zipfile.ZipFile(wiki := tmp_path / "wiki.zip", "w") as archive:
        for page in ("Dam", "Mill"):
            archive.writestr(f"{page}.jsonl", json.dumps({"id": page, "lines": "0\tIt opened ."}))
    claims = write_rows([{**ROW, "evidence": [[[1, 2, page, 0]]]} for page in ("Dam", "Mill")])
    assert len(read(claims, wiki).entries) == 2
    content = bytearray(wiki.read_bytes())
    content[content.index(b"PK\1\2") + 33] = 1  # an endless comment
    wiki.write_bytes(content)
    with pytest.raises(AdversemError, match=r"wiki\.zip.*index is damaged"):
        read(claims, wiki)


def test_a_workbook_of_an_unknown_zip_version_is_named(tmp_path):
    member = zipfile.ZipInfo("xl/workbook.xml")
    member.extract_version = 91
    with zipfile.ZipFile(path := tmp_path / "answers.xlsx", "w") as archive:
        archive.writestr(member, "")
    for reader in (read, lambda path: PredictionsFileJudge(JudgeFile.from_spec(f"file:{path}"))):
        with pytest.raises(AdversemError, match=r"answers\.xlsx"):
            reader(path)


def test_a_parameter_of_many_brackets_stays_text():
    assert LlmSettings(parameters={"stop": "[" * 3000}).parameters == {"stop": "[" * 3000}


def test_a_repeated_key_hides_no_row(tmp_path):
    (path := tmp_path / "claims.json").write_text(
        '{"a": ROW, "b": ROW, "a": ROW}'.replace("ROW", json.dumps(ROW))
    )
    with pytest.raises(AdversemError, match=r"claims\.json.*stands twice"):
        read(path)


def test_many_archive_links_before_a_word_are_text(write_rows):
    cell = "https://archive.example/1/https://www.mill.example " * 40 + "and notes"
    assert read(write_rows([{**ROW, "evidence": cell}])).entries[0].evidence == (cell,)


def test_a_pointer_to_an_endless_line_is_set_aside(write_rows):
    wiki = write_rows([{"id": "Mill", "lines": "0\tIt opened ."}], "wiki.jsonl")
    rows = [{**ROW, "evidence": [[[1, 2, "Mill", line]]]} for line in (0, float("inf"))]
    dataset = read(write_rows(rows), wiki)
    assert (len(dataset.entries), [row.row for row in dataset.set_aside]) == (1, [2])


def test_half_a_character_in_a_heading_can_be_stored(write_rows):
    assert read(write_rows([{**ROW, "cla\ud800im": None}])).columns["claim"].encode()


def test_parquet_values_that_python_or_json_lack(tmp_path):
    def with_column(values, kind):
        pq.write_table(pa.Table.from_pylist([ROW]).append_column("x", pa.array(values, kind)), path)
        return read(path)

    path = tmp_path / "claims.parquet"
    assert with_column([[[(b"a", 1)]]], pa.list_(pa.map_(pa.binary(), pa.int8()))).entries
    with pytest.raises(AdversemError, match=r"claims\.parquet"):
        with_column([2**62], pa.timestamp("us"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", f"{ALIASES}preset: *a40", "aliases"),
        ("a.yaml", "llm: &a {parameters: *a}", "aliases"),
        ("a.yaml", "preset: ccpu", "Did you mean 'cpu'"),
        ("a.yaml", 'seed: "\\U99999999"', ""),
        ("a.toml", f"seed = {'9' * 5000}", "digits"),
    ],
    ids=range(5),
)
def test_a_bad_config_file_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(AdversemError, match=f"{name}.*{message}"):
        load_settings(tmp_path / name)


def test_a_judge_file_in_json_keeps_its_emoji(tmp_path):
    messages = [{"role": "user", "content": "🙂 {claim}"}]
    (path := tmp_path / "judge.json").write_text(
        json.dumps({"judge": "llm:m", "messages": messages})
    )
    assert JudgeFile.from_spec(str(path)).messages[0].content == "🙂 {claim}"


def test_a_pattern_past_the_limits_of_re_is_named(tmp_path):
    (path := tmp_path / "judge.yaml").write_text("judge: llm:m\npattern: a{9999999999}")
    with pytest.raises(AdversemError, match=r"judge\.yaml.*no regular expression"):
        JudgeFile.from_spec(str(path))


@pytest.mark.parametrize("spec", ["~no-such-user/judge.yaml", "file:~no-such-user/answers.csv"])
def test_a_tilde_that_names_no_user_is_a_missing_file(spec):
    with pytest.raises(AdversemError, match="There is no file ~no-such-user"):
        PredictionsFileJudge(JudgeFile.from_spec(spec))


def test_a_dataset_whose_name_opens_with_a_tilde_is_read(write_rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read(write_rows([ROW], "~old.jsonl").name).entries


def test_an_absurd_count_of_tokens_is_no_count():
    body = {"choices": [{"message": {"content": "yes"}}], "usage": {"prompt_tokens": 10**400}}
    assert read_response(200, body, ()).tokens is None
