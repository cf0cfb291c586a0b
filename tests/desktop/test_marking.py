import threading
from itertools import combinations

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from cilner import Document, Span
from cilner_desktop.state import marking, tasks
from cilner_desktop.state.feed import Filter


def said(analyst, document_id=1):
    analyst.settle()
    return analyst.session.project.documents[document_id].merged()


def marks(analyst, document_id=1):
    document = said(analyst, document_id)
    return [(document.text[span.start : span.end], span.label) for span in document.spans]


@pytest.mark.parametrize(
    "text",
    [
        "😀 Take aspirin",
        "Hi\r\nBo\r\nTake aspirin",
        "Take\u00a0one\u202faspirin",
        "👩‍👩‍👧 e\u0301\tx\x00y\rz\u2029 aspirin",
        "קח 😀 aspirin",
    ],
)
def test_offsets_survive_keys_and_mouse(analyst, project, text):
    page = analyst.annotate(project, text)
    expected = (Span(len(text) - 7, len(text), "DRUG"),)
    analyst.press("End", "1")
    assert said(analyst).spans == expected
    analyst.press("Ctrl+Z")
    assert said(analyst).spans == ()
    analyst.drag(page.editor, len(text) - 5, len(text) - 2)
    assert (said(analyst).text, said(analyst).spans) == (text, expected)


def test_in_right_to_left_text_the_left_arrow_reads_on(analyst, project):
    page = analyst.annotate(project, "تناول المريض دواء الأسبرين أمس")
    analyst.press("Left", "Left", "Left", "Shift+Left", "1")
    assert marks(analyst) == [("دواء الأسبرين", "DRUG")]
    assert page.editor.point_of(0, 5).x() > page.editor.point_of(6, 12).x()
    QTest.mouseDClick(page.editor.viewport(), Qt.LeftButton, pos=page.editor.point_of(6, 12))
    assert marks(analyst)[0] == ("المريض", "DRUG")


def test_word_snapping_can_be_overridden(analyst, project):
    page = analyst.annotate(project, "Antiaspirins and nonwarfarin")
    analyst.drag(page.editor, 20, 28, Qt.KeyboardModifier.AltModifier)
    analyst.press("Home", *["Alt+Right"] * 4, "Alt+Shift+Left", "1")
    assert marks(analyst) == [("aspirin", "DRUG"), ("warfarin", "DRUG")]


def test_marks_nest_and_replace_those_that_they_cross(analyst, project):
    page = analyst.annotate(project, "Bank of England shares", types=["BANK", "LOC"])
    analyst.press("Right", "Shift+Right", "Shift+Right", "1", "End", "Left", "2")
    assert marks(analyst) == [("Bank of England", "BANK"), ("England", "LOC")]
    assert len({placed.bars[0].top() for placed in page.editor.typeset.placed}) == 2
    analyst.press("Esc", "End", "Shift+Left", "1")
    assert marks(analyst) == [("England", "LOC"), ("England shares", "BANK")]


def test_a_chosen_mark_is_resized_retyped_and_removed(analyst, project):
    analyst.annotate(project, "Take folic acid", types=["DRUG", "DOSE"])
    analyst.press("Right", "Right", "1", "Shift+Right", "1")
    assert marks(analyst) == [("folic acid", "DRUG")]
    analyst.press("2")
    assert marks(analyst) == [("folic acid", "DOSE")]
    analyst.press("Tab", "Shift+Left", "2")
    assert marks(analyst) == [("Take folic acid", "DOSE")]
    analyst.press("Delete")
    assert marks(analyst) == []


def test_finishing_records_the_ticked_types_and_keeps_suggestions(analyst, project):
    project.types.add("DRUG", terms=["aspirin", "rest"])
    page = analyst.annotate(project, "Take aspirin and rest", "Next", types=["PER"])
    analyst.session.check_for(["DRUG"])
    analyst.settle()
    assert page.finish.text() == "Finish, Keeping 2 Suggestions"
    analyst.press("Shift+Tab", "Delete", "Return")
    assert marks(analyst) == [("aspirin", "DRUG")]
    assert (said(analyst).checked_for, page.editor.text) == ({"DRUG"}, "Next")

    analyst.press("Ctrl+Z")
    assert (said(analyst).checked_for, page.editor.text) == (set(), "Take aspirin and rest")
    analyst.press("Ctrl+Shift+Z")
    assert said(analyst).checked_for == {"DRUG"}


def test_a_new_type_on_an_old_guess_does_not_reject_it(analyst, project):
    guesses = Span(0, 4, "PER", 0.9), Span(9, 14, "PER", 0.6)
    page = analyst.annotate(project, Document("Anna met Paris", guesses), types=["ACTOR", "LOC"])
    analyst.session.check_for(["ACTOR"])
    analyst.settle()
    assert [item.kind for item in page.editor.items] == ["guess", "guess"]
    analyst.press("Home", "1", "End", "2", "Return")
    assert marks(analyst) == [("Anna", "ACTOR"), ("Paris", "LOC")]
    assert said(analyst).rejected == (Span(9, 14, "PER"),)


