"""What the suggestions and the queue draw on, beside the marks."""

import pytest

from cilner import Document, Span
from cilner.assist import Assistant
from cilner.data import whole_text
from cilner.rules import Rule
from corpus import MEDICINE, sentences
from word_kinds import CITIES, DRUGS, FIRMS, Encoder, sentence


def offered(assistant, text):
    (found,) = assistant.suggest_in([text])
    return [(text[own.span.start : own.span.end], own.span.label) for own in found]


class Blind(Encoder):
    """Gives the quick learner nothing to go by."""

    def vector(self, word):
        return super().vector("any")


def test_a_candidate_is_taken_up_at_the_next_refit_and_dropped_when_discarded(trained):
    trained.import_documents("medicine", sentences(MEDICINE, 50, ["DRUG"]))
    assistant, text = Assistant(trained, ["DRUG"], encode=Blind()), "Bo took codeine in Lima."
    assistant.refit()
    assert assistant.guess([text]) == [[]]
    candidate = trained.update().version
    assistant.refit()
    assert [span.key for span in assistant.guess([text])[0]] == [(8, 15, "DRUG")]
    trained.versions.discard(candidate.number)
    assistant.refit()
    assert assistant.guess([text]) == [[]]


def test_a_version_is_not_asked_about_a_type_that_was_redefined_since(updated):
    assistant, text = Assistant(updated, ["DRUG"], encode=Blind()), "Bo took codeine in Lima."
    assistant.refit()
    assert (8, 15, "DRUG") in [span.key for span in assistant.guess([text])[0]]
    updated.reshaping.redefine("DRUG")
    assistant.refit()
    assert (8, 15, "DRUG") not in [span.key for span in assistant.guess([text])[0]]


def test_the_queue_brings_up_what_the_version_finds(updated):
    texts = [f"Femi met Bo at noon {n}." for n in range(5)] + ["Take codeine daily, Femi."]
    updated.import_documents("text", map(Document, texts), checked_for=())
    assistant = Assistant(updated, ["DRUG"], encode=Blind())
    assistant.refit()
    assistant.explore(500)
    likely = [passage for passage in assistant.queue(3) if passage.reason == "likely"]
    assert texts[-1] in [updated.documents[passage.document_id].text for passage in likely]


@pytest.mark.parametrize(("name", "description"), [("DRUG", ""), ("RX", "Drug")])
def test_a_name_or_description_alone_gives_the_queue_a_start(project, add, name, description):
    # The encoder puts the word "drug" among the drugs.
    project.types.add(name, description=description)
    add(*(sentence(word) for word in [*CITIES, *FIRMS, *DRUGS[:3]]))
    assistant = Assistant(project, [name], encode=Encoder())
    assert assistant.refit().ready == (name,)
    texts = [project.documents[passage.document_id].text for passage in assistant.queue(3)]
    assert sorted(texts) == sorted(map(sentence, DRUGS[:3]))
    assert offered(assistant, texts[0]) == []


@pytest.mark.parametrize(("unmarked", "is_offered"), [(1, True), (2, False)])
def test_a_phrase_that_is_mostly_left_unmarked_is_not_offered(project, unmarked, is_offered):
    texts = ["the band Yes played", "Yes we can", "Yes it is"][: unmarked + 1]
    marks = [(Span(9, 12, "BAND"),), (), ()]
    checked = (Document(t, s, whole_text(t, ["BAND"])) for t, s in zip(texts, marks, strict=False))
    project.import_documents("marks", checked)
    assistant = Assistant(project, ["BAND"], encode=Blind())
    assistant.refit()
    (found,) = assistant.suggest_in(["Yes"])
    assert any(own.origin == "marked" for own in found) == is_offered


def test_rules_act_on_suggestions_at_once(project):
    project.types.add("DRUG", terms=["salts", "zinc"])
    project.types.add("LOC")
    assistant, text = Assistant(project, ["DRUG"]), "zinc, bath salts and k2 in Oslo"
    assert offered(assistant, text) == [("zinc", "DRUG"), ("salts", "DRUG")]
    project.rules.add(Rule("never", "DRUG", "bath salts"))
    project.rules.add(Rule("always", "DRUG", "k2"))
    project.rules.add(Rule("always", "LOC", "Oslo"))
    assert offered(assistant, text) == [("zinc", "DRUG"), ("k2", "DRUG")]


def test_the_first_passage_holds_a_term_whatever_else_is_due(project, add):
    project.types.add("DOSE", terms=["absent"])
    project.types.add("DRUG", terms=["missing", "zinc"])
    add(*(f"held out {n}" for n in range(20)), test=True)
    *_, wanted = add(*map(sentence, CITIES[:9]), "we saw zinc today")
    assistant = Assistant(project, ["DOSE", "DRUG"], encode=Encoder())
    assistant.refit()
    assert assistant.queue(1)[0].document_id == wanted
