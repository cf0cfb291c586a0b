import json
import shutil
from pathlib import Path

import pytest

from cilner import Cancelled, CilnerError, Project, Span
from cilner.bench.operations import EXPORT, PROJECT, State, leftovers
from cilner.errors import BusyError
from cilner_desktop.state.journal import Edit, Journal, Step

TEXTS = ["the city Balaper and Kimoloc."]


@pytest.fixture
def history(scene):
    """Versions 1, 2 and 3, each built on the last. Version 2 is accepted."""
    with Project(scene / PROJECT) as project:
        yield project


def statuses(project):
    return [version.status for version in project.versions]


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_backup_of_an_open_project_is_a_project(cli, history):
    history.editor.record(1, marks=[Span(0, 1, "LOC")])
    state, expected = State.of(history.path), list(history.predict(TEXTS))
    made = Path(json.loads(cli("backup", history, "--json").stdout)["path"])
    history.close()
    shutil.rmtree(history.path)
    assert made.parent == history.path.parent and State.of(made) == state
    with Project(made) as restored:
        assert list(restored.predict(TEXTS)) == expected
        assert restored.update().version.number == 4


def test_a_backup_is_of_one_moment(history, scene):
    def mark_meanwhile(progress):
        if progress.stage == "Copying the versions" and not progress.done:
            history.editor.record(1, marks=[Span(0, 1, "LOC")])

    before = State.of(history.path)
    history.backup(scene / "copy", on_progress=mark_meanwhile)
    assert State.of(scene / "copy") == before != State.of(history.path)


def test_a_backup_holds_the_edits_that_a_window_has_not_saved(history, scene):
    mark = Span(0, 1, "LOC")
    journal, _ = Journal.claim(history)
    journal.append(Step(1, (Edit(1, (mark,)),), {"LOC": history.types["LOC"].id}))
    with Project(history.backup(scene / "copy").path) as restored:
        fresh, (abandoned,) = Journal.claim(restored)
        for step in abandoned.steps():
            abandoned.save(step)
        assert mark in restored.documents[1].merged().spans
    for opened in (journal, fresh, abandoned):
        opened.close()


def test_a_cancelled_backup_leaves_nothing(history, scene):
    def cancel(progress):
        if progress.done:
            raise Cancelled

    files = set(scene.iterdir())
    with pytest.raises(Cancelled):
        history.backup(on_progress=cancel)
    assert set(scene.iterdir()) == files


@pytest.mark.parametrize(
    ("name", "cause"),
    [(EXPORT, "replaces nothing"), ("more.jsonl", "replaces nothing"), ("project/in", "inside")],
)
def test_a_backup_refuses_a_bad_place(cli, history, scene, name, cause):
    assert cause in cli("backup", history, scene / name, fails=True).stderr


def test_a_damaged_version_does_not_stop_the_marks_being_backed_up(cli, history, scene):
    (history.path / "versions/v1/sample.json").unlink()
    assert "Version 1 (earlier)" in cli("backup", history, scene / "copy", fails=True).stderr
    assert State.of(scene / "copy").documents == State.of(history.path).documents


def test_pruning_keeps_what_is_in_use_and_frees_what_it_says(cli, history, scene):
    assert "nothing to prune" in cli("prune", history).stdout
    size, expected = size_of(history.versions.folder), list(history.predict(TEXTS))
    planned = cli("prune", history, "--keep", "0", "--dry-run", "--json").stdout
    assert size_of(history.versions.folder) == size and "pruned" not in statuses(history)
    assert cli("prune", history, "--keep", "0", "--json").stdout == planned
    assert statuses(history) == ["pruned", "accepted", "candidate"]
    assert size - size_of(history.versions.folder) == json.loads(planned)["freed_bytes"] > 0
    history.close()
    assert not State.of(history.path).damage and not leftovers(scene)
    with Project(history.path) as reopened:
        assert list(reopened.predict(TEXTS)) == expected


def test_the_way_back_is_kept_before_newer_versions(history):
    history.update()
    assert history.prune(keep=1).pruned == (3,)
    history.versions.discard(4)
    assert history.prune().pruned == (4,)
    assert history.rollback().number == 1


def test_drift_export_and_update_outlive_a_pruned_parent(history, scene):
    drift = history.drift(2).to_json()
    history.prune(1)
    assert history.drift(2).to_json() == drift
    assert (history.export(scene / EXPORT) / "README.md").is_file()
    assert history.update().version.parent == 2


def test_a_pruned_version_explains_itself(cli, history, scene):
    history.prune(1)
    refusal = cli("rollback", history, fails=True).stderr
    assert "Version 1, the parent of the accepted version 2, was pruned" in refusal
    assert "kept (2, 3)" in refusal
    for use in (
        lambda: history.accept(1),
        lambda: history.predict(TEXTS, version=1),
        lambda: history.export(scene / "other", version=1),
        lambda: history.drift(3, against=1),
    ):
        with pytest.raises(CilnerError, match="Version 1 was pruned"):
            use()
    assert history.versions.accepted.number == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["1", "2"], "in use"), (["9"], "no version 9"), (["1", "--keep=1"], "not both")],
)
def test_a_bad_prune_changes_nothing(cli, history, words, cause):
    assert cause in cli("prune", history, *words, fails=True).stderr
    assert "pruned" not in statuses(history)


def test_pruning_waits_its_turn_behind_an_update(history):
    with history.versions.one_writer(), pytest.raises(BusyError):
        history.prune(1)
