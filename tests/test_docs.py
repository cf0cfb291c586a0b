"""The manual's commands work, and its links lead somewhere."""

import re
import shlex
from functools import partial
from pathlib import Path

import pytest

from corpus import MEDICINE, TRAVEL, sentences, write_jsonl
from surface.listing import walk_commands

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
    (tmp_path / "terms.txt").write_text("aspirin\nbath salts\n")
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


@pytest.mark.parametrize("name", ["mentions.md", "spacy.md", "upkeep.md"])
def test_the_commands_for_a_trained_project_run(name, desk, cli, updated):
    words_of_each = [w for w in commands(ROOT / "docs" / name) if w[0] not in NEEDS_MORE_THAN_FILES]
    assert words_of_each
    for words in words_of_each:
        cli(*(updated if word in ("PROJECT", "my-project") else word for word in words))


@pytest.fixture(scope="module")
def parse():
    """Reads a command line down to its last sub-command, and runs nothing."""
    every = dict(walk_commands())
    for command in every.values():
        command.callback = None
    return partial(every["cilner"].main, prog_name="cilner", standalone_mode=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_to_its_heading(page, parse):
    for words in commands(page):
        parse(words)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_a_mistake_in_a_sub_command_does_not_parse(parse):
    with pytest.raises(Exception, match="No such option"):
        parse(["types", "p", "add", "DRUG", "--shade", "1"])


def test_every_command_and_sub_command_is_in_the_manual():
    """The generated reference does not count."""
    manual = "".join(page.read_text("utf-8") for page in PAGES if page.name != "cli.md")
    # These take the project before their sub-command.
    manual = re.sub(r"(cilner (?:types|rules)) (PROJECT|my-project)", r"\1", manual)
    assert [words for words, _ in walk_commands() if words not in manual] == []
