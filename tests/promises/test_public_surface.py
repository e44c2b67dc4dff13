import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import public_surface
import pytest

import adversem_core
from adversem_core.api import TABLES
from adversem_core.records import build_schema

ROOT = Path(__file__).parents[2]
RECORD = public_surface.RECORD.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def surface():
    return public_surface.describe_code()


def test_nothing_that_a_release_offered_is_gone_or_changed(surface):
    lost = public_surface.find_breaks(RECORD, surface)
    assert not lost, "Programs rely on these. Keep the old form working:\n" + "\n".join(lost)


def test_the_record_holds_what_the_docs_show_and_no_more(surface):
    documented = public_surface.format_record(public_surface.keep_documented(surface))
    assert public_surface.list_facts(RECORD) == public_surface.list_facts(documented), (
        "Once released, what the docs show must work for ever. If that is meant, record it with\n"
        "  python tests/support/public_surface.py"
    )


@pytest.mark.parametrize(
    ("heading", "old", "new"),
    [
        ("command adversem run", "--max-cost", "--budget"),
        ("command adversem run", " | 'hybrid'", ""),
        ("command adversem run", "--limit", "--limit (required)"),
        ("settings > train", "steps", "updates"),
        ("python Label", "= 'REFUTES'", "= 'refuted'"),
        ("python Run", "variants", "rows"),
        ("table predictions", "score: double", "score: string"),
        ("exit codes", "130", "131"),
    ],
)
def test_a_change_to_what_the_docs_show_is_found(surface, heading, old, new):
    changed = {heading: [entry.replace(old, new) for entry in surface[heading]]}
    assert public_surface.find_breaks(RECORD, surface | changed)


def test_what_the_docs_do_not_show_is_left_out():
    surface = {"python Run": ["claims", "undocumented"]}
    assert public_surface.keep_documented(surface) == {"python Run": ["claims"]}


def original(claim: str, limit: int = 1, *, seed: int | None = None): ...
def extended(claim: str | Path = "", limit: int = 1, *, seed: int | None = None, more: int = 0): ...
def renamed(text: str, limit: int = 1, *, seed: int | None = None): ...
def shifted(claim: str, more: int = 0, limit: int = 1, *, seed: int | None = None): ...
def demanding(claim: str, limit: int = 1, *, seed: int | None = None, more: int): ...
def narrowed(claim: str, limit: int = 1, *, seed: int = 0): ...
def other_default(claim: str, limit: int = 2, *, seed: int | None = None): ...


@pytest.mark.parametrize("later", [extended, renamed, shifted, demanding, narrowed, other_default])
def test_a_breaking_change_is_distinguished_from_an_addition(later):
    before, now = ({"f": public_surface.describe_signature(each)} for each in (original, later))
    breaks = public_surface.find_breaks(public_surface.format_record(before), now)
    assert bool(breaks) == (later is not extended)


def test_type_checkers_see_the_names_that_programs_get():
    tree = ast.parse(Path(adversem_core.__file__).read_text(encoding="utf-8"))
    (block,) = (node for node in tree.body if isinstance(node, ast.If))
    typed = {n.name: getattr(import_module(i.module), n.name) for i in block.body for n in i.names}
    assert typed == {name: getattr(adversem_core, name) for name in adversem_core.__all__}


def test_a_light_name_imports_nothing_heavy():
    program = "import sys; from adversem_core import AdversemError, Label; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pyarrow", "pydantic", "penman", "spacy", "torch", "prefect"} & set(loaded)


def test_docs_examples_and_cards_import_public_names_alone():
    places = ("README.md", "docs/**/*.md", "examples/**/*.py", "adversem_core/**/*.md.j2")
    for path in (path for place in places for path in ROOT.glob(place)):
        text = path.read_text(encoding="utf-8")
        private = r"(?m)^\s*(?:from|import) (?:adversem_core\.|adversem_cli|adversem_prefect)"
        assert not re.search(private, text), path
        for names in re.findall(r"from adversem_core import (\([^)]*|[\w, ]+)", text):
            assert set(re.findall(r"\w+", names)) <= set(adversem_core.__all__), path


def test_the_page_on_python_names_all_that_is_public():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    members = " ".join(public_surface.MEMBERS.values()).split()
    assert [name for name in [*adversem_core.__all__, *members] if f"`{name}" not in page] == []


@pytest.mark.parametrize("name", TABLES)
def test_the_page_on_tables_has_each_column_with_its_type(name):
    page = (ROOT / "docs" / "tables.md").read_text(encoding="utf-8")
    section = page.split(f"\n## {name}\n")[1].split("\n## ")[0]
    words = {"string": "text", "int64": "integer", "double": "number", "bool": "boolean"}

    def kind(column):
        is_list = hasattr(column.type, "value_type")
        word = words[str(column.type.value_type if is_list else column.type)]
        return "list of " * is_list + word + " or null" * column.nullable

    expected = [(column.name, kind(column)) for column in build_schema(TABLES[name].kind)]
    assert re.findall(r"(?m)^\| `(\w+)` \| ([\w ]+) \|", section) == expected
