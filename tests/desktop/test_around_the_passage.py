"""What the editor shows beside a passage: progress, its document, and its flag and comment."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from cilner import Document, Span
from cilner.documents import Comment
from cilner_desktop.state.feed import Filter


def test_progress_counts_passages_and_marks_and_what_is_lacking(analyst, project):
    marked = [Document(f"aspirin {n}", (Span(0, 7, "DRUG"),)) for n in range(27)]
    project.import_documents("test", marked[:3], test=True)
    project.import_documents("earlier", marked[3:])
    page = analyst.annotate(project, "Take codeine", types=["DOSE"])
    progress = page.progress
    assert progress.to_learn.text() == "To update: 1 more mark of DRUG, 25 of DOSE."

    analyst.session.check_for(["DRUG"])
    page.present(Filter("all", "codeine"))
    analyst.settle()
    analyst.press("End", "1", "Return")
    analyst.wait_for(lambda: progress.done.text() == "28 passages finished")
    assert progress.to_learn.text() == "✓ Enough marks to update."
    assert progress.to_score.text() == "To score: 7 more held-out marks of DRUG."
    assert [page.types.model().index(0, column).data() for column in (1, 2)] == ["28 marks", "1"]
    analyst.press("Ctrl+Z")
    analyst.wait_for(lambda: progress.done.text() == "27 passages finished")


def test_a_full_passage_shrinks_to_be_seen_whole_and_a_short_one_does_not(analyst, project):
    page = analyst.annotate(project, "A WORDY LINE OF TEXT, " * 31, "Short")
    small = page.editor.typeset.layout.font().pointSizeF()
    assert len(page.editor.text) > 680 and page.editor.verticalScrollBar().maximum() == 0
    analyst.press("PgDown")
    assert page.editor.typeset.layout.font().pointSizeF() > small


def test_a_flag_and_a_comment_are_saved_found_again_and_finish_nothing(analyst, project):
    page = analyst.annotate(project, "One", "Two", "Three")
    analyst.press("Ctrl+L", "PgDown", "PgDown", "Ctrl+K")
    QTest.keyClicks(page.comments.field, "1 <b>slang</b>?")
    analyst.press("Return")
    analyst.settle()
    assert page.editor.hasFocus() and not project.documents.find(checked_for="DRUG")
    assert list(project.comments) == [
        Comment(1, 0, 3, "", True),
        Comment(3, 0, 5, "1 <b>slang</b>?"),
    ]

    page = analyst.open(project, "Annotate")
    page.present(Filter("flagged"))
    analyst.settle()
    assert (page.editor.text, page.comments.flag.isChecked()) == ("One", True)
    analyst.press("Ctrl+L", "PgDown")
    assert (page.editor.text, page.comments.field.text()) == ("Three", "1 <b>slang</b>?")
    analyst.settle()
    assert [comment.document_id for comment in project.comments] == [3]


def test_the_whole_document_shows_its_id_meta_and_marks_and_leads_to_a_passage(analyst, project):
    days = [f"😀 <i>Day {day}</i> was dull. " * 20 + "Fin" for day in range(3)]
    text = "\r\n\r\n".join(days) + " aspirin"
    last = Span(text.index("aspirin"), len(text), "DRUG")
    document = Document(text, (last,), (), id="c-17", meta={"forum": "<pain>", "tags": [1, "é"]})
    page = analyst.annotate(project, document)
    assert page.facts.text() == 'id: c-17  ·  forum: <pain>  ·  tags: [1, "é"]'
    analyst.press("Return", "Ctrl+D")
    dialog = analyst.dialog()
    lines = dialog.text.toPlainText().splitlines()
    assert lines[::2] == ["Passage 1 of 3  ·  ✓ Finished", "Passage 2 of 3", "Passage 3 of 3"]
    assert lines[1::2] == [*days[:2], f"{days[2]} aspirin DRUG "]
    assert dialog.facts.rows[0] == ("id", "c-17")
    for key in (Qt.Key_Tab, Qt.Key_Tab, Qt.Key_Tab, Qt.Key_Return):
        QTest.keyClick(dialog.text, key)
    assert "Day 2" in page.editor.text
