"""Marks and rejections of an adopted model's own types."""

import pytest
import spacy

from cilner import Document, Project, Span
from cilner.errors import NothingToLearnError
from corpus import FINANCE, MEDICINE, TRAVEL, entities, sentences, unmarked

NO_OSLO = unmarked("Oslo", sentences(TRAVEL, 60, ["PER", "LOC"]))
OTHER = [d.text for d in sentences(MEDICINE + TRAVEL, 60, [], seed=4) if "Oslo" not in d.text]
UNSEEN = "Greta met Femi in Oslo."
CORRECTED = [("Greta", "PER"), ("Femi", "PER")]
UNCORRECTED = [*CORRECTED, ("Oslo", "LOC")]


@pytest.fixture
def pipeline(tmp_path, spacy_pipeline, tiny_encoder):
    with Project.create(tmp_path / "pipe", adopt=spacy_pipeline, encoder=tiny_encoder) as project:
        yield project


@pytest.fixture(params=["tagger_project", "pipeline"])
def adopted(request):
    return request.getfixturevalue(request.param)


def keys(project, texts):
    return [[span.key for span in spans] for spans in project.predict(texts)]


def ents(nlp, text):
    return [(entity.text, entity.label_) for entity in nlp(text).ents]


def reject(project, text, name, label):
    project.import_documents(text, [Document(text)], checked_for=[])
    (document_id,) = project.documents.find(containing=text)
    start = text.index(name)
    project.editor.record(document_id, rejected=[Span(start, start + len(name), label)])


def test_corrections_carry_over_leave_the_rest_and_go_when_withdrawn(adopted, tmp_path):
    before = keys(adopted, OTHER)
    assert entities(adopted, UNSEEN) == UNCORRECTED
    adopted.import_documents("corrections", NO_OSLO)
    result = adopted.update(accept=True)
    assert result.replayed == 0 and result.drift.types["LOC"].agreement < 1
    assert keys(adopted, [d.text for d in NO_OSLO]) == [[s.key for s in d.spans] for d in NO_OSLO]
    assert entities(adopted, UNSEEN) == CORRECTED
    assert keys(adopted, [*OTHER, "", " "]) == [*before, [], []]
    long = entities(adopted, "Bo lives in Oslo. Anna flew to Lima today. " * 60)
    assert long == [("Bo", "PER"), ("Anna", "PER"), ("Lima", "LOC")] * 60
    assert ents(spacy.load(adopted.export(tmp_path / "export")), UNSEEN) == CORRECTED
    with pytest.raises(NothingToLearnError):
        adopted.update()

    adopted.remove("corrections")
    assert not any("withdrawn" in warning for warning in adopted.update(accept=True).warnings)
    assert adopted.bundle().manifest.parts == adopted.bundle(1).manifest.parts


def test_one_rejection_and_one_mark_change_the_next_version(adopted):
    reject(adopted, "Anna flew to Lima today.", "Lima", "LOC")
    text = "The clinic ran out of codeine."
    adopted.import_documents("mark", [Document(text, (Span(4, 10, "LOC"),))], checked_for=[])
    adopted.update(accept=True)
    assert entities(adopted, "Anna flew to Lima today.") == [("Anna", "PER")]
    assert entities(adopted, text) == [("clinic", "LOC")]
    assert entities(adopted, "Bo lives in Paris.") == [("Bo", "PER"), ("Paris", "LOC")]


def test_relearning_keeps_the_adopted_type(tagger_project):
    before = keys(tagger_project, OTHER)
    with pytest.raises(NothingToLearnError, match="no training text corrects it"):
        tagger_project.update(relearn=["PER"])
    tagger_project.import_documents("one", sentences(["{PER} took a break."], 1, ["PER"]))
    tagger_project.update(relearn=["PER"], accept=True)
    assert keys(tagger_project, OTHER) == before


def test_corrections_and_added_types_hold_together(tagger_project):
    tagger_project.import_documents("corrections", NO_OSLO)
    tagger_project.import_documents("finance", sentences(FINANCE, 30, ["BANK"]))
    tagger_project.update(accept=True)
    assert entities(tagger_project, UNSEEN) == CORRECTED
    learnt = tagger_project.bundle().manifest.parts

    reject(tagger_project, "The clinic ran out of Lima.", "Lima", "LOC")
    tagger_project.update(accept=True)
    assert entities(tagger_project, "The clinic ran out of Lima.") == []
    assert entities(tagger_project, UNSEEN) == CORRECTED
    assert entities(tagger_project, "The Bank of Kyoto closed today.") == [
        ("Bank of Kyoto", "BANK")
    ]
    parts = tagger_project.bundle().manifest.parts
    assert [n for n in parts if parts[n] != learnt[n]] == ["adopted-correction-1.safetensors"]


def test_without_memory_and_from_an_export_earlier_corrections_stay(tagger_project, tmp_path):
    tagger_project.import_documents("corrections", NO_OSLO)
    tagger_project.update(accept=True)
    with Project.create(
        tmp_path / "heir", adopt=tagger_project.export(tmp_path / "export")
    ) as heir:
        for project, memory in (tagger_project, "none"), (heir, "all"):
            reject(project, "Anna took a walk in Lima.", "Lima", "LOC")
            assert project.update(memory=memory, accept=True).replayed == 0
            assert entities(project, "Anna took a walk in Lima.") == [("Anna", "PER")]
            assert entities(project, UNSEEN) == CORRECTED


def test_a_fast_export_holds_the_corrections(tagger_project, tmp_path):
    tagger_project.import_documents("corrections", NO_OSLO)
    tagger_project.import_documents("text", [Document(text) for text in OTHER], checked_for=[])
    tagger_project.update(accept=True)
    nlp = spacy.load(tagger_project.export(tmp_path / "fast", fast=True))
    assert ents(nlp, UNSEEN) == CORRECTED
    assert ents(nlp, "Bo lives in Paris.") == [("Bo", "PER"), ("Paris", "LOC")]


def test_a_ruler_stands_and_the_update_says_so(pipeline):
    reject(pipeline, "Take warfarin daily.", "warfarin", "BRAND")
    assert any("rulers find 1 span" in warning for warning in pipeline.update(accept=True).warnings)
    assert entities(pipeline, "Take warfarin daily.") == [("warfarin", "BRAND")]
