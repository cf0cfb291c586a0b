"""What the pipe writes into a Doc, and how it gets on with other pipes."""

import numpy
import pytest
import spacy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from spacy.util import ignore_error

from cilner.export.retokenize import split_at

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


LINK = "Take ibuprofen200mg daily. See https://example.org/drugs/list now"
INSIDE = ("ibuprofen", "DRUG", 0.9), ("200mg", "DOSE", 0.7), ("drugs", "DRUG", 0.6)


def test_tokens_are_split_so_that_entities_keep_their_offsets(blank, add_finder):
    blank.add_pipe("sentencizer")
    blank.add_pipe("span_ruler").add_patterns([{"label": "WHEN", "pattern": "now"}])
    add_finder(blank, *INSIDE)
    doc = blank(LINK)
    assert doc.text == LINK and scored(doc.ents) == scored(doc.spans["cilner"]) == list(INSIDE)
    assert [sentence[0].text for sentence in doc.sents] == ["Take", "See"]
    assert pairs(doc.spans["ruler"]) == [("now", "WHEN")]


def test_a_split_keeps_the_parse_the_tags_and_the_tensor(blank, add_finder):
    add_finder(blank, ("aspirin", "DRUG", 0.9))
    doc = Doc(
        blank.vocab,
        words=["Take", "x/aspirin/y", "Stop", "now"],
        heads=[0, 0, 2, 2],
        deps=["ROOT", "obj", "ROOT", "advmod"],
        pos=["VERB", "NOUN", "VERB", "ADV"],
        ents=["O", "O", "B-ACT", "O"],
    )
    doc.tensor = numpy.arange(4.0).reshape(4, 1)
    doc = blank(doc)
    assert pairs(doc.ents) == [("aspirin", "DRUG"), ("Stop", "ACT")]
    assert [token.head.i for token in doc] == [0, 0, 1, 1, 4, 4]
    assert [token.pos_ for token in doc] == ["VERB", "NOUN", "NOUN", "NOUN", "VERB", "ADV"]
    assert doc.tensor.ravel().tolist() == [0, 1, 1, 1, 2, 3]
    assert [sentence.start for sentence in doc.sents] == [0, 4]


@given(st.data(), st.lists(st.sampled_from(["a", "Bo", "x/y/z", "北京"]), min_size=1, max_size=7))
def test_a_split_gives_what_spacys_retokenizer_gives(data, words):
    vocab, places = spacy.vocab.Vocab(), range(len(words))
    spaces = data.draw(st.tuples(*(st.booleans() for _ in words)))
    heads = [data.draw(st.integers(0, place)) for place in places]
    deps = ["ROOT" if head == place else "obj" for place, head in enumerate(heads)]
    tags = {"tags": words, "lemmas": words, "morphs": ["Case=Acc"] * len(words)}
    ours, theirs = (Doc(vocab, words, [*spaces], heads=heads, deps=deps, **tags) for _ in "ab")
    long = [token for token in theirs if len(token) > 1 and data.draw(st.booleans())]
    split_at(ours, [token.idx + 1 for token in long], spare=set())
    with theirs.retokenize() as retokenizer:
        for token in long:
            head = (token, 0) if token.head == token else token.head
            attrs = {"DEP": [token.dep_, "dep"], "TAG": [token.tag_] * 2, "MORPH": ["Case=Acc"] * 2}
            retokenizer.split(token, [token.text[0], token.text[1:]], [head, (token, 0)], attrs)
    names = ["ORTH", "SPACY", "IDX", "NORM", "TAG", "MORPH", "HEAD", "DEP", "SENT_START"]
    assert ours.to_array(names).tolist() == theirs.to_array(names).tolist()
    assert [token.lemma_ for token in ours] == [token.text for token in ours]


def test_a_split_keeps_the_doc_and_all_that_hangs_on_it(blank, add_finder):
    pipe = add_finder(blank, ("aspirin", "DRUG", 0.9))
    doc = blank.make_doc("Take xaspiriny now")
    doc.cats["medical"], doc.user_data["page"], doc.user_hooks["vector"] = 1.0, 7, len
    first = doc[0]
    assert pipe(doc) is doc and pairs(doc.ents) == [("aspirin", "DRUG")]
    assert (doc.cats, doc.user_data["page"], doc.vector) == ({"medical": 1.0}, 7, len(doc))
    assert first.text == "Take" and not doc.has_annotation("SENT_START")


def test_without_splitting_a_span_grows_only_a_little(blank, add_finder):
    add_finder(blank, *INSIDE, split_tokens=False)
    doc = blank(LINK)
    assert len(doc) == len(blank.make_doc(LINK))
    assert scored(doc.ents) == scored(doc.spans["cilner"]) == [("ibuprofen200", "DRUG", 0.9)]


def test_the_span_group_follows_merged_entities(blank, add_finder):
    bank, anna = ("Bank of England", "BANK", 0.7), ("Anna", "PER", 0.8)
    add_finder(blank, bank, ("England", "LOC", 0.9), anna)
    blank.add_pipe("merge_entities")
    for text in ("The Bank of England hired Anna", "Bank of England hired Anna the other day"):
        doc = blank(text)
        for same in (Doc(blank.vocab).from_bytes(doc.to_bytes()), doc):
            assert scored(same.spans["cilner"]) == [bank, anna]
            assert same.spans["cilner"].attrs["scores"] == [0.7, 0.8]


@pytest.mark.parametrize("how", ["renamed", "sourced"])
def test_the_span_key_is_the_same_before_and_after_saving(nlp, blank, tmp_path, how):
    if how == "renamed":
        nlp.rename_pipe("cilner", "drugs")
    else:
        blank.add_pipe("cilner", name="drugs", source=nlp)
        nlp = blank
    nlp.to_disk(tmp_path / "saved")
    assert list(nlp(HIRED).spans) == list(spacy.load(tmp_path / "saved")(HIRED).spans) == ["drugs"]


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
        (predicted,) = add_finder(blank, *found).tagger.predict([text])
        doc = blank(text)
        assert [(e.start_char, e.end_char, e.label_) for e in doc.ents] == [
            s.key for s in predicted
        ]
        blank.remove_pipe("cilner")
        assert doc.ents and set(scored(doc.ents)) <= set(scored(doc.spans["cilner"]))
        assert all(e.text == e.text.strip() and e._.cilner_score >= 0.5 for e in doc.ents)

    check()
