"""Properties of splitting, windowing and decoding."""

from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from cilner import Check, Document, Span
from cilner.model.decode import decode_flat, decode_nested
from cilner.model.windows import Windower
from cilner.text.passages import PASSAGE_CHARACTERS, excerpt, excerpts, split_passages
from cilner.text.words import split_words

FRAGMENTS = [
    "Anna",
    "took",
    "zqxjkvbnmw",
    " ",
    " ",
    " ",
    ". ",
    "\r\n",
    "\n\n",
    "😀",
    "北京",
    "é",
    "42",
    "\xa0",
]
long_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=60).flatmap(
    lambda words: st.integers(1, 25).map(lambda times: "".join(words) * times)
)
scored_spans = st.lists(
    st.builds(
        lambda start, length, label, score: Span(start, start + length, label, score),
        st.integers(0, 20),
        st.integers(1, 6),
        st.sampled_from("ABC"),
        st.floats(0.05, 1),
    ),
    max_size=12,
)


@pytest.fixture(scope="module")
def windower(tiny_encoder):
    return Windower(Tokenizer.from_file(str(tiny_encoder / "tokenizer.json")), most_pieces=510)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Take ibuprofen200mg, now", ["Take", "ibuprofen", "200", "mg", ",", "now"]),
        ("北京 e\u0301t\xa0x", ["北", "京", "e\u0301t", "x"]),
        ("a👨\u200d👩\u200d👧\u200bb", ["a", "👨\u200d👩\u200d👧", "b"]),
    ],
)
def test_words(text, words):
    assert [text[start:end] for start, end in split_words(text)] == words


@given(st.text())
def test_words_are_in_order_hold_no_space_and_miss_no_letter(text):
    words = split_words(text)
    assert all(left[1] <= right[0] for left, right in pairwise(words))
    covered = "".join(text[start:end] for start, end in words)
    assert not any(character.isspace() for character in covered)
    assert list(filter(str.isalnum, covered)) == list(filter(str.isalnum, text))


@given(long_texts)
def test_passages_tile_the_text_and_never_split_a_line_end(text):
    passages = [text[start:end] for start, end in split_passages(text)]
    assert "".join(passages) == text
    assert all(len(p) <= PASSAGE_CHARACTERS and not p.endswith("\r") for p in passages)


@given(long_texts, st.integers(1, 30))
def test_every_span_belongs_to_exactly_one_window(windower, text, longest):
    words = split_words(text)
    expected = [(a[0], b[1]) for i, a in enumerate(words) for b in words[i : i + longest]]
    windows = windower.cut(text, longest)
    found = [tuple(span) for w in windows for span in w.characters(w.spans(longest)).tolist()]
    assert found == expected
    assert all(len(window.pieces) <= 510 for window in windows)


def test_raw_text_and_its_conll_form_read_alike(windower):
    (raw,), (spaced,) = (windower.cut(t, 8) for t in ("Bo (Paris).", "Bo ( Paris ) ."))
    assert raw.pieces.tolist() == spaced.pieces.tolist()


@given(scored_spans)
def test_flat_spans_never_overlap_and_are_among_the_nested_ones(spans):
    flat, nested = decode_flat(spans), decode_nested(spans)
    assert all(left.end <= right.start for left, right in pairwise(flat))
    assert set(flat) <= set(nested) <= set(spans)
    assert bool(flat) == bool(spans)
    assert decode_flat(reversed(spans)) == flat
    assert not any(a.start < b.start < a.end < b.end for a, b in combinations(nested, 2))


def test_a_likely_entity_wins_over_a_surer_one_inside_it():
    place = Span(8, 15, "LOC", 0.99)
    assert decode_flat([place, Span(0, 15, "BANK", 0.7)])[0].label == "BANK"
    assert decode_flat([place, Span(0, 15, "BANK", 0.3)]) == [place]


def test_nothing_yields_to_a_span_that_loses_itself():
    hospital, city = Span(0, 8, "ORG", 0.99), Span(12, 18, "LOC", 0.98)
    assert decode_flat([hospital, city, Span(0, 18, "ORG", 0.6)]) == [hospital, city]


def test_the_specific_type_wins_over_its_parent():
    spans = [Span(0, 5, "PER", 0.99), Span(0, 5, "POLITICIAN", 0.4)]
    assert decode_flat(spans, {"POLITICIAN": frozenset({"PER"})}) == spans[1:]
    assert decode_nested(spans) == spans


RANGES = st.lists(
    st.builds(
        lambda start, length, label: Span(start, start + length, label),
        *(st.integers(0, 30), st.integers(1, 10), st.sampled_from("AB")),
    ),
    max_size=6,
)


def said_of(spans, checked, unsure):
    checks = tuple(Check(own.start, own.end, frozenset(own.label)) for own in checked)
    return Document("ab  " * 10, tuple(spans), checks, tuple(spans[::2]), tuple(unsure))


@given(RANGES, RANGES, RANGES, st.sets(st.integers(1, 39), max_size=5))
def test_many_excerpts_at_once_are_those_taken_one_by_one(spans, checked, unsure, cuts):
    document, ranges = said_of(spans, checked, unsure), [*pairwise([0, *sorted(cuts), 40])][::-1]
    assert [*excerpts(document, ranges)] == [excerpt(document, *ends) for ends in ranges]


@given(RANGES, RANGES, RANGES)
def test_a_span_is_checked_inside_a_range_and_unsure_where_it_touches_one(spans, checked, unsure):
    document = said_of(spans, checked, unsure)
    for span in spans:
        ranges = document.checked_ranges(span.label)
        assert document.is_checked(span) == any(
            a <= span.start and span.end <= b for a, b in ranges
        )
        assert document.is_unsure(span) == any(
            span.overlaps(u) for u in unsure if u.label == span.label
        )
