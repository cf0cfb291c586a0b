"""Copies of marked passages, with other names in the marks."""

from hypothesis import given
from hypothesis import strategies as st

from cilner import Check, Document, Span
from cilner.data import whole_text
from cilner.train.mention_replacement import replace_mentions
from cilner.train.task import Task
from corpus import MEDICINE, sentences


def copies(documents, terms, seed=0):
    task = Task(["PER", "LOC", "DRUG"], [0.5, 0.5], documents, terms={"DRUG": terms})
    return replace_mentions(task, seed)


def quoted(document, spans):
    return [(document.text[span.start : span.end], span.label) for span in spans]


def test_a_term_takes_the_marks_place_and_all_that_follows_moves():
    text = "Bo took aspirin in Oslo today"
    marks = Span(0, 2, "PER"), Span(8, 15, "DRUG"), Span(19, 23, "LOC")
    document = Document(text, marks, whole_text(text, ["DRUG"]), (Span(24, 29, "LOC"),))
    (copy,) = copies([document], ["vitamin B12"])
    assert copy.text == "Bo took vitamin B12 in Oslo today"
    assert quoted(copy, copy.spans) == [("Bo", "PER"), ("vitamin B12", "DRUG"), ("Oslo", "LOC")]
    assert quoted(copy, copy.rejected) == [("today", "LOC")]
    assert copy.checks == whole_text(copy.text, ["DRUG"])


def test_a_mark_that_holds_another_or_the_edge_of_a_check_is_left_alone():
    nested = Document("Take Oslo salts", (Span(5, 15, "DRUG"), Span(5, 9, "LOC")))
    cut = Document("Take folic acid", (Span(5, 15, "DRUG"),), (Check(0, 10, frozenset({"DRUG"})),))
    assert copies([nested, cut], ["zinc"]) == []


@given(st.integers(0, 100), st.lists(st.sampled_from(["x", "é😀", "a long name"]), max_size=3))
def test_only_the_new_types_names_change(seed, terms):
    def outline(document):
        (drug,) = (span for span in document.spans if span.label == "DRUG")
        others = quoted(document, [span for span in document.spans if span != drug])
        return document.text[: drug.start], document.text[drug.end :], others

    def names(documents):
        return {name for d in documents for name, label in quoted(d, d.spans) if label == "DRUG"}

    documents = sentences(MEDICINE[:4], 5, ["PER", "LOC", "DRUG"], seed)
    made = copies(documents, terms, seed)
    assert [*map(outline, made)] == [*map(outline, documents)]
    assert {*terms} <= names(made) <= {*terms, *names(documents)}
