"""Nested output reports inner spans only as people mark them."""

from dataclasses import replace

import pytest

from cilner import Document, Span
from cilner.data import whole_text
from cilner.model.bundle import LabelSpec, Manifest
from cilner.model.tagger import Tagger
from cilner.update.nesting import with_nesting

TEXT = "the Bank of England"
ROWS = LabelSpec(7, "ORG", 0.1), LabelSpec(9, "LOC", 0.1)
BANK, PLACE = Span(4, 19, "ORG"), Span(12, 19, "LOC")
GUESSES = replace(BANK, score=0.9), replace(PLACE, score=0.6)


def marked(*spans, checked_for=("ORG", "LOC")):
    return Document(TEXT, spans, whole_text(TEXT, checked_for))


def nested(rows, candidates=GUESSES, least=0.5):
    manifest = Manifest("spans", 1, "tiny", "en", rows, nested_score=least)
    tagger = Tagger(Manifest.from_json(manifest.to_json(), ""), None)
    return [span.key for span in tagger.decode(candidates, nested=True)]


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([marked(BANK, PLACE)], [BANK, PLACE]),
        ([marked(BANK)], [BANK]),
        ([marked(BANK, checked_for=["ORG"])], [BANK, PLACE]),
        ([marked(BANK, PLACE), *[marked(BANK)] * 150], [BANK]),
    ],
    ids=["marked inside", "left unmarked", "never checked together", "one slip"],
)
def test_an_inner_type_follows_the_marks(documents, expected):
    assert nested(with_nesting(ROWS, (), documents)) == [span.key for span in expected]


def test_a_few_later_marks_do_not_overturn_it():
    earlier = with_nesting(ROWS, (), [marked(BANK, PLACE)])
    assert with_nesting(ROWS, earlier, [marked(BANK)] * 3) == earlier
    assert nested(with_nesting(ROWS, earlier, [marked(BANK)] * 100)) == [BANK.key]


def test_a_second_reading_of_one_name_is_no_inner_entity():
    others = Span(0, 19, "ORG", 0.8), Span(12, 19, "LOC", 0.3)
    assert nested(ROWS, [GUESSES[0], *others]) == [BANK.key]


def test_a_version_before_format_4_keeps_all_that_it_did():
    others = Span(0, 19, "ORG", 0.8), Span(12, 19, "LOC", 0.3)
    assert len(nested(ROWS, [GUESSES[0], *others], least=None)) == 3
