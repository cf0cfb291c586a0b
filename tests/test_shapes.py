"""The span head sees how words are written, whatever the encoder makes of them."""

import shutil

import pytest
from transformers import AutoTokenizer, BertTokenizer

from cilner import Document, Project, Span
from cilner.model.span.model import SpanModel
from cilner.text.shapes import Shape, number_shape
from corpus import entities


@pytest.mark.parametrize(
    ("word", "shape"),
    [
        ("straße", Shape.LOWER),
        ("Élodie", Shape.TITLE),
        ("НАТО", Shape.UPPER),
        ("J", Shape.INITIAL),
        ("iPhone", Shape.MIXED),
        ("McKay", Shape.MIXED),
        ("1998", Shape.DIGITS),
        ("京", Shape.CASELESS),
        ("😀", Shape.SYMBOL),
    ],
)
def test_each_kind_of_word_has_its_shape(word, shape):
    assert number_shape(word, joined=False) == shape


def test_each_piece_has_its_words_shape_in_every_window(tiny_encoder):
    text = "Anna-xqz 42 " * 60
    by_word = {"Anna": Shape.TITLE, "42": Shape.DIGITS}
    by_word |= {"-": Shape.SYMBOL + len(Shape), "xqz": Shape.LOWER + len(Shape)}
    windows = SpanModel.from_pretrained(str(tiny_encoder)).cut(text)
    assert len(windows) > 1
    for window in windows:
        sizes = window.bounds[1:] - window.bounds[:-1]
        words = [text[start:end] for start, end in window.offsets.repeat(sizes, axis=0)]
        assert window.shapes.tolist() == [Shape.NO_WORD, *map(by_word.get, words), Shape.NO_WORD]


def test_case_tells_entities_apart_over_an_encoder_that_reads_none(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "uncased")
    vocabulary = AutoTokenizer.from_pretrained(folder).get_vocab()
    BertTokenizer(vocab=vocabulary, do_lower_case=True).save_pretrained(folder)
    words = ["bill", "mark", "rose", "will", "pat", "jack"]
    named = [Document(f"a {w.title()} took", (Span(2, 2 + len(w), "PER"),)) for w in words]
    with Project.create(tmp_path / "project", encoder=str(folder)) as project:
        project.import_documents("both", [*named, *(Document(f"a {w} took") for w in words)])
        project.update(accept=True, without=["stand-ins"])
        assert entities(project, "a Rose took") == [("Rose", "PER")]
        assert entities(project, "a rose took") == []
