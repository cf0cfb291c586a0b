"""An adopted model's entities must not crowd out a type that is added beside it."""

import copy
import itertools

import pytest

from cilner import Document, Span
from cilner.data import whole_text
from corpus import MEDICINE, NAMES, TRAVEL, sentences

QUICK = {"accept": True, "settings": {"effort": 0.05}}
CHOSEN = sentences(MEDICINE[:4], 20, ["DRUG"])
# Each has three entities of adopted types, and no drug.
ORDINARY = [
    Document(text := "{} met {} in {}.".format(*names), (), whole_text(text, ["DRUG"]))
    for names in itertools.product(NAMES["PER"], NAMES["PER"], NAMES["LOC"])
]


def prior_scales(project):
    """Each type's prior in the accepted version, as a multiple of its count of entities."""
    tagger = project.tagger()
    unscaled = copy.deepcopy(tagger.scorer.profiles)
    unscaled.solve(unscaled.implies)
    scales = (tagger.scorer.profiles.offsets - unscaled.offsets).exp().tolist()
    return dict(zip(tagger.labels, scales, strict=True))


def test_adopted_types_are_favoured_only_until_ordinary_text_is_read(tagger_project):
    def scale_after(name, documents):
        tagger_project.import_documents(name, documents)
        tagger_project.update(**QUICK)
        scales = prior_scales(tagger_project)
        assert scales == pytest.approx({"PER": scales["LOC"], "LOC": scales["PER"], "DRUG": 1})
        return scales["PER"]

    assert scale_after("chosen", CHOSEN) == pytest.approx(10, rel=1e-3)
    # A tenth is held out, so 135 of the 300 are read, and then 225 more.
    assert scale_after("some", ORDINARY[:150]) == pytest.approx(10 ** (1 - 135 / 300), rel=1e-3)
    assert scale_after("more", ORDINARY[150:400]) == pytest.approx(1, rel=1e-3)
    chosen_again = sentences(["Give {PER} {DRUG}."], 20, ["DRUG"])
    assert scale_after("again", chosen_again) == pytest.approx(1, rel=1e-3)


def test_adopted_entities_do_not_raise_a_rare_types_threshold(tagger_project):
    tagger_project.import_documents("natural", CHOSEN + ORDINARY)
    tagger_project.update(accept=True)
    assert tagger_project.tagger().thresholds["DRUG"] <= 0.05


def test_a_mark_overrules_the_adopted_models_answer_for_the_same_words(tagger_project):
    def as_guests(documents):
        for document in documents:
            marks = tuple(Span(span.start, span.end, "GUEST") for span in document.spans)
            yield Document(document.text, marks, whole_text(document.text, ["GUEST"]))

    *rounds, scored = ([*as_guests(sentences(TRAVEL, 30, ["PER"], seed))] for seed in range(4))
    for number, documents in enumerate(rounds):
        tagger_project.import_documents(f"round {number}", documents)
        # With so few names, these parts would hide a head that had not learnt the type.
        tagger_project.update(accept=True, without=["stand-ins", "profiles", "lexicon"])
    found = tagger_project.predict([document.text for document in scored])
    for document, spans in zip(scored, found, strict=True):
        sure = [span.key for span in spans if span.label == "GUEST" and span.score > 0.9]
        assert sure == [span.key for span in document.spans]
