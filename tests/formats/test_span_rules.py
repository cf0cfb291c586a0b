import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cilner.data import Check, Document, Span
from cilner.errors import InputError
from cilner.formats import repair
from cilner.text.words import split_words


def line(text, *spans):
    keys = ("start", "end", "label", "text")
    return {"text": text, "spans": [dict(zip(keys, span, strict=False)) for span in spans]}


@pytest.mark.parametrize(
    ("text", "given_as", "stored", "reason"),
    [
        ("😀 Take aspirin", (8, 15, "D", "aspirin"), (7, 14), "UTF-16"),
        ("😀 Take aspirin", (8, 15, "D"), (7, 14), "UTF-16"),
        ("😀 Take aspirin or aspirin", (8, 15, "D", "aspirin"), (7, 14), "UTF-16"),
        ("Hi\r\nBo\r\nTake aspirin", (11, 18, "D", "aspirin"), (13, 20), "CRLF"),
        ("Hi\r\nBo\r\nTake aspirin", (11, 18, "D"), (13, 20), "CRLF"),
        ("😀\r\nTake aspirin", (8, 15, "D", "aspirin"), (8, 15), None),
        ("😀😀\r\nTake aspirin", (10, 17, "D", "aspirin"), (9, 16), "CRLF as one"),
        ("Ää öö Bo Bo", (10, 12, "D", "Bo"), (6, 8), "UTF-8 bytes"),
        ("Bo and Bo", (7, 8, "D", "Bo"), (7, 9), "inclusive"),
        ("Take some aspirin", (0, 4, "D", "aspirin"), (10, 17), "the words it quotes"),
        ("Take aspirin\n now", (4, 13, "D"), (5, 12), "trimmed"),
        ("Take aspirin now", (5, 9, "D"), (5, 12), "widened"),
        ("Cafe\u0301 Nero", (0, 4, "D"), (0, 5), "widened"),
        ("😀 Take aspirin", (7, 14, "D", "aspirin"), (7, 14), None),
        ("Hi\r\nBo\r\nTake aspirin", (13, 20, "D"), (13, 20), None),
        ("Take ibuprofen200mg daily", (5, 14, "D"), (5, 14), None),
        ("New\nYork", (0, 8, "D", "New\\nYork"), (0, 8), None),
    ],
)
def test_each_repair_is_made_and_reported(load, notes, text, given_as, stored, reason):
    [document] = load([line(text, given_as)], "a.jsonl")
    assert (document.text, document.spans) == (text, (Span(*stored, "D"),))
    assert [note.kind for note in notes] == (["repaired"] if reason else [])
    assert all(reason in n.message and n.place.endswith("a.jsonl, line 1") for n in notes)


def test_a_blank_span_is_refused_with_its_place(load, notes):
    documents = load([line("Fine"), line("Take aspirin\n now", (12, 13, "D"), (3, 3, "D"))])
    assert documents[1].spans == ()
    assert [(note.kind, note.place[-6:]) for note in notes] == [("refused", "line 2")] * 2


def test_a_span_that_cannot_be_placed_is_unsure_wherever_it_may_be(load, notes):
    [document] = load([line("Then so Bo met Bo", (0, 4, "PER", "Bo"))])
    assert document.spans == ()
    assert [span.key for span in document.unsure] == [
        (0, 4, "PER"),
        (8, 10, "PER"),
        (15, 17, "PER"),
    ]
    assert notes[0].kind == "refused"


def test_a_span_without_a_label_is_unsure_for_every_type_in_the_file(load):
    first, second = load([line("Ann", (0, 3, None)), line("Bo Rome", (0, 2, "A"), (3, 7, "B"))])
    assert first.unsure == (Span(0, 3, "A"), Span(0, 3, "B"))
    assert len(second.spans) == 2


@pytest.mark.parametrize(
    "span", [(0, 99, "D"), (-1, 4, "D"), (4, 2, "D"), (50, 55, "D", "gone"), (0.5, 4, "D")]
)
def test_bad_offsets_stop_the_reading_unless_spans_are_ignored(load, span):
    lines = [line(""), line("Take it", span), line("Take it")]
    with pytest.raises(InputError, match=rf"a\.jsonl, line 2: the span .*{span[0]}.*Correct"):
        load(lines, "a.jsonl")
    assert load(lines, texts_only=True) == [Document(""), Document("Take it"), Document("Take it")]


def test_overlaps_stay_and_duplicates_go(load, notes):
    [document] = load([line("Bank of England", (8, 15, "LOC"), (0, 15, "BANK"), (7, 15, "LOC"))])
    assert document.spans == (Span(8, 15, "LOC"), Span(0, 15, "BANK"))
    assert "twice" in notes[-1].message


def test_labels_that_differ_by_case_take_the_first_spelling(load, notes):
    documents = load([line("Ann", (0, 3, "PER")), line("Bo", (0, 2, " per"))])
    assert [document.spans[0].label for document in documents] == ["PER", "PER"]
    assert len(notes) == 1


def test_half_an_emoji_is_replaced_without_moving_spans(load):
    [document] = load([line("\ud83d Ann", (2, 5, "PER")) | {"meta": {"a": ["\udc00"]}}])
    assert document == Document("\ufffd Ann", (Span(2, 5, "PER"),), meta={"a": ["\ufffd"]})


@pytest.mark.parametrize(
    "document",
    [
        Document("Ann", checks=(Check(0, 9, frozenset("A")),)),
        Document("Ann", unsure=(Span(0, 9, "A"),)),
        Document("Ann", (Span(0, 3, "\x1b[2J"),)),
        Document("Ann", (Span(0, 3, " "),)),
        Document("Ann", (Span(0, 3, "A", float("nan")),)),
    ],
)
def test_documents_built_in_code_meet_the_same_rules(document):
    with pytest.raises(InputError, match=r"^document 7: "):
        repair(document, "document 7")


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.text("ab1 .(\r\n😀é\u0301\u200d中ก\u0e33²", max_size=12), st.data())
def test_repaired_spans_lie_on_words_and_every_change_is_noted(text, data):
    start = data.draw(st.integers(0, len(text)))
    document, notes = (
        Document(text, (Span(start, data.draw(st.integers(start, len(text))), "A"),)),
        [],
    )
    mended = repair(document, "here", notes.append)
    words = split_words(text)
    for span in mended.spans:
        assert span.start in {start for start, _ in words}
        assert span.end in {end for _, end in words}
    assert bool(notes) == (mended != document)
    assert repair(mended, "here") == mended
