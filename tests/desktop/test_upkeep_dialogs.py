import pytest

from cilner import Document, Project, Span, whole_text

TEXT = "Oslo and Bath"


def state(project):
    return [(t.name, t.parent) for t in project.types.active()], list(project.dump())


@pytest.mark.parametrize(
    ("verb", "way"), [("merge", "key"), ("split", "page"), ("redefine", "bar")]
)
def test_a_change_to_a_type_is_undone(analyst, project, verb, way):
    spans = Span(0, 4, "CITY"), Span(9, 13, "TOWN")
    project.import_documents("notes", [Document(TEXT, spans, whole_text(TEXT, ["CITY", "TOWN"]))])
    page, before = analyst.open(project, "Types"), state(project)
    analyst.click(getattr(page, verb))
    if verb == "split":
        analyst.dialog().kinds.setPlainText("CAPITAL")
    analyst.confirm(analyst.dialog())
    analyst.settle()
    assert state(project) != before
    if way == "key":
        analyst.press("Ctrl+Z")
    elif way == "page":
        analyst.click(page.undo)
    else:
        analyst.remedy(analyst.window.notice, "Undo…")
    analyst.confirm(analyst.dialog())
    analyst.settle()
    assert (state(project), page.undo.isVisible()) == (before, False)


def test_a_backup_holds_the_last_mark_and_a_bad_folder_is_explained(analyst, project, tmp_path):
    analyst.annotate(project, "aspirin")
    analyst.press("Home", "1")
    analyst.click(analyst.turn_to("Versions").back_up)
    dialog = analyst.dialog()
    for folder in (project.path / "inside", tmp_path / "copy"):
        analyst.type(dialog.folder, str(folder))
        analyst.click(dialog.ok)
        analyst.settle()
        assert not dialog.is_open or "inside the project" in dialog.problem.text()
    with Project(tmp_path / "copy") as copy:
        assert copy.documents[1].merged().spans == (Span(0, 7, "DRUG"),)


def test_pruning_says_what_will_go(analyst, updated):
    analyst.click(analyst.open(updated, "Versions").prune)
    dialog = analyst.dialog()
    analyst.settle()
    assert not dialog.ok.isEnabled()
    dialog.keep.setValue(0)
    analyst.settle()
    assert dialog.outcome.text().startswith("This prunes v1, and frees")
    analyst.confirm(dialog)
    assert [version.status for version in updated.versions] == ["pruned", "accepted"]


@pytest.mark.parametrize("erase", [False, True])
def test_erasing_a_source_takes_the_text_that_was_marked_too(analyst, project, erase):
    analyst.annotate(project, Document("Take zopiclone", id="c-7"))
    analyst.press("End", "1")
    page = analyst.turn_to("Documents")
    assert page.documents.model().index(0, 0).data() == "c-7"
    page.tabs.setCurrentIndex(1)
    analyst.settle()
    analyst.click(page.remove)
    analyst.dialog().erase.setChecked(erase)
    analyst.confirm(analyst.dialog())
    analyst.settle()
    files = [path for path in project.path.rglob("*") if path.is_file()]
    assert any(b"zopiclone" in path.read_bytes() for path in files) != erase
    assert len(list(project.dump())) == (not erase)
