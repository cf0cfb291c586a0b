"""Added types that read an adopted tagger's own encoder."""

import json
import shutil

import numpy as np
import pytest
import spacy
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from cilner import Document, Project, Span
from cilner.adopt.hugging_face import TokenClassifier
from cilner.adopt.shared_encoder import SharedSpanModel
from cilner.assist.encoding import WordEncoder
from cilner.drift.scoring import count_agreement
from cilner.model.runtime.stack import Stack
from cilner.text.words import split_words
from corpus import FINANCE, MEDICINE, TRAVEL, entities, sentences
from test_tokenizers import FAMILIES

TEXTS = [document.text for document in sentences(MEDICINE + TRAVEL, 60, [], seed=4)]
SENTENCE = "Femi took warfarin in Lagos."
FOUND = [("Femi", "PER"), ("warfarin", "DRUG"), ("Lagos", "LOC")]


def start(folder, tagger):
    project = Project.create(folder, adopt=tagger, encoder=str(tagger))
    project.import_documents("medicine", sentences(MEDICINE, 40, ["DRUG"]))
    return project


@pytest.fixture(scope="module")
def snapshot(hub_tagger, tmp_path_factory):
    """Version 2 adds DRUG to a tagger whose folder is gone by then."""
    folder = tmp_path_factory.mktemp("shared")
    with start(folder / "project", shutil.copytree(hub_tagger, folder / "theirs")) as project:
        shutil.rmtree(folder / "theirs")
        project.update(accept=True)
    return project.path


@pytest.fixture
def shared(snapshot, tmp_path):
    with Project(shutil.copytree(snapshot, tmp_path / "shared")) as project:
        yield project


def adopted_entities(project, version):
    found = project.predict(TEXTS, version=version, nested=True)
    return [[span for span in spans if span.label in ("PER", "LOC")] for spans in found]


def test_one_pass_of_one_saved_encoder_finds_old_and_new_types(shared, tmp_path, monkeypatch):
    export = shared.export(tmp_path / "export")
    assert not any(export.rglob("*frozen*"))
    nlp, read, passes = spacy.load(export), Stack.read, []

    def count(stack, windows, *others):
        passes.append(len(windows))
        return read(stack, windows, *others)

    monkeypatch.setattr(Stack, "read", count)
    assert [(e.text, e.label_) for e in nlp(SENTENCE).ents] == FOUND
    assert passes == [1]
    assert adopted_entities(shared, 2) == adopted_entities(shared, 1)


def test_a_long_text_is_learnt_from_and_has_each_entity_once(shared):
    text, marks = "", []
    for document in sentences(MEDICINE, 120, ["DRUG"], seed=6):
        marks += [Span(len(text) + s.start, len(text) + s.end, s.label) for s in document.spans]
        text += f"{document.text} "
    shared.import_documents("long", [Document(text, tuple(marks))])
    shared.update(accept=True)
    assert entities(shared, f"{SENTENCE} " * 300) == FOUND * 300
    assert list(shared.predict(["", " \n", "\ufffd"])) == [[], [], []]


def test_the_head_is_given_the_states_that_it_learnt_from(shared):
    tagger, floors = shared.tagger(), [2, 2, 0.01]
    alone = tagger.scorer.score(TEXTS, floors)
    together, _ = tagger.scorer.score_with(tagger.adopted, TEXTS, floors)
    assert np.vstack([*filter(None, together)]) == pytest.approx(
        np.vstack([*filter(None, alone)]), abs=1e-4
    )


def test_further_updates_and_an_heir_go_on_sharing(shared, tmp_path):
    with Project.create(tmp_path / "heir", adopt=shared.export(tmp_path / "export")) as heir:
        heir.import_documents("finance", sentences(FINANCE, 30, ["BANK"]))
        heir.update(accept=True)
        assert entities(heir, SENTENCE) == FOUND
        assert ("Bank of Oslo", "BANK") in entities(heir, "Bo met Bank of Oslo in Lima.")
        assert "frozen.safetensors" not in heir.bundle().parts


def test_tuning_takes_a_copy_and_leaves_the_tagger_as_it_was(shared):
    shared.import_documents("more", sentences(MEDICINE, 20, ["DRUG"], seed=8))
    shared.update(settings={"encoder": "tuned"}, accept=True)
    assert entities(shared, SENTENCE) == FOUND
    first, last = (shared.bundle(version).manifest.parts for version in (1, 3))
    assert "tuned.safetensors" in last
    assert last["adopted.safetensors"] == first["adopted.safetensors"]


