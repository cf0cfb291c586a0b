import pytest

import scripted
from cilner import Span
from cilner.drift import points
from cilner_desktop.pages.drift_plots import PLOTS, ThresholdPlot


@pytest.fixture
def rare(tmp_path, monkeypatch):
    """Version 1 finds LOC, and the candidate adds DRUG."""
    scripted.enlist(monkeypatch)
    with scripted.start(tmp_path, scripted.sentences(500)) as project:
        scripted.add_version(project, ["LOC"])
        scripted.add_version(project, accept=False)
        yield project


def check_passage(analyst, page):
    editor = page.passages.editor
    assert not editor.items
    for span in scripted.mentions(editor.text, ["DRUG"]):
        analyst.drag(editor, span.start, span.end)
    analyst.press("Return")


def test_an_audit_is_checked_by_keyboard_and_its_interval_narrows(analyst, rare):
    drift = analyst.open(rare, "Drift")
    assert "DRUG is new, with too few marks to tell" in drift.verdict.text()
    analyst.click(drift.quality)
    analyst.settle()
    page = analyst.window.workspace.page
    analyst.click(page.work.button)
    analyst.settle()
    put_off = page.passages.current
    assert put_off.types == ("DRUG",)
    analyst.press("PgDown")
    check_passage(analyst, page)
    analyst.settle()
    first = page.auditing.state.report.types["DRUG"]
    assert "more passages" in page.needed.text()
    for _ in range(98):
        check_passage(analyst, page)
    assert page.passages.current == put_off
    check_passage(analyst, page)
    analyst.press("Return")
    analyst.settle()
    last = page.auditing.state.report.types["DRUG"]
    assert (first.passages, last.passages, rare.audit.waiting()) == (1, 100, [])
    assert last == rare.audit.estimate(version=2).types["DRUG"] and last.width < first.width / 2
    assert set(rare.documents.count_marks()) == {"DRUG"} and not rare.pending()

    analyst.turn_to("Drift")
    assert f"DRUG is new, with an F1 of {points(last.f1)}" in drift.verdict.text()
    drift.tabs.setCurrentIndex(PLOTS.index(ThresholdPlot))
    analyst.settle()
    assert f"F1 {points(last.f1)}, on the whole corpus" in drift.plot.chart.readout.text()


def test_a_threshold_is_set_by_its_aim_and_the_audit_is_released(analyst, rare):
    scripted.check(rare, rare.audit.draw(["DRUG"], 100, version=2, seed=0))
    wanted = rare.audit.curve("DRUG", version=2).at_least("precision", 0.7).threshold
    drift = analyst.open(rare, "Drift")
    drift.tabs.setCurrentIndex(PLOTS.index(ThresholdPlot))
    analyst.settle()
    tab = drift.plot.chart
    tab.aim.setCurrentText("Precision at least 70")
    tab.aim.activated.emit(tab.aim.currentIndex())
    analyst.click(tab.set)
    analyst.settle()
    assert rare.audit.thresholds(3)["DRUG"] == wanted and drift.report.version == 3

    analyst.click(analyst.turn_to("Quality").release)
    analyst.confirm(analyst.dialog())
    analyst.settle()
    assert rare.pending()["DRUG"] and not analyst.window.workspace.page.auditing.state.report.types


def test_takeovers_wait_in_review(analyst, tmp_path, monkeypatch):
    scripted.enlist(monkeypatch)
    monkeypatch.setitem(scripted.LOOK_ALIKES, "DRUG", scripted.WORDS["LOC"])
    with scripted.start(tmp_path, scripted.sentences(90)) as project:
        scripted.add_version(project, ["LOC"], skill=5.0)
        scripted.add_version(project, skill=0.0, seed=1, accept=False)
        takeovers = project.drift().takeovers
        drift = analyst.open(project, "Drift")
        assert f"DRUG took over {len(takeovers)} of" in drift.verdict.text()
        analyst.click(drift.review)
        analyst.settle()
        review = analyst.window.workspace.page
        doubt = review.table.current
        assert len(review.table.rows) == len(takeovers) > 0
        analyst.press("Delete")
        analyst.settle()
        assert project.documents[doubt.document_id].merged().rejected == (Span(*doubt.span.key),)
