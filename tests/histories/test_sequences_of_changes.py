"""What an update takes up, and what it refuses, after types and sources have changed."""

import sqlite3
from contextlib import closing

import pytest

from cilner import Document, NothingToLearnError, Project, Span
from cilner.data import whole_text
from corpus import DOSAGE, MEDICINE, TRAVEL, entities, sentences, write_jsonl
from histories import rote

PEOPLE = sentences(TRAVEL, 60, ["PER", "LOC"])
DRUGS = sentences(MEDICINE, 40, ["DRUG"])
WRONG = Document("Anna took nothing.", (Span(5, 9, "DRUG"),))


@pytest.fixture
def learnt(tmp_path):
    """Version 1 knows PER and LOC, and version 2 DRUG from other text."""
    (tmp_path / "config.json").write_text("{}")
    with Project.create(tmp_path / "project", encoder=str(tmp_path)) as project:
        for source, documents in (("people", PEOPLE), ("drugs", DRUGS)):
            project.import_documents(source, documents)
            project.update(accept=True)
        yield project


def relearnt(project, **options):
    return project.update(accept=True, **options).version.details["relearnt"]


def test_a_redefined_type_is_not_learnt_until_it_is_checked_again(cli, learnt):
    learnt.reshaping.redefine("DRUG")
    refusal = " ".join(cli("update", learnt, fails=True).stderr.split())
    assert "Check the passages" in refusal and "--replace --checked-for DRUG" in refusal

    learnt.import_documents("doses", sentences(DOSAGE, 20, ["DOSE"]))
    result = learnt.update(accept=True)
    assert result.version.details["relearnt"] == []
    assert any("leaves DRUG as it was" in warning for warning in result.warnings)

    learnt.import_documents("drugs", DRUGS, checked_for=["DRUG"], replace=True)
    assert relearnt(learnt) == ["DRUG"]
    assert learnt.pending() == {}


def test_types_from_different_steps_are_learnt_as_one_from_checked_text(learnt, monkeypatch):
    tasks, train = [], rote.train
    monkeypatch.setattr(rote, "train", lambda *given: tasks.append(given[1]) or train(*given))
    learnt.reshaping.merge("DRUG", "LOC")
    assert relearnt(learnt) == ["LOC"]
    assert all("LOC" in document.checked_for for document in tasks[0].new)
    assert not all("LOC" in document.checked_for for document in learnt.dump())


def test_a_merge_with_a_type_that_no_version_knows_must_be_checked_first(learnt):
    learnt.import_documents("doses", sentences(DOSAGE, 20, ["DOSE"]))
    learnt.reshaping.merge("DOSE", "DRUG")
    with pytest.raises(NothingToLearnError, match=r"DRUG cannot be learnt afresh yet.*undo"):
        learnt.update()


def test_a_merged_type_that_is_restored_is_learnt_afresh(learnt):
    learnt.reshaping.merge("DRUG", "LOC")
    assert not learnt.versions.has_learnt(learnt.types.restore("DRUG"))


def test_marks_that_came_while_a_type_was_retired_are_learnt_once_it_is_restored(learnt):
    learnt.types.retire("DRUG")
    late = Document("Bo took heparin.", (Span(0, 2, "PER"), Span(8, 15, "DRUG")))
    learnt.import_documents("late", [late])
    learnt.update(accept=True)
    learnt.types.restore("DRUG")
    assert learnt.pending() == {"DRUG": 1}
    learnt.update(accept=True)
    assert ("heparin", "DRUG") in entities(learnt, late.text)


def test_a_few_corrections_are_not_learnt_without_memory(cli, learnt):
    for stored in learnt.documents.read(learnt.documents.find(marked="DRUG", limit=7)):
        wrong = [span for span in stored.merged().spans if span.label == "DRUG"]
        learnt.editor.record(stored.id, rejected=wrong, checks=whole_text(stored.text, ["DRUG"]))
    assert "--memory all" in cli("update", learnt, "--memory", "none", fails=True).stderr
    cli("update", learnt)


@pytest.mark.parametrize("way", ["remove", "replace", "replace twice"])
def test_the_next_version_holds_nothing_of_a_withdrawn_mark(learnt, way):
    learnt.import_documents("batch", [WRONG])
    learnt.update(accept=True)
    assert entities(learnt, WRONG.text) == [("took", "DRUG")]
    if way == "replace twice":
        again = Document(WRONG.text, WRONG.spans, id=1)
        assert learnt.import_documents("batch", [again], replace=True).replaced.learnt == ()
    if way == "remove":
        removal = learnt.remove("batch")
    else:
        removal = learnt.import_documents("batch", [Document(WRONG.text)], replace=True).replaced
    assert removal.learnt == ("DRUG",)
    assert relearnt(learnt) == ["DRUG"]
    assert entities(learnt, WRONG.text) == []
    with pytest.raises(NothingToLearnError, match="nothing new"):
        learnt.update()


