"""Finishing a passage keeps the ticked types' guesses, so only the analyst may change the ticks."""

import pytest

import corpus
from cilner import Document, Span
from cilner_desktop.state.feed import Filter

TEXT = "Greta flew to Lima at noon."


def ticks(analyst):
    analyst.session.refresh()
    table = analyst.turn_to("Annotate").types
    return [table.rows[at].name for at in sorted(table.source.ticks)]


def restart(analyst, project):
    analyst.window.close_project()
    analyst.open(project)


def learn_no_new_type(project):
    project.import_documents("more", corpus.sentences(corpus.MEDICINE, 10, ["DRUG"], seed=5))
    project.update(accept=True, settings={"effort": 0.1})


def test_an_update_that_adds_no_type_makes_no_guess_a_mark(analyst, updated):
    updated.import_documents("notes", [Document(TEXT)])
    (document_id,) = updated.documents.find(containing=TEXT)
    learn_no_new_type(updated)
    page = analyst.open(updated, "Annotate")
    page.present(Filter("all", document_id=document_id))
    analyst.settle()
    assert {(item.kind, item.span.label) for item in page.editor.items} >= {("guess", "PER")}
    analyst.press("Return")
    analyst.settle()
    finished = updated.documents[document_id].merged()
    assert (finished.spans, finished.checked_for) == ((), {"DRUG"})


@pytest.mark.parametrize("chosen", [None, ["LOC"], []])
def test_ticks_outlast_every_change_to_the_project(analyst, updated, chosen):
    analyst.open(updated)
    if chosen is not None:
        analyst.session.check_for(chosen)
    expected = ["DRUG"] if chosen is None else chosen
    guessed = Document(TEXT, (Span(22, 26, "TIME", 0.9),))
    for change in (
        lambda: None,
        lambda: updated.import_documents("guessed", [guessed]),
        updated.rollback,
        lambda: updated.types.rename("PER", "PERSON"),
        lambda: updated.reshaping.redefine("PERSON"),
        lambda: updated.accept(2),
        lambda: restart(analyst, updated),
    ):
        change()
        assert ticks(analyst) == expected
    for name in expected:
        updated.types.rename(name, "RENAMED")
    restart(analyst, updated)
    assert ticks(analyst) == ["RENAMED"] * len(expected)


def test_no_old_type_is_ticked_for_want_of_a_new_one(analyst, updated):
    updated.types.retire("DRUG")
    analyst.open(updated)
    assert ticks(analyst) == []


def test_reshaping_a_type_ticks_it_only_at_a_button(analyst, updated):
    analyst.open(updated, "Annotate")
    page = analyst.turn_to("Types")
    analyst.click_row(page.table, [t.name for t in page.table.rows].index("PER"))
    analyst.click(page.redefine)
    analyst.confirm(analyst.dialog())
    assert ticks(analyst) == ["DRUG"]
    analyst.remedy(analyst.window.notice, "Annotate PER")
    assert (ticks(analyst), analyst.window.workspace.page.feed.filter.scope) == (
        ["PER"],
        "sent back",
    )


def test_a_new_type_joins_the_ticks_as_its_dialog_says(analyst, updated):
    analyst.open(updated, "Annotate")
    for name, joins, expected in (("DOSE", False, {"DOSE"}), ("FORM", True, {"DOSE", "FORM"})):
        analyst.click(analyst.turn_to("Types").add)
        dialog = analyst.dialog()
        analyst.type(dialog.name, name)
        assert dialog.with_ticked.isChecked() == joins
        analyst.confirm(dialog)
        assert set(ticks(analyst)) == expected


def test_a_long_count_of_marks_beside_a_tick_is_shown_whole(analyst, updated):
    marked = [Document(f"Aspirin {n}.", (Span(0, 7, "DRUG"),)) for n in range(1200)]
    updated.import_documents("many", marked)
    table = analyst.open(updated, "Annotate").types
    analyst.wait_for(lambda: str(table.source.index(0, 1).data()).startswith("1,"))
    assert table.columnWidth(1) >= table.sizeHintForColumn(1)
