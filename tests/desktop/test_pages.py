import os
import signal
import sys

import pytest
import spacy
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
)

import corpus
from cilner import Document, Progress, Span, demo
from cilner.assist import Cluster, CurvePoint, LearningCurve
from cilner.data import whole_text
from cilner_desktop.charts.chart import Chart
from cilner_desktop.preferences import Preferences
from cilner_desktop.state import tasks
from cilner_desktop.state.drifting import sentences_of
from cilner_desktop.theme import DARK, theme
from cilner_desktop.widgets.basics import Vacancy
from cilner_desktop.widgets.table import Table
from cilner_desktop.workspace import PAGES

MARKUP = "<b>R&D</b>"
OWN_PAGES = [title for title in PAGES if title != "Label Studio"]


def test_every_empty_page_says_what_to_do_and_fits_a_small_screen(analyst, project):
    analyst.open(project)
    for title in PAGES:
        page = analyst.turn_to(title)
        if title in OWN_PAGES[:7]:
            empty = [v for v in page.findChildren(Vacancy) if v.is_empty and v.isVisible()]
            assert empty and all(vacancy.advice.text() for vacancy in empty), title
    smallest = analyst.window.minimumSizeHint()
    assert smallest.width() <= 1280 and smallest.height() <= 660


def test_markup_shows_as_text_and_controls_have_names(analyst, updated):
    updated.types.rename("PER", MARKUP)
    updated.types.edit(MARKUP, description=MARKUP)
    updated.import_documents(MARKUP, [Document(MARKUP)])
    analyst.open(updated)
    tips = []
    for title in OWN_PAGES:
        page = analyst.turn_to(title)
        for label in page.findChildren(QLabel):
            assert "<" not in label.text() or label.textFormat() == Qt.TextFormat.PlainText
        for table in page.findChildren(Table):
            cells = (table.model().index(row, 0) for row in range(len(table.rows)))
            tips += [c.data(Qt.ToolTipRole) for c in cells if MARKUP in (c.data() or "")]
        for kind in (QAbstractItemView, QComboBox, QLineEdit, QPlainTextEdit):
            for control in page.findChildren(kind):
                is_inner = isinstance(control, QHeaderView) or control.window() is not page.window()
                assert is_inner or control.accessibleName(), (title, control)
    assert len(tips) >= 3
    assert analyst.window.height() == 720
    assert all(MARKUP in QTextDocumentFragment.fromHtml(tip).toPlainText() for tip in tips)


def test_a_bad_file_is_explained_in_the_preview_until_its_setting_is_mended(
    analyst, project, tmp_path
):
    (tmp_path / "old.txt").write_bytes("Café Müller".encode("cp1252"))
    analyst.open(project)
    analyst.drop(tmp_path / "old.txt")
    dialog = analyst.dialog()
    analyst.settle()
    assert not dialog.ok.isEnabled()
    assert "old.txt" in dialog.findChild(Vacancy).advice.text()
    analyst.type(dialog.reading.controls["encoding"], "cp1252")
    analyst.confirm(dialog)
    analyst.settle()
    assert [stored.text for stored in project.documents] == ["Café Müller"]


def test_documents_are_searched_opened_and_removed(analyst, project):
    project.types.add("DRUG")
    project.import_documents("notes", map(Document, ["One apple", "Two pears"]))
    page = analyst.open(project, "Documents")
    analyst.type(page.filters.search, "PEAR")
    analyst.wait_for(lambda: page.documents.rows == [2])
    page.documents.setFocus()
    analyst.press("Return")
    analyst.settle()
    assert analyst.window.workspace.page.editor.text == "Two pears"

    analyst.turn_to("Documents").tabs.setCurrentIndex(1)
    analyst.settle()
    analyst.click(page.remove)
    analyst.confirm(analyst.dialog())
    analyst.settle()
    assert page.vacancy.is_empty
    assert analyst.turn_to("Annotate").vacancy.title.text() == "No text to mark yet"


def test_a_refused_type_is_explained_in_its_dialog(analyst, project):
    project.types.add("DRUG")
    analyst.click(analyst.open(project, "Types").add)
    dialog = analyst.dialog()
    analyst.type(dialog.name, "drug")
    analyst.confirm(dialog)
    assert "already has a type" in dialog.problem.text()
    analyst.type(dialog.name, "DOSE")
    analyst.confirm(dialog)
    assert analyst.session.checking_for == ["DOSE"]


