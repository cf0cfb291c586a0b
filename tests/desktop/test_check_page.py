from PySide6.QtCore import QPoint

from cilner import Document, Span
from cilner.data import whole_text

MISSED = "😀 <b>Take</b> aspirin daily."


def open_tab(analyst, page, title):
    tabs = page.tabs
    (index,) = (i for i in range(tabs.count()) if tabs.tabText(i).startswith(title))
    analyst.click(tabs, QPoint(tabs.tabRect(index).center()))
    return tabs.tabText(index)


def test_a_missed_mark_opens_in_its_place_and_can_be_mended(analyst, project):
    usual = [Document(f"aspirin {n}", (Span(0, 7, "DRUG"),)) for n in range(3)]
    long_text = "Nothing here. " * 50 + MISSED
    missed = Document(long_text, checks=whole_text(long_text, ["DRUG"]))
    project.import_documents("notes", [*usual, missed])
    page = analyst.open(project, "Check")
    assert open_tab(analyst, page, "Missed") == "Missed (1)"
    start, end = page.editor.selection
    assert page.editor.text.endswith(MISSED) and page.editor.text[start:end] == "aspirin"

    analyst.click(page.mend)
    analyst.click(page.again)
    analyst.settle()
    start = long_text.index("aspirin")
    assert project.documents[4].merged().undisputed == (Span(start, start + 7, "DRUG"),)
    assert open_tab(analyst, page, "Missed") == "Missed (0)" and page.vacancy.is_empty

    open_tab(analyst, page, "Thin types")
    analyst.remedy(page, "Annotate DRUG")
    assert analyst.window.workspace.page is analyst.window.workspace.pages["Annotate"]


def test_damage_is_shown_first_and_names_the_version(analyst, updated):
    (updated.path / "versions/v1/sample.json").write_text("[]")
    page = analyst.open(updated, "Check")
    assert page.tabs.tabText(page.tabs.currentIndex()) == "Damage (1)"
    assert page.why.text().startswith("Version 1 (earlier)") and "`" not in page.why.text()
    analyst.remedy(page, "Go to Versions")
    assert analyst.window.workspace.page is analyst.window.workspace.pages["Versions"]
