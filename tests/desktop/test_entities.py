"""The Entities page: from documents to a spreadsheet of what they mention."""

import csv

import pytest
from openpyxl import load_workbook
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMenu

import corpus
import lexicon
from cilner import Document, Span
from cilner.rules import Rule
from cilner_desktop.pages.importing import ImportDialog
from cilner_desktop.pages.mention_export import MentionExportDialog
from cilner_desktop.pages.rules import RuleDialog, RulesDialog
from cilner_desktop.state import scanning

COMMENTS = [
    Document("Heroin <b>in</b> Paris", id="a", meta={"region": "north"}),
    Document("heroin and a bath", id="b", meta={"region": "south"}),
    Document("no heroin, but pot", id="c", meta={"region": "south"}),
    Document("A bath, then pot", (Span(13, 16, "DRUG"),), (), id="d"),
]


@pytest.fixture
def comments(tmp_path, monkeypatch):
    lexicon.install(monkeypatch)
    with lexicon.start(tmp_path / "comments") as project:
        project.import_documents("comments", COMMENTS, checked_for=[])
        yield project


def settle(analyst):
    analyst.settle()
    analyst.settle()


def choose(analyst, box, start):
    box.setCurrentIndex(box.findText(start, Qt.MatchFlag.MatchStartsWith))
    assert box.currentText().startswith(start)
    settle(analyst)


def counts(page):
    return {form.text: form.mentions for form in page.forms.rows}


def open_form(analyst, page, text):
    analyst.click_row(page.forms, list(counts(page)).index(text))
    settle(analyst)


def menu_of(analyst, table, words):
    """Picks the entry of a table's context menu that holds these words."""
    table.customContextMenuRequested.emit(table.visualRect(table.currentIndex()).center())
    menu = analyst.dialog(QMenu)
    (action,) = [action for action in menu.actions() if words in action.text()]
    analyst.click(menu, menu.actionGeometry(action).center())


def test_from_a_csv_to_a_spreadsheet_of_mentions(analyst, updated, tmp_path):
    texts = [f"{d.text} Note {n}." for n, d in enumerate(corpus.sentences(corpus.MEDICINE, 20, []))]
    texts.append("=SUM(A1) they sold Blue Zorp")
    with (tmp_path / "comments.csv").open("w", newline="") as file:
        lines = ([f"c{n}", text, ("north", "south")[n % 2]] for n, text in enumerate(texts))
        csv.writer(file).writerows([["id", "text", "region"], *lines])
    analyst.open(updated)
    analyst.drop(tmp_path / "comments.csv")
    analyst.confirm(analyst.dialog(ImportDialog))
    page = analyst.turn_to("Entities")
    choose(analyst, page.type, "DRUG")
    choose(analyst, page.column, "By region")
    choose(analyst, page.value, "Only north")
    unwanted = page.forms.current
    assert unwanted.mentions and not unwanted.marked

    choose(analyst, page.mentions.scope, "All")
    analyst.click(page.mentions.reject)
    settle(analyst)
    assert unwanted.text not in counts(page)
    update = analyst.turn_to("Update")
    assert any("new rejections" in label.text() for label in update.findChildren(QLabel))
    analyst.turn_to("Entities")

    analyst.click(page.rules)
    rules = analyst.dialog(RulesDialog)
    analyst.click(rules.add)
    rule = analyst.dialog(RuleDialog)
    analyst.type(rule.phrase, "blue zorp")
    analyst.wait_for(rule.ok.isEnabled)
    assert ("added", "Blue Zorp") in [(e.effect, e.text) for e in rule.table.rows]
    analyst.click(rule.ok)
    analyst.wait_for(lambda: rules.table.rows)
    analyst.confirm(rules)
    settle(analyst)
    assert counts(page)["Blue Zorp"] == 1

    analyst.click(page.export)
    export = analyst.dialog(MentionExportDialog)
    analyst.type(export.file, str(tmp_path / "mentions.xlsx"))
    analyst.confirm(export)
    header, *cells = load_workbook(tmp_path / "mentions.xlsx").active.values
    saved = {
        (row["id"], row["start"], row["end"], row["type"], row["region"])
        for row in (dict(zip(header, each, strict=True)) for each in cells)
        if row["region"]
    }
    assert saved == {
        (f"c{n}", *span.key, ("north", "south")[n % 2])
        for n, spans in enumerate(updated.predict(texts))
        for span in spans
        if n % 2 or texts[n][span.start : span.end] != unwanted.text
    }
    assert ("c20", 19, 28, "DRUG", "north") in saved


