"""Output goes where and how it was asked."""

import csv
import io
import json

import pytest
from openpyxl import load_workbook

from cilner import Document, Project, Span
from cilner.data import whole_text
from cilner.errors import InputError
from cilner.formats import detect, read, write
from cilner.formats.rows import ROW_FORMATS, write_rows

TEXT = "Ann met Bo"
MARKED = Document(TEXT, (Span(0, 3, "PER"), Span(8, 10, "PER")), id="a-1", meta={"n": [1, "é"]})


class Capitals:
    """Stands in for a model, since nothing is learnt here."""

    def predict(self, texts, nested=False):
        return ([Span(0, 3, "PER", 0.5)] for _ in texts)


@pytest.fixture
def filled(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setattr(Project, "tagger", lambda *args, **options: Capitals())
    with Project.create(tmp_path / "project", encoder=str(tmp_path)) as project:
        project.import_documents("notes", [MARKED, Document("Unread", checks=())])
        yield project


COMMANDS = [
    "dump {project} -o {path}",
    "dump {project} --format conll -o {path}",
    "dump {project} --format brat -o {path}",
    "predict {project} --output {path}",
    "mentions {project} --output {path}",
    "drift {project} --html {path}",
    "export {project} {path}",
    "backup {project} {path}",
    "bench report results.json --out {path}",
    "bench compare corpus --work {path}",
    "bench compare corpus --work work --results {path}",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_writes_over_a_project(cli, filled, tmp_path, command):
    (tmp_path / "link.jsonl").symlink_to(filled.path / "project.db")
    (tmp_path / "folder").symlink_to(filled.path)
    for name in ("project/project.db", "link.jsonl", "folder/versions/v1/manifest.json"):
        words = [w.format(project=filled.path, path=tmp_path / name) for w in command.split()]
        assert "keeps its own data" in cli(*words, fails=True, stdin="Hi").stderr
    assert len(list(Project(filled.path).dump())) == 2


@pytest.mark.parametrize("name", ["project.db-wal", "PROJECT.DB", "cache/x/../y", "versions/a"])
def test_a_project_is_guarded_from_any_writer(filled, tmp_path, name):
    (tmp_path / "disk").mkdir()
    (filled.path / "versions").symlink_to(tmp_path / "disk")
    with pytest.raises(InputError, match="keeps its own data"):
        write([MARKED], filled.path / name)
    write([MARKED], filled.path / "marks.jsonl")
    assert list(read(filled.path / "marks.jsonl")) == [MARKED]


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.XLSX", "xlsx"), ("a.csv", "csv"), ("a.tsv", "csv"), ("a.conll", "conll"), ("a", "jsonl")],
)
def test_the_extension_chooses_a_dumps_format(cli, filled, tmp_path, name, format):
    cli("dump", filled, "-o", tmp_path / name)
    assert detect(tmp_path / name) == format
    assert next(read(tmp_path / name)).spans == MARKED.spans


def test_a_format_that_was_named_beats_the_extension(cli, filled, tmp_path):
    assert ".jsonl, " in cli("dump", filled, "-o", tmp_path / "a.docx", fails=True).stderr
    assert not (tmp_path / "a.docx").exists()
    cli("dump", filled, "-o", tmp_path / "a.docx", "--format", "json")
    assert json.loads((tmp_path / "a.docx").read_text("utf-8"))[0]["text"] == TEXT


def test_the_extension_chooses_the_format_of_predictions(cli, filled, tmp_path):
    cli("predict", filled, "--output", tmp_path / "a.csv", stdin=TEXT)
    [row] = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert (row["words"], row["score"]) == ("Ann", "0.5")
    refusal = cli("predict", filled, "--output", tmp_path / "a.conll", stdin=TEXT, fails=True)
    assert ".csv" in refusal.stderr


@pytest.mark.parametrize("flags", [[], ["--compact"]])
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_a_table_reads_back_whole(cli, filled, tmp_path, name, flags):
    assert not cli("dump", filled, "-o", tmp_path / name, *flags).stderr
    checks = whole_text(TEXT, ["PER"])
    assert list(read(tmp_path / name)) == [
        Document(TEXT, MARKED.spans, checks, id=MARKED.id, meta=MARKED.meta),
        Document("Unread", checks=()),
    ]


def test_a_huge_table_is_announced_first_and_a_compact_one_grows_with_the_input():
    long = Document("Ann " * 2000, tuple(Span(n, n + 3, "PER") for n in range(0, 8000, 4)))
    file, sizes = io.BytesIO(), []
    write([long], file, "csv", lambda note: sizes.append((file.tell(), note.message)))
    [(size, message)] = sizes
    assert size < 100
    assert "15 MB" in message and "--compact" in message
    write([long], file := io.BytesIO(), "csv", sizes.append, compact=True)
    assert len(sizes) == 1
    assert file.tell() < 20 * len(long.text)


@pytest.mark.parametrize("name", ROW_FORMATS)
def test_rows_keep_their_values_and_never_run(tmp_path, name):
    columns = {"id": object, "=name": str, "score": float}
    rows = [[10**17 + 1, "=1+1", 0.5], [{"a": 1}, "@x", None]]
    write_rows(columns, iter(rows), path := tmp_path / f"a.{name}")
    if name == "xlsx":
        cells = [cell for row in load_workbook(path).active for cell in row]
        assert "f" not in {cell.data_type for cell in cells}
        assert [cell.value for cell in cells[3:6]] == [str(rows[0][0]), "=1+1", 0.5]
    elif name in ("csv", "tsv"):
        lines = path.read_text("utf-8-sig").splitlines()
        back = list(csv.reader(lines, "excel" if name == "csv" else "excel-tab"))
        assert [row[1] for row in back] == ["'=name", "'=1+1", "'@x"]
    elif name == "parquet":
        table = pytest.importorskip("pyarrow.parquet").read_table(path)
        assert table["score"].to_pylist() == [0.5, None]
    else:
        assert json.dumps(dict(zip(columns, rows[1], strict=True))) in path.read_text("utf-8")
