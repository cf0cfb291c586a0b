import shutil

import pytest

from cilner import CilnerError, Project, Span
from cilner.bench.operations import OPERATIONS, PROJECT, State, half_made, leftovers, release_for
from cilner.errors import BusyError

TEXT = "the city Balaper and Kimoloc."


def predict(path):
    with Project(path) as project:
        return list(project.predict([TEXT]))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_full_disk_is_explained_and_changes_nothing(scene, full_disk, operation):
    """The disk gets more room until the operation fits."""
    before, failures = State.of(scene / PROJECT), 0
    for room in (0, 33_000, 70_000, 150_000, 10**8):
        try:
            with release_for(operation), full_disk(room):
                OPERATIONS[operation](scene)
            break
        except CilnerError as error:
            assert "disk has room" in str(error)
            failures += 1
        assert State.of(scene / PROJECT) == before
        assert not [*half_made(scene, before)]
    assert 0 < failures < 5
    with release_for(operation):
        assert not State.of(scene / PROJECT).damage
        assert not leftovers(scene)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_read_only_folder_is_explained_and_changes_nothing(scene, read_only, operation):
    before, files = State.of(scene / PROJECT), set(scene.rglob("*"))
    refused = pytest.raises(CilnerError, match="you may write there")
    with read_only(scene), release_for(operation), refused:
        OPERATIONS[operation](scene)
    assert set(scene.rglob("*")) == files
    assert State.of(scene / PROJECT) == before


def test_a_project_that_cannot_be_written_still_predicts(scene, read_only, full_disk):
    expected = predict(scene / PROJECT), State.of(scene / PROJECT)
    for fault in (read_only(scene), full_disk(0)):
        with fault:
            found = predict(scene / PROJECT), State.of(scene / PROJECT)
        assert found == expected


def test_an_older_format_that_cannot_be_upgraded_is_still_read(scene, read_only):
    expected = predict(scene / PROJECT), State.of(scene / PROJECT)
    with read_only(scene), release_for("migration"):
        assert (predict(scene / PROJECT), State.of(scene / PROJECT)) == expected


def test_a_read_only_project_can_be_exported_and_backed_up(scene, read_only):
    before = State.of(scene / PROJECT)
    (elsewhere := scene.parent / "elsewhere").mkdir()
    elsewhere.chmod(0o777)
    with read_only(scene), Project(scene / PROJECT) as project:
        project.export(elsewhere / "export")
        project.backup(elsewhere / "backup")
    assert not [*half_made(elsewhere, before)]


def test_an_open_project_saves_again_once_there_is_room(scene, full_disk):
    with full_disk(0):
        project = Project(scene / PROJECT)
        with pytest.raises(CilnerError, match="disk has room"):
            project.editor.record(1, marks=[Span(0, 1, "LOC")])
    with project:
        project.editor.record(1, marks=[Span(0, 1, "LOC")])
        assert Span(0, 1, "LOC") in project.documents[1].merged().spans


def test_a_reader_without_locks_notices_a_writer(scene, read_only):
    with read_only(scene):
        reader = Project(scene / PROJECT)
        documents = reader.dump()
        next(documents)
    with Project(scene / PROJECT) as writer:
        writer.accept(3)
    with pytest.raises(BusyError, match="changed it while"):
        list(documents)
    with reader:
        assert reader.versions.accepted.number == 3


def test_changes_that_are_only_in_the_log_are_never_passed_over(scene, read_only):
    with Project(scene / PROJECT) as project:
        project.accept(3)
        copy = shutil.copytree(project.path, scene / "copy", ignore=shutil.ignore_patterns("*-shm"))
    with read_only(copy), pytest.raises(CilnerError, match="newest changes"):
        Project(copy)
    with Project(copy) as writable:
        assert writable.versions.accepted.number == 3
