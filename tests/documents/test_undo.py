"""Taking back a merge, a split or a redefinition."""

import pytest

from cilner import CilnerError, Document, Span
from cilner.data import whole_text

TEXT = "Anna flew from Oslo to Norway."
ANNA, OSLO, NORWAY = Span(0, 4, "PER"), Span(15, 19, "CITY"), Span(23, 29, "LAND")


@pytest.fixture
def marked(project):
    """CITY and LAND: checked together, one without the other, and apart."""
    project.types.add("CITY", description="Towns", terms=["Lima"], hotkey="c")
    for source, ending, spans in (
        ("together", "", (ANNA, OSLO, NORWAY)),
        ("cities", " One.", (OSLO,)),
        ("apart 1", " Apart.", (OSLO,)),
        ("apart 2", " Apart.", (NORWAY,)),
    ):
        project.import_documents(source, [Document(TEXT + ending, spans)])
    project.types.add("PORT", parent="CITY")
    project.editor.record(2, rejected=[Span(0, 4, "CITY")])
    return project


def state_of(project):
    names = [entity_type.name for entity_type in project.types]
    return list(project.documents), list(project.types), project.reshaping.sent_back(names)


@pytest.mark.parametrize(
    ("arguments", "title"),
    [
        (["merge", "CITY", "LAND"], "the merge of CITY into LAND"),
        (["merge", "LAND", "CITY", "--synonym"], "the merge of LAND into CITY"),
        (["split", "LAND", "ISLE", "STATE"], "the split of LAND into ISLE, STATE"),
        (["redefine", "CITY", "--description", "Capitals"], "the redefinition of CITY"),
    ],
)
def test_undo_leaves_the_project_as_it_was(cli, marked, arguments, title):
    before = state_of(marked)
    cli("types", marked, *arguments)
    assert state_of(marked) != before
    assert title in cli("types", marked, "undo").stdout
    assert state_of(marked) == before
    assert "no merge, split or redefinition" in cli("types", marked, "undo", fails=True).stderr


def test_synonyms_are_checked_where_either_was(marked):
    marked.reshaping.merge("CITY", "LAND", synonym=True)
    assert marked.documents[2].merged().checked_for == {"LAND"}


def test_a_change_is_undone_past_others_unless_they_touch_its_types(marked):
    marked.reshaping.merge("CITY", "LAND")
    marked.reshaping.redefine("PER")
    marked.reshaping.redefine("LAND")
    with pytest.raises(CilnerError, match="redefinition of LAND came after the merge"):
        marked.reshaping.undo("CITY")
    assert [marked.reshaping.undo("LAND").verb for _ in range(2)] == ["redefine", "merge"]
    assert marked.documents[1].merged().checked_for == {"CITY", "LAND"}
    assert [change.types for change in marked.reshaping.history()] == [("PER",)]


def test_what_was_done_since_stays(cli, marked):
    marked.reshaping.merge("CITY", "LAND")
    marked.remove("cities")
    marked.types.edit("PER", hotkey="c")
    marked.editor.record(1, marks=[Span(5, 9, "LAND")])
    assert "1 mark of LAND came after it" in cli("types", marked, "undo").stderr
    assert set(marked.documents[1].merged().spans) == {ANNA, OSLO, NORWAY, Span(5, 9, "LAND")}
    assert marked.documents[2].merged().spans == ()
    assert (marked.types["PER"].hotkey, marked.types["CITY"].hotkey) == ("c", None)


def test_a_file_imported_under_a_merged_name_gets_it_back(marked):
    marked.reshaping.merge("CITY", "LAND")
    marked.import_documents("late", [Document(TEXT + " Late.", (OSLO,))])
    marked.reshaping.undo()
    late = marked.documents[4].merged()
    assert (late.spans, late.checked_for) == ((OSLO,), {"CITY"})


def test_marks_that_were_sorted_into_a_kind_go_back_to_the_broad_type(marked):
    marked.reshaping.split("LAND", ["STATE", "ISLE"])
    state = Span(23, 29, "STATE")
    marked.editor.record(1, marks=[state], rejected=[NORWAY], checks=whole_text(TEXT, ["STATE"]))
    marked.types.retire("LAND")
    marked.reshaping.undo()
    assert NORWAY in marked.documents[1].merged().undisputed
    assert [t.name for t in marked.types if t.retired] == ["STATE"]
    assert not marked.types.find("ISLE")
