"""Importing a file again, after the file or the project's types have changed."""

import pytest

from cilner import Document, Span
from cilner.data import whole_text
from corpus import MEDICINE, TRAVEL, sentences, write_jsonl

ANNA = "Anna took aspirin"
PER, DRUG = Span(0, 4, "PER"), Span(10, 17, "DRUG")


@pytest.fixture
def people(project, tmp_path):
    """A file that the project has imported."""
    path = write_jsonl(tmp_path / "people.jsonl", sentences(TRAVEL, 20, ["PER", "LOC"]))
    project.import_files(path)
    return path


def checked_for(project):
    return {document.checked_for for document in project.dump()}


@pytest.mark.parametrize(
    "flags",
    [["--replace", "--checked-for", "PER,LOC"], ["--replace"], ["--checked-for", "PER,LOC"]],
)
def test_the_same_file_restores_the_checks_of_a_redefined_type(cli, project, people, flags):
    before = list(project.dump())
    project.reshaping.redefine("PER")
    assert "Checked for: LOC, PER" in cli("import", project, people, *flags).stdout
    assert list(project.dump()) == before
    assert "nothing changed" in cli("import", project, people, *flags).stdout


def test_a_plain_import_restores_no_check_and_says_how_to(cli, project, people):
    project.reshaping.redefine("PER")
    assert "--replace --checked-for LOC,PER" in cli("import", project, people).stderr
    assert checked_for(project) == {frozenset(["LOC"])}


def test_a_former_name_is_mapped_and_said(cli, project, people, tmp_path):
    project.types.rename("PER", "PERSON")
    project.types.rename("PERSON", "Human")
    before = list(project.dump())
    result = cli("import", project, people)
    assert "PER as Human" in result.stderr and "nothing changed" in result.stdout
    assert list(project.dump()) == before

    cli("import", project, write_jsonl(tmp_path / "more.jsonl", [Document(ANNA, (PER,))]))
    assert list(project.dump())[-1].spans == (Span(0, 4, "Human"),)
    assert {entity_type.name for entity_type in project.types} == {"Human", "LOC"}


def test_a_present_name_wins_over_a_former_one(project, people):
    project.types.rename("PER", "PERSON")
    project.types.rename("LOC", "PER")
    assert project.types.resolve("per") == project.types.resolve("LOC") == project.types["PER"]


def test_a_file_for_half_of_a_merged_type_is_not_checked_for_it(cli, project, tmp_path):
    paths = {
        label: write_jsonl(tmp_path / f"{label}.jsonl", sentences(MEDICINE, 9, [label], seed))
        for seed, label in enumerate(["PER", "DRUG"])
    }
    project.import_files(*paths.values())
    project.reshaping.merge("PER", "DRUG")
    before = list(project.dump())
    project.import_files(*paths.values(), replace=True)
    assert list(project.dump()) == before

    for label, path in paths.items():
        write_jsonl(path, sentences(["{PER} and {DRUG}"], 5, [label], seed=len(label)))
        assert "not count as checked for DRUG" in cli("import", project, path, "--replace").stderr
    assert {span.label for document in project.dump() for span in document.spans} == {"DRUG"}
    assert frozenset(["DRUG"]) not in {d.checked_for for d in project.dump() if " and " in d.text}

    project.import_files(*paths.values(), replace=True, checked_for=["DRUG"])
    assert {d.checked_for for d in project.dump() if " and " in d.text} == {frozenset(["DRUG"])}


def test_replace_follows_a_file_that_has_moved(cli, project, people, tmp_path):
    kept = sentences(TRAVEL, 20, ["PER", "LOC"])[:15]
    people.unlink()
    moved = write_jsonl(tmp_path / "people, mended.jsonl", kept)
    assert "has moved" in cli("import", project, moved, "--replace").stderr
    assert [source.name for source in project.sources()] == [str(moved)]
    assert [document.text for document in project.dump()] == [document.text for document in kept]


@pytest.mark.parametrize("is_copy", [True, False])
def test_replace_says_when_it_replaced_nothing(cli, project, people, tmp_path, is_copy):
    documents = sentences(TRAVEL, 15, ["PER"]) if is_copy else sentences(MEDICINE, 15, ["PER"])
    if not is_copy:
        people.unlink()
    (tmp_path / "later").mkdir()
    other = write_jsonl(tmp_path / "later" / people.name, documents)
    said = " ".join(cli("import", project, other, "--replace").stderr.split())
    assert "replaced nothing" in said and "cilner remove" in said
    assert len(project.sources()) == 2


def test_an_empty_file_replaces_nothing(cli, project, people):
    before = list(project.dump())
    people.write_text("\n")
    assert "cilner remove" in cli("import", project, people, "--replace", fails=True).stderr
    assert list(project.dump()) == before


@pytest.mark.parametrize("given", ["Drug, generic,PER", "PER, drug,generic", '"Drug, generic",PER'])
def test_a_name_with_a_comma_can_be_checked_for(cli, project, tmp_path, given):
    path = write_jsonl(tmp_path / "a.jsonl", [Document(ANNA, (Span(10, 17, "Drug, generic"),))])
    cli("import", project, path, "--checked-for", given)
    assert checked_for(project) == {frozenset(["Drug, generic", "PER"])}


def test_a_mark_that_is_too_long_to_learn_is_reported_by_the_import(project):
    text = "word " * 200
    fits, too_long = (
        Document(text + end, (Span(0, 5 * n - 1, "X"),)) for end, n in [("", 160), (".", 161)]
    )
    (warning,) = project.import_documents("a", [fits, too_long]).warnings
    assert "1 mark of over 160 words" in warning and "document 2" in warning


def test_a_check_in_the_editor_does_not_come_to_deny_the_marks_that_it_showed(project):
    project.import_documents("a", [Document(ANNA, (PER, DRUG))])
    project.editor.record(1, checks=whole_text(ANNA, ["PER", "DRUG"]))
    project.import_documents("a", [Document(ANNA, (PER,))], replace=True)
    document = project.documents[1].merged()
    assert (document.undisputed, document.unsure) == ((PER,), (DRUG,))