def test_a_redefined_type_sends_its_passages_back(analyst, project):
    checked = Document("Take aspirin", (Span(5, 12, "DRUG"),), whole_text("Take aspirin", ["DRUG"]))
    project.import_documents("notes", [Document("Never checked", checks=()), checked])
    analyst.click(analyst.open(project, "Types").redefine)
    analyst.confirm(analyst.dialog())
    page = analyst.turn_to("Annotate")
    page.filters.scope.setCurrentText("Sent back")
    analyst.settle()
    assert (page.editor.text, len(page.editor.items), page.feed.upcoming) == (checked.text, 1, [])


def test_types_are_split_merged_and_retired(analyst, project):
    project.types.add("PLACE")
    page = analyst.open(project, "Types")
    analyst.click(page.split)
    analyst.dialog().kinds.setPlainText("CITY\nTOWN")
    analyst.confirm(analyst.dialog())
    analyst.settle()
    analyst.click_row(page.table, 2)
    analyst.click(page.merge)
    analyst.dialog().into.setCurrentText("CITY")
    analyst.confirm(analyst.dialog())
    analyst.settle()
    analyst.click_row(page.table, 0)
    analyst.click(page.retire)
    analyst.settle()
    assert [t.name for t in project.types.active()] == ["CITY"]


def test_review_takes_the_least_certain_first_and_settles_conflicts(analyst, project):
    text, anna, oslo = "Anna saw Oslo", Span(0, 4, "PER"), Span(9, 13, "LOC")
    guessed = Document("Bo saw Lima", (Span(0, 2, "PER", 0.9), Span(7, 11, "PER", 0.4)), ())
    project.import_documents("a", [Document(text, (anna, oslo)), guessed])
    project.import_documents("b", [Document(text, (anna,))], checked_for=["PER", "LOC"])
    page = analyst.open(project, "Review")
    assert [doubt.words for doubt in page.table.rows] == ["Lima", "Bo"]
    analyst.press("Delete", "Space")
    page.tabs.setCurrentIndex(1)
    analyst.settle()
    ruled = project.documents[2].merged()
    assert (ruled.spans, ruled.rejected) == ((Span(0, 2, "PER"),), (Span(7, 11, "PER"),))

    assert page.table.current.why == "Marked LOC by a, but not by b."
    analyst.click(page.accept)
    analyst.settle()
    assert project.documents[1].merged().undisputed == (anna, oslo)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_the_window_outlives_a_killed_update_and_can_cancel_one(analyst, project):
    project.import_documents("travel", corpus.sentences(corpus.TRAVEL, 20, ["PER"]))
    page = analyst.open(project, "Update")
    updating = analyst.session.updating
    analyst.click(page.start)
    os.kill(analyst.wait_for(lambda: updating.process).pid, signal.SIGKILL)
    analyst.wait_for(lambda: not updating.running)
    assert "lack of memory" in page.outcome.text()

    analyst.click(page.start)
    analyst.click(page.meter.cancel)
    analyst.wait_for(lambda: not updating.running)
    assert "cancelled" in analyst.window.notice.text()
    assert not any(project.versions)


def test_the_memory_choice_follows_the_method(analyst, project):
    page = analyst.open(project, "Update")
    for method, memory, choices in (
        ("learning-o", "5", 2),
        ("skd", "none", 1),
        ("default", "all", 4),
    ):
        page.method.setCurrentIndex(page.method.findData(method))
        assert (page.memory.currentData(), page.memory.count()) == (memory, choices)


def test_every_drift_plot_opens_sentences(analyst, updated):
    page = analyst.open(updated, "Drift")
    plots = []
    for index in range(page.tabs.count()):
        analyst.click(page.tabs, page.tabs.tabRect(index).center())
        analyst.settle()
        plots.append(plot := page.plot.findChild(Chart))
        before = page.comparison.sentences
        analyst.click(plot.viewport(), plot.point_of(plot.spots[-1]))
        assert page.comparison.sentences is not before, plot.accessibleName()

    trade = plots[4].trade
    recalls = [point.recall for point in trade.points]
    assert recalls[0] >= recalls[-1] and trade.points[0].marks
    cells = [spot.subject().changes for spot in plots[2].spots]
    old = sum(len(observation.before) for observation in page.report.observations)
    assert sum(change.before is not None for cell in cells for change in cell) == old


def test_a_drifted_sentence_is_corrected_in_place(analyst, updated):
    page = analyst.open(updated, "Drift")
    bar = next(spot for spot in page.plot.chart.spots if spot.tip.startswith("PER"))
    analyst.click(page.plot.chart.viewport(), page.plot.chart.point_of(bar))
    table = page.comparison.table
    table.choose(len(table.rows) - 1)
    change = table.current
    table.setFocus()
    analyst.press("Return", updated.types["LOC"].hotkey)
    analyst.settle()
    corrected = Span(change.before.start, change.before.end, "LOC")
    assert corrected in updated.documents[change.passage.document_id].merged().spans