def test_forms_are_searched_sorted_split_and_opened(analyst, comments):
    page = analyst.open(comments, "Entities")
    settle(analyst)
    assert list(counts(page).items()) == [("heroin", 3), ("bath", 2), ("pot", 2)]
    choose(analyst, page.order, "Most doubtful")
    assert list(counts(page)) == ["bath", "pot", "heroin"]
    bar = next(spot for spot in page.chart.spots if spot.tip.startswith("pot, Marked"))
    analyst.click(page.chart.viewport(), page.chart.point_of(bar))
    settle(analyst)
    model = page.mentions.table.model()
    assert [[model.index(row, at).data() for at in range(5)] for row in range(2)] == [
        ["c", "no heroin, but", "pot", "", "Guess, 0.80"],
        ["d", "A bath, then", "pot", "", "✓ Marked"],
    ]
    choose(analyst, page.column, "By region")
    assert page.forms.model().index(2, 4).data() == "south (2), north (1)"
    analyst.press("Ctrl+F")
    analyst.type(page.search, "ERO")
    analyst.press("Return")
    choose(analyst, page.value, "Only north")
    assert counts(page) == {"Heroin": 1}
    analyst.click(page.mentions.open)
    analyst.settle()
    assert analyst.window.workspace.page.editor.text == COMMENTS[0].text


def test_each_correction_is_one_step_to_undo(analyst, comments):
    page = analyst.open(comments, "Entities")
    settle(analyst)
    before, table = counts(page), page.mentions.table
    analyst.click_row(table, 0)
    analyst.press("Shift+Down")
    analyst.click(page.mentions.confirm)
    settle(analyst)
    assert [mention.origin for mention in table.rows] == ["person", "person", "model"]
    assert len(table.selected) == 2 and comments.pending() == {"DRUG": 3}

    open_form(analyst, page, "bath")
    choose(analyst, page.mentions.scope, "All")
    page.mentions.retype.menu().aboutToShow.emit()
    page.mentions.retype.menu().actions()[0].trigger()
    settle(analyst)
    assert comments.pending() == {"DRUG": 3, "LOC": 2}
    open_form(analyst, page, "pot")
    analyst.press("Delete")
    settle(analyst)
    assert counts(page) == {"heroin": 3}

    analyst.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    settle(analyst)
    assert counts(page) == before and comments.pending() == {"DRUG": 1}


def test_a_rule_from_a_forms_menu_shows_the_marks_that_it_contradicts(analyst, comments):
    page = analyst.open(comments, "Entities")
    settle(analyst)
    analyst.click_row(page.forms, list(counts(page)).index("pot"))
    menu_of(analyst, page.forms, "Is Never DRUG")
    dialog = analyst.dialog(RuleDialog)
    analyst.wait_for(dialog.ok.isEnabled)
    assert "removes 2, and contradicts 1 mark" in dialog.summary.text() and not comments.rules
    analyst.confirm(dialog)
    settle(analyst)
    assert list(comments.rules) == [Rule("never", "DRUG", "pot")] and counts(page)["pot"] == 1

    analyst.click(page.rules)
    rules = analyst.dialog(RulesDialog)
    analyst.wait_for(lambda: rules.table.rows)
    analyst.click(rules.remove)
    question = analyst.wait_for(lambda: rules.findChild(type(rules).__base__))
    analyst.click(question.ok)
    analyst.wait_for(lambda: not rules.table.rows)
    settle(analyst)
    assert counts(page)["pot"] == 2


def test_a_term_list_is_previewed_and_imported(analyst, comments, tmp_path):
    (tmp_path / "terms.csv").write_text("term;type\nthen;LOC\nbut;DRUG\n")
    page = analyst.open(comments, "Entities")
    settle(analyst)
    analyst.click(page.rules)
    rules = analyst.dialog(RulesDialog)
    rules.add_rules(tmp_path / "terms.csv")
    dialog = analyst.dialog(RuleDialog)
    analyst.wait_for(dialog.ok.isEnabled)
    assert "adds 2 predictions" in dialog.summary.text() and "2 terms" in dialog.summary.text()
    analyst.click(dialog.ok)
    analyst.wait_for(lambda: rules.table.rows)
    assert rules.table.rows == [Rule("always", "DRUG", "but"), Rule("always", "LOC", "then")]


def test_a_rule_from_elsewhere_shows_at_once(analyst, comments):
    page = analyst.open(comments, "Entities")
    analyst.window.workspace.turn_to("Entities", "LOC")
    settle(analyst)
    assert counts(page) == {"Paris": 1}
    comments.rules.add(Rule("never", "DRUG", "bath"))
    analyst.session.refresh()
    settle(analyst)
    assert list(counts(page).items()) == [("bath", 2), ("Paris", 1)]


def test_reading_can_be_paused_and_resumes(analyst, comments, monkeypatch):
    monkeypatch.setattr(scanning, "SECONDS_A_TURN", 0)
    comments.import_documents("more", (Document(f"{number} pot") for number in range(120)))
    analyst.open(comments)
    page = analyst.window.workspace.turn_to("Entities")
    page.scan.advanced.connect(
        lambda: page.scan.is_paused or page.pause.click(), Qt.SingleShotConnection
    )
    settle(analyst)
    assert "Paused after 50 of 124 documents" in page.progress.text()
    assert counts(page)["pot"] == 48
    analyst.click(page.pause)
    settle(analyst)
    assert counts(page)["pot"] == 122 and not page.progress.text()