def test_held_out_text_gets_no_hints(analyst, project):
    project.types.add("DRUG", terms=["aspirin"])
    held_out = Document("Anna took aspirin", (Span(0, 4, "PER", 0.9),))
    project.import_documents("test", [held_out], test=True)
    page = analyst.annotate(project, types=[])
    assert (page.editor.text, page.editor.items) == (held_out.text, [])


def test_a_long_document_is_served_and_checked_a_passage_at_a_time(analyst, project):
    text = " ".join(f"😀 Sentence {number} is about aspirin." for number in range(80))
    page = analyst.annotate(project, text)
    first = page.editor.text
    analyst.press("PgDown", "Right", "Right", "1", "Shift+Delete", "Return")
    (span,), (check,) = said(analyst).spans, said(analyst).checks
    assert (span.start, text[span.start : span.end]) == (len(first) + 2, "Sentence")
    assert (check.start, check.end) == (len(first), page.feed.current.start)

    page.present(Filter("skipped"))
    analyst.settle()
    assert (page.editor.text, page.feed.upcoming) == (first, [])
    page.present(Filter("unfinished"))
    analyst.settle()
    assert page.feed.upcoming[0].start == check.end


def test_search_finds_passages_and_its_enter_finishes_nothing(analyst, project):
    page = analyst.annotate(project, "One", "Two ÉCLAIRS")
    analyst.press("Ctrl+F")
    page.filters.search.setText("éclair")
    analyst.press("Return")
    analyst.settle()
    assert page.editor.text == "Two ÉCLAIRS"
    assert page.editor.hasFocus()
    assert analyst.session.project.documents.find(checked_for="DRUG") == []


def test_every_occurrence_is_previewed_and_undone_as_one(analyst, project):
    analyst.annotate(project, "Take aspirin", "No aspirin here", "Aspirin, not aspirins")
    analyst.press("End", "Ctrl+Shift+M")
    dialog = analyst.dialog()
    analyst.wait_for(dialog.ok.isEnabled)
    dialog.table.choose(1)
    QTest.keyClick(dialog.table, Qt.Key.Key_Space)
    analyst.confirm(dialog)
    assert [len(marks(analyst, number)) for number in (1, 2, 3)] == [1, 0, 1]
    analyst.press("Ctrl+Z")
    assert [marks(analyst, number) for number in (1, 2, 3)] == [[], [], []]


def test_a_mark_is_redone_after_its_type_is_renamed(analyst, project):
    analyst.annotate(project, "aspirin")
    analyst.press("Home", "1", "Ctrl+Z")
    analyst.session.change(lambda project: project.types.rename("DRUG", "MEDICINE"))
    analyst.settle()
    analyst.press("Ctrl+Y")
    assert marks(analyst) == [("aspirin", "MEDICINE")]


def test_a_suggestion_that_nobody_had_time_to_see_is_not_kept(analyst, project, monkeypatch):
    page = analyst.annotate(project, "Take aspirin")
    monkeypatch.setattr(marking, "SECONDS_TO_NOTICE", float("inf"))
    page.editor.marking.offer([Span(0, 4, "DRUG", 0.6)])
    analyst.press("Return")
    assert (marks(analyst), said(analyst).checked_for) == ([], {"DRUG"})


def test_the_queue_says_why_and_the_learner_refits(analyst, project):
    project.types.add("DRUG", terms=["aspirin"])
    page = analyst.annotate(project, "It rained.", "We met.", "Take aspirin daily.", types=[])
    page.present(Filter())
    analyst.settle()
    assert "Has an example of DRUG" in page.feed.reasons.values()
    page.hints.learn()
    analyst.settle()
    assert "The quick learner has read" in page.hints.status


def test_nobody_waits_for_a_slow_queue(analyst, project, monkeypatch):
    page, answer = analyst.annotate(project, "One", "Two"), threading.Event()
    monkeypatch.setattr(tasks, "queue", lambda *arguments: answer.wait() and [])
    page.present(Filter())
    analyst.wait_for(lambda: page.editor.text == "One")
    analyst.press("Return")
    analyst.wait_for(lambda: page.editor.text == "Two")
    answer.set()


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_new_type_begins_on_an_example_term(analyst, project, monkeypatch, is_slow):
    page, answer = analyst.annotate(project, "One", "A spot.", "Some pot."), threading.Event()
    page.present(Filter())
    analyst.settle()
    if is_slow:
        monkeypatch.setattr(tasks, "queue", lambda *arguments: answer.wait(30) and [])
    analyst.click(analyst.turn_to("Types").add)
    dialog = analyst.dialog()
    analyst.type(dialog.name, "PLANT")
    dialog.terms.setPlainText("weed\npot")
    analyst.confirm(dialog)
    analyst.settle()
    analyst.window.workspace.turn_to("Annotate")
    first = analyst.wait_for(lambda: page.editor.text)
    answer.set()
    assert first == "Some pot."