def test_a_learnt_mark_that_is_taken_away_in_the_editor_is_withdrawn_too(learnt):
    learnt.import_documents("batch", [WRONG])
    learnt.update(accept=True)
    (document_id,) = learnt.documents.find(containing=WRONG.text)
    learnt.editor.record(document_id, rejected=WRONG.spans)
    assert relearnt(learnt) == ["DRUG"]
    assert entities(learnt, WRONG.text) == []

    # Neither a mark that is gone already nor a guess was learnt.
    learnt.editor.record(document_id, rejected=[*WRONG.spans, Span(0, 4, "DRUG")])
    assert relearnt(learnt) == []


def test_a_withdrawal_that_an_update_without_memory_passed_over_is_not_forgotten(learnt):
    learnt.import_documents("drugs", DRUGS[1:], replace=True)
    learnt.import_documents("doses", sentences(DOSAGE, 20, ["DOSE"]))
    warnings = learnt.update(memory="none", accept=True).warnings
    assert any("--relearn DRUG" in warning for warning in warnings)
    assert relearnt(learnt) == ["DRUG"]


def test_a_type_is_not_started_afresh_unasked_from_a_few_remaining_marks(learnt):
    learnt.import_documents("drugs", DRUGS[:3], replace=True)
    with pytest.raises(NothingToLearnError, match=r"withdrawn.*--relearn DRUG"):
        learnt.update()
    assert relearnt(learnt, relearn=["DRUG"]) == ["DRUG"]


def test_no_update_goes_on_from_a_candidate_that_read_withdrawn_checks(learnt):
    doses = sentences(DOSAGE, 42, ["DOSE"])
    learnt.import_documents("doses", doses[:40])
    learnt.import_documents("unread", [Document("Take 5 mg.")], checked_for=["DOSE"])
    first = learnt.update().version
    learnt.import_documents("more", doses[40:41])
    assert learnt.update().version.details["head_start"] == first.number
    learnt.remove("unread")
    learnt.import_documents("last", doses[41:])
    assert learnt.update().version.details["head_start"] is None


def test_a_file_with_a_former_name_is_scored_under_the_present_one(learnt, tmp_path):
    learnt.types.rename("DRUG", "Drug, generic")
    path = write_jsonl(tmp_path / "drugs.jsonl", DRUGS)
    for checked_for in (None, ["DRUG"], ["Drug", "generic"]):
        assert learnt.evaluate(path, checked_for=checked_for).types["Drug, generic"].f1 == 1


@pytest.mark.parametrize("names", [("LOC", "AGENT"), ("LOC", "PER", "AGENT")])
def test_marks_that_come_again_under_another_name_do_not_undo_a_rejection(learnt, names):
    def bring(*labels):
        spans = tuple(Span(0, 5, label) for label in labels)
        learnt.import_documents("both", [Document("Paris called.", spans)])

    bring("LOC", "PER")
    (document_id,) = learnt.documents.find(containing="Paris called.")
    learnt.editor.record(document_id, rejected=[Span(0, 5, "LOC")])
    learnt.types.rename("PER", "AGENT")
    bring(*names)
    (stored,) = learnt.documents.read([document_id])
    assert stored.merged().spans == (Span(0, 5, "AGENT"),)


def test_a_rejected_mark_does_not_return_with_the_others_of_its_entry(learnt):
    text, kept, gone = "Anna met Bo.", Span(0, 4, "PER"), Span(9, 11, "PER")
    learnt.import_documents("both", [Document(text, (kept, gone))])
    learnt.import_documents("denial", [Document(text)], checked_for=["PER"])
    (document_id,) = learnt.documents.find(containing=text)
    learnt.editor.record(document_id, rejected=[gone])
    version = learnt.update(accept=True).version
    learnt.remove("denial")
    assert learnt.pending() == {"PER": 1}
    (stored,) = learnt.documents.read([document_id])
    assert stored.since(version.revision).spans == (kept,)


def test_a_project_whose_version_knows_a_type_that_is_gone_still_works(cli, learnt, tmp_path):
    """The first release left projects so, if a source was removed during an update."""
    learnt.remove("drugs")
    with closing(sqlite3.connect(learnt.path / "project.db")) as connection, connection:
        connection.execute("delete from withdrawals")
        connection.execute("delete from types where name = 'DRUG'")
    for command in ("check", "versions", "drift", "types"):
        cli(command, learnt)
    cli("backup", learnt, tmp_path / "copy")
    learnt.import_documents("drugs", DRUGS)
    assert {*learnt.update(accept=True).version.types} == {"PER", "LOC", "DRUG"}
