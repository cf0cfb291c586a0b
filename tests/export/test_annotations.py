"""What the pipe writes into a Doc, and how it gets on with other pipes."""

import pytest
import spacy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from spacy.util import ignore_error

HIRED = "Acme Inc hired Anna"
FOUND = ("Acme", "ORG", 0.9), ("Anna", "PER", 0.8)
RULE = {"label": "COMPANY", "pattern": "Acme Inc", "id": "acme"}


@pytest.fixture
def blank():
    return spacy.blank("en")


def pairs(spans):
    return [(span.text, span.label_) for span in spans]


def scored(spans):
    return [(span.text, span.label_, span._.cilner_score) for span in spans]


def add_ruler(nlp, **config):
    nlp.add_pipe("entity_ruler", config=config).add_patterns([RULE])


def test_an_earlier_ruler_wins_and_keeps_its_id(blank, add_finder):
    add_ruler(blank)
    add_finder(blank, *FOUND)
    doc = blank(HIRED)
    assert scored(doc.ents) == [("Acme Inc", "COMPANY", None), ("Anna", "PER", 0.8)]
    assert doc.ents[0].id_ == "acme"
    assert pairs(doc.spans["cilner"]) == [("Acme", "ORG"), ("Anna", "PER")]


def test_overwrite_removes_the_whole_of_an_entity_in_the_way(blank, add_finder):
    add_ruler(blank)
    add_finder(blank, *FOUND, overwrite_ents=True)
    doc = blank(HIRED)
    assert pairs(doc.ents) == [("Acme", "ORG"), ("Anna", "PER")]
    assert [(token.ent_iob_, token.ent_id_) for token in doc[:2]] == [("B", ""), ("O", "")]


@pytest.mark.parametrize(
    ("overwrite", "first"), [(False, ("Acme", "ORG")), (True, ("Acme Inc", "COMPANY"))]
)
def test_a_later_ruler_wins_only_if_it_overwrites(blank, add_finder, overwrite, first):
    add_finder(blank, *FOUND)
    add_ruler(blank, overwrite_ents=overwrite)
    assert pairs(blank(HIRED).ents) == [first, ("Anna", "PER")]


@pytest.mark.parametrize("overwrite", [False, True])
def test_blocked_tokens_and_other_entities_links_are_kept(blank, add_finder, overwrite):
    add_finder(blank, *FOUND, overwrite_ents=overwrite)
    doc = blank.make_doc(HIRED)
    doc.set_ents([Span(doc, 2, 3, "ACT", kb_id="Q1")], blocked=[doc[:1]], default="missing")
    assert [(e.text, e.kb_id_) for e in blank(doc).ents] == [("hired", "Q1"), ("Anna", "")]


@pytest.mark.parametrize("place", ["first", "last"])
def test_it_adds_to_spacys_own_ner_on_either_side(blank, add_finder, place):
    example = Example.from_dict(blank.make_doc(HIRED), {"entities": [(0, 8, "FIRM")]})
    spacy.util.fix_random_seed(0)
    blank.add_pipe("ner")
    add_finder(blank, ("Anna", "PER", 0.8))
    optimizer = blank.initialize(lambda: [example])
    for _ in range(15):
        blank.update([example], sgd=optimizer)
    pipes = [blank.get_pipe("cilner"), blank.get_pipe("ner")][:: 1 if place == "first" else -1]
    doc = pipes[1](pipes[0](blank.make_doc(HIRED)))
    assert pairs(doc.ents) == [("Acme Inc", "FIRM"), ("Anna", "PER")]


def test_nested_spans_go_to_the_group_each_with_its_own_score(blank, add_finder):
    add_finder(
        blank, ("Bank of England", "BANK", 0.7), ("England", "LOC", 0.9), ("England", "TEAM", 0.6)
    )
    doc = blank("The Bank of England closed.")
    assert pairs(doc.ents) == [("Bank of England", "BANK")]
    assert scored(doc.spans["cilner"]) == [
        ("Bank of England", "BANK", 0.7),
        ("England", "LOC", 0.9),
        ("England", "TEAM", 0.6),
    ]
    assert doc.spans["cilner"].attrs["scores"] == [0.7, 0.9, 0.6]
    assert [token.ent_iob_ for token in doc] == list("OBIIOO")


def test_a_span_that_cuts_a_token_grows_and_the_surer_of_two_wins(blank, add_finder):
    add_finder(blank, ("ibuprofen", "DRUG", 0.9), ("200mg", "DOSE", 0.7))
    doc = blank("Take ibuprofen200mg daily")
    assert scored(doc.ents) == [("ibuprofen200", "DRUG", 0.9)]
    assert pairs(doc.spans["cilner"]) == [("ibuprofen200mg", "DOSE"), ("ibuprofen200", "DRUG")]


def test_scores_survive_saving_a_doc(blank, add_finder):
    add_finder(blank, *FOUND)
    doc = blank(HIRED)
    packed = DocBin(store_user_data=True, docs=[doc]).to_bytes()
    copies = [
        Doc(blank.vocab).from_bytes(doc.to_bytes()),
        *DocBin(store_user_data=True).from_bytes(packed).get_docs(blank.vocab),
    ]
    for copy in copies:
        assert scored(copy.ents) == scored(copy.spans["cilner"]) == list(FOUND)
    assert scored(doc[2:].as_doc(copy_user_data=True).ents) == [FOUND[1]]


def test_two_pipes_coexist_and_names_can_be_changed(blank, add_finder):
    Span.set_extension("confidence", default=0.0, force=True)
    add_finder(blank, FOUND[0])
    add_finder(blank, FOUND[1], ("Acme", "ORG", 0.6), name="people")
    add_finder(blank, ("hired", "ACT", 0.7), name="acts", spans_key="sc", score_attr="confidence")
    doc = blank(HIRED)
    assert scored(doc.ents) == [FOUND[0], ("hired", "ACT", None), FOUND[1]]
    assert doc.ents[1]._.confidence == 0.7
    assert set(doc.spans) == {"cilner", "people", "sc"}


def test_a_failing_batch_goes_to_the_error_handler(blank, add_finder):
    add_finder(blank, *FOUND)
    texts = ["Anna", "poison", "Acme"]
    with pytest.raises(RuntimeError, match="out of memory"):
        list(blank.pipe(texts))
    blank.set_error_handler(ignore_error)
    assert [doc.text for doc in blank.pipe(texts, batch_size=1)] == ["Anna", "Acme"]


def test_any_spans_on_any_tokens_give_valid_entities(blank, add_finder):
    text = "Dr.  O'Neil's  5mg/kg\n\nU.S.-made (co-codamol) 😀ok"
    phrases = st.builds(
        lambda start, length, label, score: (text[start : start + length].strip(), label, score),
        st.integers(0, len(text) - 1),
        st.integers(1, 12),
        st.sampled_from("ABC"),
        st.floats(0.5, 1).map(lambda score: round(score, 2)),
    ).filter(lambda phrase: phrase[0])

    @settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
    @given(st.lists(phrases, min_size=1, max_size=8))
    def check(found):
        add_finder(blank, *found)
        doc = blank(text)
        blank.remove_pipe("cilner")
        assert doc.ents and set(scored(doc.ents)) <= set(scored(doc.spans["cilner"]))
        assert all(e.text == e.text.strip() and e._.cilner_score >= 0.5 for e in doc.ents)

    check()