def test_ticking_a_type_keeps_the_passage_on_show(analyst, project):
    project.types.add("PLANT", terms=["pot"])
    page = analyst.annotate(project, "One", "Some pot.")
    analyst.session.check_for(["DRUG"])
    analyst.settle()
    assert page.editor.text == "One"
    page.filters.set_filter(Filter())
    analyst.session.check_for(["DRUG", "PLANT"])
    analyst.settle()
    assert (page.feed.filter, page.editor.text) == (Filter(), "One")


def test_a_tenth_type_borrows_a_key(analyst, project):
    analyst.annotate(project, "aspirin", types=[f"T{number}" for number in range(1, 11)])
    analyst.press("Home", "Q")
    assert marks(analyst) == [("aspirin", "T10")]


def suggested(page):
    return [page.editor.text[span.start : span.end] for span in page.editor.marking.suggestions]


def test_delete_moves_on_through_the_suggestions_and_stops_short_of_marks(analyst, project):
    project.types.add("DRUG", terms=["tea", "rest", "milk"])
    page = analyst.annotate(project, "tea rest milk aspirin", types=[])
    analyst.press("End", "1", "Esc", "Tab", "Tab", "Delete")
    assert (suggested(page), page.editor.selection) == (["tea", "milk"], (9, 13))
    analyst.press(*["Delete"] * 4)
    assert (len(said(analyst).rejected), marks(analyst)) == (3, [("aspirin", "DRUG")])


def test_all_suggestions_are_rejected_as_one_step_and_uncover_no_others(analyst, project):
    page = analyst.annotate(project, "Anna took green tea", types=["DRUG", "PER"])
    analyst.session.check_for(["DRUG"])
    analyst.settle()
    hints = [(0, 4, "PER"), (5, 9, "DRUG"), (10, 19, "DRUG"), (16, 19, "DRUG")]
    page.editor.marking.offer([Span(*hint, 0.7) for hint in hints])
    analyst.press("Shift+Delete")
    assert [item.kind for item in page.editor.items] == ["guess"]
    assert said(analyst).rejected == (Span(5, 9, "DRUG"), Span(10, 19, "DRUG"))
    analyst.press("Ctrl+Z")
    assert suggested(page) == ["took", "green tea"]


def test_a_mark_suggests_its_repeats_in_the_passage(analyst, project):
    page = analyst.annotate(project, "k is K, not k2 or ok. US us US")
    analyst.press("Home", "1", "End", "1")
    assert suggested(page) == ["K", "US"]
    analyst.press("Ctrl+Z", "Return")
    assert marks(analyst) == [("k", "DRUG"), ("K", "DRUG")]


@pytest.mark.parametrize(
    ("text", "word"), [("on k2, again", "k2"), ("my 4mmc.", "4mmc"), ("服 用5克", "用")]
)
def test_a_double_click_marks_letters_and_digits_together(analyst, project, text, word):
    page = analyst.annotate(project, text)
    point = page.editor.point_of(text.index(word), text.index(word) + 1)
    QTest.mouseDClick(page.editor.viewport(), Qt.LeftButton, pos=point)
    assert marks(analyst) == [(word, "DRUG")]


@pytest.mark.parametrize("then", ["Return", "Space", "Tab", "Left", "PgDown", "click", "Esc"])
def test_a_resized_mark_is_kept_unless_given_up(analyst, project, then):
    page = analyst.annotate(project, "Take folic acid")
    analyst.press("Right", "Right", "1", "Shift+Right")
    analyst.click(page.finish) if then == "click" else analyst.press(then)
    assert marks(analyst) == [("folic" if then == "Esc" else "folic acid", "DRUG")]


def test_every_occurrence_starts_from_the_newest_mark(analyst, project):
    page = analyst.annotate(project, "aspirin or codeine")
    analyst.drag(page.editor, 11, 18)
    analyst.drag(page.editor, 0, 7)
    analyst.press("Ctrl+Shift+M")
    assert analyst.dialog().phrase.text() == "aspirin"


def test_labels_move_no_text_and_cover_no_other_label(analyst, project):
    names = ["A_LONG_NAME", "ANOTHER_LONG_NAME", "THIRD"]
    page = analyst.annotate(project, "a b c d\nnext line", types=names)
    before = page.editor.point_of(8, 12)
    analyst.press("Home", "1", "Right", "2", "Right", "1", "Esc", "Home", *["Shift+Right"] * 2, "3")
    captions = [placed.caption_box for placed in page.editor.typeset.placed]
    assert (len(captions), page.editor.point_of(8, 12)) == (4, before)
    assert not any(one.intersects(other) for one, other in combinations(captions, 2))
