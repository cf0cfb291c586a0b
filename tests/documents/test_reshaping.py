import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corpus
from cilner import Check, CilnerError, Document, Project, Span
from cilner.data import whole_text

TEXT = "Anna flew from Oslo to Norway."
OSLO, NORWAY = Span(15, 19, "CITY"), Span(23, 29, "LAND")


def bring(project, source, spans, checked_for, text=TEXT):
    project.import_documents(source, [Document(text, tuple(spans), whole_text(text, checked_for))])


def only(project):
    (stored,) = project.documents
    return stored.merged()


def test_a_redefined_type_keeps_its_marks_and_loses_its_checks(project):
    bring(project, "a", [OSLO, NORWAY], ["CITY", "LAND"])
    redefined = project.reshaping.redefine("CITY", "Capitals only")
    assert (redefined.description, redefined.redefined) == ("Capitals only", project.revision)
    assert only(project).spans == (OSLO, NORWAY)
    assert only(project).checked_for == {"LAND"}
    assert (0, len(TEXT)) in project.reshaping.sent_back(["CITY"])[1]
    assert project.reshaping.sent_back(["LAND"]) == {}
    assert project.documents.find(unfinished_for=["CITY", "LAND"]) == [1]
    assert project.documents.find(unfinished_for=["LAND"]) == []


def test_a_merged_type_is_checked_only_where_both_were(project):
    bring(project, "together", [OSLO, NORWAY], ["CITY", "LAND"])
    bring(project, "one", [OSLO], ["CITY"], TEXT + " One.")
    bring(project, "apart 1", [OSLO], ["CITY"], TEXT + " Apart.")
    bring(project, "apart 2", [NORWAY], ["LAND"], TEXT + " Apart.")
    project.reshaping.merge("CITY", "LAND")
    together, one, apart = (stored.merged() for stored in project.documents)
    both = (Span(15, 19, "LAND"), NORWAY)
    assert (together.undisputed, together.checked_for) == (both, {"LAND"})
    assert (one.undisputed, one.checked_for) == (both[:1], set())
    assert (apart.undisputed, apart.checked_for) == (both, {"LAND"})
    assert project.types["CITY"].retired


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(["CITY", "LAND"]), st.booleans()), max_size=5))
def test_a_merge_keeps_standing_marks_and_revives_none(tmp_path_factory, tiny_encoder, edits):
    with Project.create(tmp_path_factory.mktemp("merge"), encoder=str(tiny_encoder)) as project:
        with project.transaction():
            bring(project, "a", [], [])
            for name in ("CITY", "LAND"):
                project.types.add(name)
            for label, is_mark in edits:
                project.editor.record(
                    1, **{"marks" if is_mark else "rejected": [Span(0, 4, label)]}
                )
            project.reshaping.merge("CITY", "LAND")
        last = list(dict(edits).values())
        assert bool(only(project).undisputed) == any(last)
        assert bool(only(project).rejected) == (last == [False, False])


def test_a_merge_hands_on_terms_and_kinds(project):
    project.types.add("PLACE", terms=["Oslo"])
    project.types.add("CITY", parent="PLACE", terms=["Lima"])
    project.types.add("RIVER", parent="PLACE")
    merged = project.reshaping.merge("PLACE", "CITY")
    assert (merged.terms, merged.parent) == (("Lima", "Oslo"), None)
    assert project.types["RIVER"].parent == "CITY"


def test_a_split_sends_the_marks_back_for_the_new_kinds(project):
    bring(project, "a", [OSLO], ["CITY"])
    assert [t.parent for t in project.reshaping.split("CITY", ["CAPITAL", "PORT"])] == ["CITY"] * 2
    assert only(project).spans == (OSLO,)
    assert project.reshaping.sent_back(["PORT"]) == {1: [(15, 19)]}


def test_a_refused_change_leaves_nothing(project):
    bring(project, "a", [OSLO, NORWAY], ["CITY", "LAND"])
    with pytest.raises(CilnerError, match="already has a type"):
        project.reshaping.split("CITY", ["PORT", "land"])
    with pytest.raises(CilnerError, match="itself"):
        project.reshaping.merge("CITY", "city")
    assert [t.name for t in project.types.active()] == ["CITY", "LAND"]


def test_a_range_is_read_without_the_marks_outside_it(project):
    bring(project, "a", [OSLO, NORWAY], [])
    project.editor.record(1, checks=[Check(0, 4, frozenset(["CITY"]))])
    document = project.documents.read_range(1, 10, 20).merged()
    assert (document.spans, document.checks or ()) == ((OSLO,), ())


def test_the_next_update_learns_a_merged_type_afresh(trained, cli):
    cli("types", trained, "merge", "PER", "LOC")
    version = trained.update(accept=True).version
    assert (version.types, version.details["relearnt"]) == (("LOC",), ["LOC"])
    assert corpus.entities(trained, "Anna lives in Oslo.") == [("Anna", "LOC"), ("Oslo", "LOC")]


def test_the_commands_redefine_and_split(project, cli):
    bring(project, "a", [OSLO], ["CITY"])
    cli("types", project, "redefine", "CITY", "--description", "Big towns")
    cli("types", project, "split", "CITY", "PORT")
    assert project.types["CITY"].description == "Big towns"
    assert project.types["PORT"].parent == "CITY"
