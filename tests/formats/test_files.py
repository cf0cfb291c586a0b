"""Files as people save them, folders, brat and DocBin."""

import bz2
import gzip
import io
import os
import subprocess
import sys

import pytest

from cilner.data import Document, Span
from cilner.errors import InputError
from cilner.formats import ReadOptions, detect, limits, read, read_stream

SAMPLES = {
    "jsonl": '{"text": "Café Müller"}\n{"text": "is open"}\n',
    "conll": "Café\tO\nMüller\tO\n\nis\tO\nopen\tO\n",
    "csv": "id,text\n1,Café Müller\n2,is open\n",
    "text": "Café Müller\nis open\n",
}
SAVED = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n\n{text}\n \n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
}
EXPECTED = [("Café Müller", []), ("is open", [])]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_however_it_was_saved(marks, tmp_path, name, saved):
    assert marks(SAVED[saved](SAMPLES[name]), "file.dat") == EXPECTED
    assert detect(tmp_path / "file.dat") == name


@pytest.mark.parametrize("name", SAMPLES)
def test_a_code_page_must_be_named(marks, name):
    content = f"\n{SAMPLES[name]}".encode("cp1252")
    with pytest.raises(InputError, match=r"old\.dat, line [23]: .*--encoding cp1252"):
        marks(content, "old.dat")
    assert marks(content, encoding="cp1252") == EXPECTED


@pytest.mark.parametrize(
    ("split", "texts"),
    [
        (None, ["One", " two\u2028too", "Three"]),
        ("paragraph", ["One\r\n two\u2028too", "Three"]),
        ("file", ["One\r\n two\u2028too\r\n\r\nThree\r\n"]),
    ],
)
def test_plain_text_is_split_as_asked_and_kept_verbatim(load, split, texts):
    assert load("One\r\n two\u2028too\r\n\r\nThree\r\n", split=split) == list(map(Document, texts))


def test_a_pipe_is_read_like_a_file():
    reader, writer = os.pipe()
    os.write(writer, SAMPLES["conll"].encode())
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        assert [each.text for each in read_stream(pipe, "input")] == ["Café Müller", "is open"]
    assert list(read_stream(io.BytesIO(), "input")) == []


@pytest.mark.parametrize(
    ("content", "name", "options", "cause"),
    [
        (bytes(range(256)) * 4, "a", {}, "not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "a.xls", {}, r"\.xlsx"),
        (b"PK\x03\x04 cut short", "a.xlsx", {}, "damaged"),
        (b"%PDF-1.4 cut short", "a.pdf", {}, "damaged"),
        (gzip.compress(b"words" * 99)[:-9], "a.gz", {}, "decompressed"),
        ("<?xml version='1.0'?><a/>", "a.xml", {}, "--format text"),
        ("not JSON", "a.jsonl", {}, "--format text"),
        ("words", "a", {"format": "docbin"}, "damaged"),
        ("words", "a", {"format": "word"}, "--format 'word' is not one of"),
        ("words", "a", {"split": "page"}, "--split"),
        ("words", "a", {"encoding": "zip"}, "--encoding"),
        ("T1\tPER 0 3\tAnn\n", "alone.ann", {}, "side by side"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(load, content, name, options, cause):
    with pytest.raises(InputError, match=cause):
        load(content, name, **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="gone: there is no such file"):
        list(read(tmp_path / "gone"))


def test_the_size_limit_counts_decompressed_bytes(load, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        load(gzip.compress(b"word\n" * 2**19))


def test_a_folder_gives_a_document_for_each_text_file(tmp_path, notes):
    (tmp_path / "more").mkdir()
    files = {
        "10.txt": b"Ten\nlines",
        "2.txt": b"Two",
        "more/a.jsonl": b'{"text": "Line"}',
        "logo.png": b"\x89PNG\r\n",
        "README.md": b"About",
        ".DS_Store": b"\0",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    documents = list(read(tmp_path, on_note=notes.append))
    assert documents == [
        Document("Two", id="2.txt"),
        Document("Ten\nlines", id="10.txt"),
        Document("Line"),
    ]
    assert [note.place for note in notes] == [str(tmp_path / n) for n in ("logo.png", "README.md")]


def test_brat(tmp_path, notes):
    (tmp_path / "a.txt").write_bytes(b"New\r\nYork and left or right arm")
    (tmp_path / "a.ann").write_text(
        "T1\tLOC 0 3;5 9\tNew York\nT2\tPART 14 18;28 31\tleft arm\nR1\tIn Arg1:T2 Arg2:T1\n"
    )
    (tmp_path / "b.txt").write_text("Not yet seen")
    first, second = read(tmp_path, on_note=notes.append)
    assert (first.spans, first.unsure) == ((Span(0, 9, "LOC"),), (Span(14, 31, "PART"),))
    assert (first.checks, second.checks) == (None, ())
    assert [note.kind for note in notes] == ["refused", "skipped"]
    assert [*read(tmp_path / "a.txt"), *read(tmp_path / "a.ann")] == [first, first]
    assert next(read(tmp_path, ReadOptions(texts_only=True))).spans == ()


def test_a_docbin_that_spacy_wrote(load):
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    words = ["Bank", "of", "England", "rose"]
    marked = Doc(Vocab(), words, [True] * 3 + [False], ents=["B-ORG", "I-ORG", "I-ORG", None])
    marked.spans["sc"] = [marked.char_span(8, 15, "LOC")]
    first, second = load(DocBin(docs=[marked, Doc(Vocab(), ["Hi"])]).to_bytes())
    assert first.spans == (Span(0, 15, "ORG"), Span(8, 15, "LOC"))
    assert first.unsure == (Span(16, 20, "LOC"), Span(16, 20, "ORG"))
    assert second == Document("Hi ", checks=())


def test_importing_the_formats_loads_no_heavy_library():
    heavy = {"torch", "spacy", "openpyxl", "pypdf", "numpy"}
    code = f"import sys, cilner.formats; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
