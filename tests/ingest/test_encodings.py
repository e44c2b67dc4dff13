import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_cli.main import main
from adversem_core.config.settings import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.dataset import read_dataset
from adversem_core.text.files import open_text

POLISH = "Zakład w Łodzi założył Paweł Żak."
PLAIN = "".join(f"Mill {n} opened in May.,It opened in the spring.,true\n" for n in range(50_000))


@pytest.fixture
def save(tmp_path):
    def save(claim, encoding, before=""):
        text = f"claim,evidence,label\n{before}{claim},It is so.,true\n"
        (path := tmp_path / "claims.csv").write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    ("claim", "encoding"),
    [
        (POLISH, "cp1250"),
        ("Paweł Żak founded the mill in Łódź.", "cp1250"),
        ("Мост через реку открыли весной.", "cp1251"),
        ("Le café de l’église a été fermé.", "mac_roman"),
        ("その橋は五月に開通しました。", "shift_jis"),
        ("Η γέφυρα άνοιξε την άνοιξη.", "cp1253"),
        ("Zoë sings.", "cp1252"),
        ("It’s “new” – and costs €5 or £4.", "cp1252"),
        ("The crème in São Paulo is at 20°C.", "cp1252"),
        *((POLISH, name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_text_is_read_as_it_was_saved_and_the_encoding_is_named(save, claim, encoding):
    dataset = read_dataset(save(claim, encoding), IngestSettings())
    assert [entry.claim for entry in dataset.entries] == [claim]
    (warning,) = dataset.warnings
    assert "was read as" in warning and "--encoding" in warning


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_be_megabytes_in(save, encoding):
    with open_text(save("The crème is Zoë’s.", encoding, PLAIN)) as stream:
        assert stream.read().endswith("The crème is Zoë’s.,It is so.,true\n")


def test_english_with_a_few_polish_names_is_not_passed_as_cp1252(save):
    path = save("The mill was founded in Łódź by Paweł Żak.", "cp1250", PLAIN[:5000] + "\n")
    with pytest.raises(AdversemError, match=r"'Łódź' if it is in cp1250, and '£ódŸ'.*--encoding"):
        read_dataset(path, IngestSettings())


@given(
    st.sampled_from(["", "+AGE-", "\x1b$B", "%PDF-", "MZ", '<meta charset="cp1251">', "~{<:~}"]),
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_utf8_is_never_read_as_anything_else(tmp_path_factory, opening, text, encoding):
    (path := tmp_path_factory.getbasetemp() / "any.txt").write_text(opening + text, encoding)
    with open_text(path, warn=pytest.fail) as stream:
        assert stream.read() == opening + text


@pytest.mark.parametrize("damage", [b"\xeb", b"\xc3", b"\x81"])
def test_damaged_utf8_is_refused_at_its_line(save, damage):
    path = save(POLISH, "utf-8")
    path.write_bytes(path.read_bytes() + b"Zo" + damage + b" sings.,Yes.,true\n")
    with pytest.raises(AdversemError, match=r"claims.csv, line 3: .*not valid utf-8"):
        read_dataset(path, IngestSettings())


@pytest.mark.parametrize(
    ("saved", "named"),
    [("iso8859-13", "ISO-8859-13"), ("utf-8-sig", "utf8"), ("utf-16", "utf-16-le")],
)
def test_a_named_encoding_is_used(save, capsys, saved, named):
    assert main(["inspect", str(save(POLISH, saved)), "--jsonl", "--encoding", named]) == 0
    printed = capsys.readouterr()
    assert (json.loads(printed.out)["claim"], printed.err) == (POLISH, "")


@pytest.mark.parametrize("command", ["inspect", "profile", "roles", "parse", "score"])
@pytest.mark.parametrize(
    ("named", "message"),
    [
        ("utf-8", "claims.csv, line 2: the text is not valid utf-8"),
        ("cp125", "'cp125' is not an encoding"),
        ("hex", "'hex' is not an encoding"),
    ],
)
def test_a_wrong_encoding_is_an_error_in_each_command(save, capsys, command, named, message):
    files = [str(save(POLISH, "cp1250"))] * (2 if command == "score" else 1)
    assert main([command, *files, "--encoding", named]) == 2
    assert message in capsys.readouterr().err