def test_versions_are_tried_side_by_side_rolled_back_and_discarded(analyst, updated):
    page = analyst.open(updated, "Versions")
    analyst.type(page.text, "Anna took aspirin in Paris.")
    analyst.wait_for(lambda: page.right.view.items)
    left, right = ({i.span.label for i in side.view.items} for side in (page.left, page.right))
    assert "DRUG" in right - left
    analyst.click(page.roll_back)
    analyst.settle()
    analyst.click(page.discard)
    analyst.settle()
    assert [version.status for version in updated.versions] == ["accepted", "discarded"]


def test_the_theme_and_recent_projects_are_remembered(analyst, project, tmp_path):
    analyst.window.open_project(tmp_path)
    assert "not a cilner project" in analyst.window.notice.text()
    analyst.open(project)
    analyst.window.set_theme("dark")
    analyst.press("Ctrl+W")
    assert theme().colours is DARK
    assert Preferences().theme == "dark"
    assert analyst.window.start.recent.rows == [project.path]
    analyst.press("Return")
    assert analyst.session.project.path == project.path


def test_a_cluster_becomes_a_type_and_curves_are_drawn(analyst, project, monkeypatch):
    cluster = Cluster(("Monday", "Friday"), (), 12, 0.9)
    curve = LearningCurve("DAY", (CurvePoint(1, 9, 0.5),), "rising", "Go on.", "held-out marks", 9)
    monkeypatch.setattr(tasks, "discover", lambda types, context: [cluster])
    monkeypatch.setattr(tasks, "learning_curves", lambda types, context: [curve])
    page = analyst.open(project, "Types")
    page.tabs.setCurrentIndex(1)
    analyst.click(page.ideas.button)
    analyst.settle()
    analyst.click(page.adopt)
    analyst.type(analyst.dialog().name, "DAY")
    analyst.confirm(analyst.dialog())
    assert project.types["DAY"].terms == cluster.phrases

    page = analyst.turn_to("Update")
    page.tabs.setCurrentIndex(1)
    analyst.click(page.enough.button)
    analyst.settle()
    assert page.curves.spots[0].tip.startswith("DAY: F1 50")


def test_the_sample_opens_ready_for_its_first_update(analyst, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    analyst.click(analyst.window.start.sample)
    analyst.wait_for(lambda: analyst.window.workspace)
    analyst.settle()
    assert [name for name, _ in analyst.window.workspace.page.pending.rows] == ["PER", "LOC", "ORG"]


def test_siding_with_a_version_saves_its_entity_as_a_mark(analyst, updated):
    comparison = analyst.open(updated, "Drift").comparison
    comparison.display(sentences_of(updated.drift(), "PER"))
    comparison.table.choose(len(comparison.table.rows) - 1)
    change = comparison.table.current
    analyst.click(comparison.keep_after)
    analyst.settle()
    entry = updated.documents[change.passage.document_id].entries[-1]
    assert (entry.source, entry.said.spans) == ("editor", (Span(*change.after.key),))


def test_a_project_starts_from_a_spacy_pipeline(analyst, tiny_encoder, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "FIRM", "pattern": "Acme"}])
    nlp.to_disk(tmp_path / "rules")
    analyst.click(analyst.window.start.new)
    dialog = analyst.dialog()
    analyst.type(dialog.adopt, str(tmp_path / "rules"))
    analyst.type(dialog.encoder, str(tiny_encoder))
    analyst.click(dialog.ok)
    analyst.wait_for(lambda: analyst.window.workspace or dialog.problem.tone == "error")
    assert analyst.session.accepted.types == ("FIRM",)
    assert analyst.turn_to("Drift").report.version == 1
    assert len(analyst.turn_to("Versions").table.rows) == 1


def test_the_demo_ends_on_its_drift(analyst, updated, monkeypatch):
    def run_demo(on_progress, on_step):
        on_step("Step 1.")
        on_progress(Progress("Training", 1, 2))
        return demo.DemoResult(updated.path, updated.drift(), updated.path)

    monkeypatch.setattr(demo, "run_demo", run_demo)
    analyst.click(analyst.window.start.demo)
    analyst.wait_for(lambda: analyst.window.workspace)
    analyst.settle()
    assert analyst.window.workspace.page.report.version == 2
