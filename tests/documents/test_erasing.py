"""Removing a source, and what is left of its text."""

import sqlite3
from contextlib import closing

import pytest

from cilner import Document, Project, Span
from cilner.data import whole_text
from cilner.errors import BusyError
from corpus import MEDICINE, sentences

SECRET = "Zebulon"
BRIEF = {"effort": 0.05}


def files_with_secret(project):
    files = (path for path in project.path.rglob("*") if path.is_file())
    return sorted(path.name for path in files if SECRET.encode() in path.read_bytes())


@pytest.fixture
def confided(trained):
    """Text that has been learnt, sampled for drift, edited and copied by a migration."""
    patients = [
        Document(f"{SECRET} took aspirin {n} times.", (Span(0, 7, "PER"),), meta={"who": SECRET})
        for n in range(12)
    ]
    trained.import_documents("patients", patients[:8])
    trained.import_documents("patients", patients[8:], test=True)
    trained.update(accept=True, settings=BRIEF)
    trained._database.copy_to(trained.path / "project.format1.backup")
    assert {"sample.json", "project.format1.backup"} < set(files_with_secret(trained))
    return trained


def test_erasing_leaves_no_copy_of_the_text(cli, confided):
    (first, *_) = confided.documents.read(confided.documents.find(containing=SECRET))
    confided.editor.record(first.id, checks=whole_text(first.text, ["LOC"]))
    confided.import_documents("other", [Document("Kept.", id=1)])
    confided.import_documents("patients", [Document("Kept.")])

    said = cli("remove", confided, "patients", "--erase").stderr
    assert "other also holds the text of 1 document" in said
    assert files_with_secret(confided) == []
    assert not (confided.path / "cache").exists()
    assert not confided.check().is_damaged
    assert confided.drift().types["LOC"].outcomes["kept"] > 0
    assert len(confided.documents) == 131


def test_pruning_erases_what_a_plain_removal_left(cli, confided):
    assert "cilner prune" in cli("remove", confided, "patients").stderr
    cli("prune", confided, "--dry-run")
    assert "sample.json" in files_with_secret(confided)
    cli("prune", confided)
    assert files_with_secret(confided) == []
    assert not confided.check().is_damaged


def test_pruning_keeps_the_cache_if_nothing_was_removed(trained):
    trained.prune()
    assert (trained.path / "cache").exists()


def test_an_erasure_that_a_reader_holds_up_is_finished_by_pruning(project, monkeypatch):
    monkeypatch.setattr("cilner.documents.connection.SECONDS_TO_WAIT_FOR_A_WRITER", 0)
    project.close()
    project.import_documents("patients", [Document(SECRET)])
    with closing(sqlite3.connect(project.path / "project.db")) as reader:
        reader.execute("begin")
        reader.execute("select * from documents").fetchall()
        with pytest.raises(BusyError, match=r"not all erased yet.*cilner prune"):
            project.remove("patients", erase=True)
    project.prune()
    assert files_with_secret(project) == []


def test_a_source_that_is_removed_during_an_update_leaves_a_sound_project(trained, tmp_path):
    trained.import_documents("medicine", sentences(MEDICINE, 30, ["DRUG"]))

    def meddle(progress):
        if progress.stage == "Saving":
            with Project(trained.path) as other:
                with pytest.raises(BusyError):
                    other.remove("medicine", erase=True)
                other.remove("medicine")

    result = trained.update(settings=BRIEF, on_progress=meddle, accept=True)
    assert any("withdrawn while this update ran" in warning for warning in result.warnings)
    assert not trained.backup(tmp_path / "copy").damage

    trained.import_documents("medicine", sentences(MEDICINE, 30, ["DRUG"]))
    assert {*trained.update(settings=BRIEF).version.types} == {"PER", "LOC", "DRUG"}
