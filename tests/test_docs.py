"""The manual's commands work, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

from cilner.cli import build_app
from corpus import MEDICINE, TRAVEL, sentences, write_jsonl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_MORE_THAN_FILES = ("app", "bench", "demo", "labelstudio")


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [content for kind, content in fenced if re.fullmatch(language, kind)]


def commands(page):
    lines = "".join(blocks(page, "|console|sh|bash")).replace("\\\n", " ").splitlines()
    typed = [line.removeprefix("$ ") for line in lines]
    return [shlex.split(line, comments=True)[1:] for line in typed if line.startswith("cilner ")]


@pytest.fixture
def desk(tmp_path, monkeypatch, tiny_encoder):
    """A working folder with the files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cilner.model.hub.ENGLISH_ENCODER", str(tiny_encoder))
    write_jsonl(tmp_path / "people.jsonl", sentences(TRAVEL, 100, ["PER", "LOC"]))
    write_jsonl(tmp_path / "drugs.jsonl", sentences(MEDICINE, 30, ["DRUG"]))
    (tmp_path / "notes.txt").write_text("Anna took aspirin in Paris.\n")
    return tmp_path


@pytest.mark.parametrize("name", ["README.md", "docs/commands.md"])
def test_a_walk_through_runs_from_top_to_bottom(name, desk, cli, capsys):
    for words in commands(ROOT / name):
        if words[0] not in NEEDS_MORE_THAN_FILES:
            cli(*words)
    assert (desk / "my-pipeline" / "config.cfg").is_file()
    for code in blocks(ROOT / name, "python"):
        exec(code, {})
    assert "LOC" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["spacy.md", "upkeep.md"])
def test_the_commands_for_a_trained_project_run(name, desk, cli, updated):
    words_of_each = [w for w in commands(ROOT / "docs" / name) if w[0] not in NEEDS_MORE_THAN_FILES]
    assert words_of_each
    for words in words_of_each:
        cli(*(updated if word in ("PROJECT", "my-project") else word for word in words))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_exists(page):
    for words in commands(page):
        command = typer.main.get_command(build_app())
        context = None
        while hasattr(command, "commands") and words[0] != "types":
            context = command.make_context("cilner", list(words), parent=context)
            command, words = command.commands[words[0]], words[1:]
            if not words:
                break
        if not hasattr(command, "commands"):
            command.make_context("cilner", list(words), parent=context)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = typer.main.get_command(build_app()).commands
    assert [name for name in names if f"cilner {name}" not in manual] == []
