"""What can be checked of the docs without running them. scripts/check_docs.py runs them."""

import ast
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import yaml
from cyclopts import CycloptsError
from manual import PAGES, ROOT, anchors_of, blocks_of, prose_of

from adversem_cli.main import app
from adversem_core import Target, load_settings
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.service.service_file import Service

SOURCE = ("adversem_cli", "adversem_core", "adversem_prefect", "benchmarks", "infra")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def parse(arguments):
    app.parse_args(arguments, exit_on_error=False, print_error=False)


def flags_of(command):
    own = command.assemble_argument_collection() if command.default_command else ()
    below = (flags_of(command[name]) for name in command if not name.startswith("-"))
    return {name for argument in own for name in argument.names}.union(*below)


def leads_somewhere(target, page):
    path, _, anchor = target.partition("#")
    found = page.parent / path if path else page
    return found.exists() and (not anchor or anchor in anchors_of(found))


def test_the_checks_can_fail():
    for line in ("run --out x --no-such-flag", "generate", "run --out x --backend other"):
        with pytest.raises(CycloptsError):
            parse(line.split())
    assert not leads_somewhere("docs/labels.md#no-such-heading", PAGES[0])
    assert sum(len(block.commands) for page in PAGES for block in blocks_of(page)) > 30


@every_page
def test_a_pages_commands_parse(page):
    for block in blocks_of(page):
        for arguments in block.commands if block.language == "sh" else ():
            parse(arguments)


@every_page
def test_the_commands_in_a_pages_prose_exist_with_their_flags(page):
    for line in re.findall(r"`adversem ([a-z][^`]*)`", prose_of(page)):
        words = shlex.split(line)
        names, (*_, command), _ = app.parse_commands(words)
        assert names, line
        assert {word for word in words if word.startswith("--")} <= flags_of(command), line


def test_the_flags_that_our_pages_name_exist():
    """Pages that also name the flags of scripts and other programs are left out."""
    known = flags_of(app) | {"--help"}
    for page in PAGES:
        if page.stem not in ("results", "benchmarks", "install"):
            assert set(re.findall(r"`(--[a-z-]+)", prose_of(page))) - known == set(), page


@every_page
def test_a_pages_example_files_are_valid(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = Path("block.yaml")
    for block in blocks_of(page):
        if block.language == "python":
            ast.parse(block.text)
        elif block.language == "toml":
            tomllib.loads(block.text)
        elif block.language == "yaml":
            file.write_text(block.text, encoding="utf-8")
            entries = yaml.safe_load(block.text)
            if "judge" in entries:
                JudgeFile.from_spec(str(file))
            elif "datasets" in entries:
                Service.read(file)
            else:
                load_settings(file)


@every_page
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page))
    assert [target for target in targets if not leads_somewhere(target, page)] == []


def test_the_guide_to_attacks_uses_only_public_members_of_the_target():
    guide = (ROOT / "docs" / "guides" / "attack.md").read_text(encoding="utf-8")
    used = set(re.findall(r"\btarget\.(\w+)", guide))
    assert used == {name for name in vars(Target) if not name.startswith("_")}


def test_the_readme_lists_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\((docs/[\w/]+\.md)\)", prose_of(PAGES[0]))}
    assert linked == set(PAGES[1:])


def test_the_pages_that_the_source_names_exist():
    kinds = {".py", ".yaml", ".j2", ".md"}
    files = [file for name in SOURCE for file in (ROOT / name).rglob("*") if file.suffix in kinds]
    named = {
        target
        for file in files
        for target in re.findall(r"docs/[\w/]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
    }
    assert named
    assert [target for target in named if not leads_somewhere(target, PAGES[0])] == []