def test_a_papers_method_tunes_a_copy(hub_tagger, tmp_path):
    with start(tmp_path / "project", hub_tagger) as project:
        project.update(method="skd", settings={"effort": 0.6}, accept=True)
        assert entities(project, SENTENCE) == FOUND
        assert adopted_entities(project, 2) == adopted_entities(project, 1)


@pytest.mark.parametrize("version", [1, 2])
def test_suggestions_get_a_vector_for_each_word_with_no_download(shared, version):
    shared.versions.accept(version) if version == 2 else shared.rollback()
    text = "Bo took 5mg in the 1990s."
    assert len(WordEncoder.of(shared)([text])[0]) == len(split_words(text))


def test_the_drift_page_gets_vectors(shared):
    vectors = shared.tagger().embed([(SENTENCE, Span(10, 18, "DRUG"))])
    assert vectors.shape == (1, 256) and vectors.any()


def test_a_fast_export_is_one_network(shared, tmp_path):
    unmarked = sentences(TRAVEL + MEDICINE + FINANCE, 450, [], seed=2)
    shared.import_documents("unmarked", [Document(document.text) for document in unmarked])
    export = shared.export(tmp_path / "fast", fast=True, agreement=90)
    (form,) = json.loads((export / "meta.json").read_bytes())["cilner_fast"]["forms"].values()
    assert form.startswith("distilled") and len([*export.rglob("*.onnx")]) == 1
    found = list(spacy.load(export).get_pipe("cilner").tagger.predict(TEXTS))
    assert {span.label for spans in found for span in spans} == {"PER", "LOC", "DRUG"}
    assert count_agreement(shared.predict(TEXTS), found).f1 >= 0.9


@pytest.mark.parametrize(
    ("width", "lang", "shares"), [(48, "en", True), (49, "en", False), (48, "de", False)]
)
def test_a_wide_english_tagger_shares_unless_told_otherwise(
    cli, hub_tagger, tmp_path, monkeypatch, width, lang, shares
):
    monkeypatch.setattr("cilner.adopt.origin.LEAST_WIDTH_TO_SHARE", width)
    result = cli("init", tmp_path / "project", "--from", hub_tagger, "--lang", lang)
    assert (f"the encoder {hub_tagger.name}." in result.stdout) == shares
    assert ("the tagger's own" in result.stderr) == shares


@pytest.fixture(scope="module", params=FAMILIES)
def untrained(request, tmp_path_factory):
    """A model over a tagger of each family of tokenizer, whose windows hold 30 pieces."""
    folder, tokenizer = tmp_path_factory.mktemp("tagger"), FAMILIES[request.param]()
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
    config = transformers.BertConfig(
        **sizes,
        vocab_size=len(tokenizer),
        intermediate_size=8,
        max_position_embeddings=32,
        id2label={0: "O", 1: "B-X"},
    )
    torch.manual_seed(0)
    transformers.BertForTokenClassification(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    model = SharedSpanModel.over(TokenClassifier.find(str(folder)))
    model.add_rows(1)
    return model


PARTS = ["Anna", "met", "Al", "-", "3", "in", "他", "ü", "e\u0301", "😀", ").", "\ufffd", "\u200b"]


@given(st.lists(st.sampled_from([*PARTS, " ", " ", " ", "\n"]), max_size=70).map("".join))
def test_any_text_is_cut_into_whole_words_that_one_window_owns(untrained, text):
    starts, ends = ({word[side] for word in split_words(text)} for side in (0, 1))
    theirs = {window.pieces.tobytes() for window in untrained.tagger.cut(text)}
    owned = []
    for window in untrained.cut(text):
        assert window.pieces.tobytes() in theirs and (np.diff(window.bounds) > 0).all()
        owned += window.offsets[window.owned].tolist()
    assert all(start in starts and end in ends for start, end in owned)
    assert (np.diff(np.ravel(owned)) >= 0).all()
    (found,), _ = untrained.score_with(untrained.tagger, [text], [0.0])
    assert sorted({start for start, *_ in found}) == [start for start, _ in owned]


def test_punctuation_is_set_apart_whatever_the_tagger_calls_a_word(untrained):
    text = "Al, (in"
    (window,) = untrained.cut(text)
    assert [text[start:end] for start, end in window.offsets] == ["Al", ",", "(", "in"]
