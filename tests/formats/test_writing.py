import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from cilner.data import Check, Document, Span, whole_text
from cilner.errors import InputError
from cilner.formats import WRITABLE, read, read_stream, write
from cilner.text.words import split_words

FLAT = {"conll", "conll-io", "conll-bilou", "conll-bioes", "huggingface", "spacy-json"}
ANNOTATED = [name for name in WRITABLE if name != "text"]
PIECES = [
    "Ann",
    "é",
    "中文",
    "😀",
    "12",
    "#",
    "=",
    "'",
    '"',
    ",",
    ";",
    "O",
    "-",
    "_x000D_",
    "\\n",
    "{",
]
PIECES += [" ", " ", " ", "  ", "\u00a0", "\u2028", "\u200b", "text", "-DOCSTART-"]
NESTED = Document("Bank of England", (Span(0, 15, "ORG"), Span(8, 15, "LOC")))


@st.composite
def documents(draw, name):
    pieces = PIECES if name.startswith("conll") else [*PIECES, "\n", "\r\n", "\t"]
    texts = st.lists(st.sampled_from(pieces), min_size=1, max_size=8).map("".join)
    text = draw(texts.filter(split_words))
    words, spans = split_words(text), []
    for label in draw(st.lists(st.sampled_from(["PER", "art-film/tv", "Straße"]), unique=True)):
        first = draw(st.integers(0, len(words) - 1))
        span = Span(words[first][0], words[draw(st.integers(first, len(words) - 1))][1], label)
        if name not in FLAT or not any(map(span.overlaps, spans)):
            spans.append(span)
    return Document(text, tuple(sorted(spans)))


def written(documents, name, notes=None):
    file = io.BytesIO()
    write(documents, file, name, (notes if notes is not None else []).append)
    return file.getvalue()


@pytest.mark.parametrize("name", ANNOTATED)
@settings(derandomize=True, deadline=None, max_examples=30, phases=[Phase.generate])
@given(st.data())
def test_texts_and_marks_round_trip(name, data):
    originals, notes = data.draw(st.lists(documents(name), min_size=1, max_size=4)), []
    with tempfile.TemporaryDirectory() as folder:
        write(originals, Path(folder, "out"), name, notes.append)
        back = list(read(Path(folder, "out"), on_note=notes.append))
    assert [Document(each.text, tuple(sorted(each.spans))) for each in back] == originals
    assert notes == []


@pytest.mark.parametrize("name", WRITABLE)
def test_no_documents_round_trip(tmp_path, name):
    write([], tmp_path / "out", name)
    assert list(read(tmp_path / "out")) == []


def test_json_lines_hold_everything():
    text = "Ann met Bo. Cy left."
    full = Document(
        text,
        (Span(0, 3, "PER"), Span(8, 10, "PER", 0.5)),
        (*whole_text(text, ["PER", "LOC"]), Check(0, 11, frozenset(["ACT"]))),
        rejected=(Span(4, 7, "PER"),),
        unsure=(Span(12, 14, "PER"),),
        id=7,
        meta={"a": [None]},
        author="ann",
        time="2020-01-01T00:00:00",
        ref="r1",
    )
    originals = [full, Document("", checks=()), Document("Hi")]
    content = written(originals, "jsonl")
    assert list(read_stream(io.BytesIO(content), "dump")) == originals
    first, second, _ = map(json.loads, content.splitlines())
    assert first["checked_for"] == ["LOC", "PER"]
    assert second == {"text": "", "spans": [], "checked_for": []}


def test_conll_keeps_split_text_as_it_is_and_splits_other_text():
    split, raw = Document("U.S. is big .", (Span(0, 4, "GPE"),)), Document("Go, now")
    assert written([split, raw], "conll-bilou").decode() == (
        "U.S.\tU-GPE\nis\tO\nbig\tO\n.\tO\n\n# text = Go, now\nGo\tO\n,\tO\nnow\tO\n\n"
    )


@pytest.mark.parametrize("name", sorted(FLAT))
def test_a_nested_span_that_tags_cannot_hold_is_reported(load, name):
    notes = []
    assert load(written([NESTED], name, notes))[0].spans == NESTED.spans[:1]
    assert [(note.place, note.kind) for note in notes] == [("document 1", "skipped")]
    assert "LOC 8-15 'England'" in notes[0].message


def test_neighbours_that_io_tags_join_are_reported(notes):
    written([Document("Ann Bo", (Span(0, 3, "PER"), Span(4, 6, "PER")))], "conll-io", notes)
    assert len(notes) == 2


@pytest.mark.parametrize("name", WRITABLE)
def test_a_guess_never_comes_back_as_a_mark(tmp_path, notes, name):
    guess = Span(0, 3, "PER", 0.5)
    write([Document("Ann ran", (guess,))], tmp_path / "out", name, notes.append)
    [back] = read(tmp_path / "out")
    assert back.spans == (guess,) or (not back.spans and "guesses" in notes[-1].message)


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", " =1", "a;=1", "#N/A"])
def test_text_never_becomes_a_formula(text):
    document = Document(text, (Span(0, len(text), "=A"),), id="=B")
    lines = written([document], "csv").decode("utf-8-sig").splitlines()
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in next(csv.reader(lines[1:])))
    assert f'{text}"' in lines[1]
    cells = load_workbook(io.BytesIO(written([document], "xlsx"))).active[2]
    assert (cells[7].value, {cell.data_type for cell in cells}) == (text, {"n", "s"})


def test_a_text_too_long_for_a_cell_is_reported(notes):
    written([Document("word " * 7000)], "xlsx", notes)
    assert "32,767" in notes[0].message


@pytest.mark.parametrize("name", ["jsonl", "brat"])
def test_a_failed_write_leaves_nothing_behind(tmp_path, name):
    def failing():
        yield NESTED
        raise OSError(28, "No space left on device")

    (tmp_path / "jsonl").write_text("before")
    with pytest.raises(InputError, match="No space left"):
        write(failing(), tmp_path / name, name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("jsonl", "before")]


def test_brat_stays_inside_a_new_folder(tmp_path):
    write([Document("a", id=name) for name in ("../up", "A", "a", "nul")], tmp_path / "out", "brat")
    names = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.txt")}
    assert names == {"out/0000001.txt", "out/A.txt", "out/a-3.txt", "out/0000004.txt"}
    with pytest.raises(InputError, match="new or empty folder"):
        write([], tmp_path / "out", "brat")
