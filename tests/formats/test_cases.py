"""Small files of the kinds that people bring, each imported by the command."""

import json
from pathlib import Path

import pytest

from cilner.errors import InputError

CASES = Path(__file__).with_name("cases")
REFUSED = "label-studio-text-is-url"
READ = sorted({path.name.split(".")[0] for path in CASES.glob("*.expected.json")} - {REFUSED})


def case(name):
    return next(p for p in CASES.iterdir() if p.stem == name)


def expected(name):
    return json.loads((CASES / f"{name}.expected.json").read_text("utf-8"))


def stored(project):
    return [{"text": d.text, "spans": [[*s.key] for s in d.undisputed]} for d in project.dump()]


@pytest.mark.parametrize("name", READ)
def test_each_case_is_read_exactly(cli, project, name):
    result = cli("import", project, case(name))
    assert stored(project) == expected(name)
    assert "warning" not in result.stderr.lower()


def test_an_address_in_place_of_a_text_is_refused(cli, project):
    result = cli("import", project, case(REFUSED), fails=True)
    assert "the address of a text" in result.stderr
    assert "Put each file's content in place" in result.stderr
    assert stored(project) == []


def test_tags_without_a_type_ask_for_its_name(cli, project):
    assert "--label NAME" in cli("import", project, case("conll-bare-bio"), fails=True).stderr
    cli("import", project, case("conll-bare-bio"), "--label", "DRUG")
    marks = [(d.text[s.start : s.end], s.label) for d in project.dump() for s in d.spans]
    assert marks == [("aspirin", "DRUG"), ("folic acid", "DRUG"), ("codeine", "DRUG")]


def test_rows_that_nobody_opened_are_not_checked_unless_the_user_says_so(cli, project):
    path = case("doccano-unvisited-tail")
    said = cli("import", project, path).stderr
    assert "30 documents without marks, from number 11 on" in said
    assert "Only the other 10 count as checked" in said
    assert [bool(d.checked_for) for d in project.dump()] == [True] * 10 + [False] * 30
    said = cli("import", project, path, "--replace", "--checked-for", "PER").stderr
    assert "They count as checked, as you said" in said
    assert [d.checked_for for d in project.dump()] == [{"PER"}] * 40


def test_rows_that_nobody_opened_are_not_scored_unless_the_user_says_so(cli, trained):
    path = case("doccano-unvisited-tail")
    said = cli("evaluate", trained, path).stderr
    assert "Only the other 10 count as checked" in said
    assert "--replace" not in said
    opened, whole = (
        trained.evaluate(path, checked_for=own).types["PER"] for own in (None, ["PER"])
    )
    assert opened.marks == whole.marks
    assert opened.spurious < whole.spurious


@pytest.mark.parametrize("flags", [(), ("--checked-for", "PER,ORG,LOC")])
@pytest.mark.parametrize("order", [("ana", "ben"), ("ben", "ana")])
def test_a_blank_row_does_not_dispute_a_colleague_in_a_later_import(cli, project, order, flags):
    for name in order:
        cli("import", project, case("doccano-file-per-user") / f"{name}.jsonl", *flags)
    assert stored(project) == expected("doccano-file-per-user")
    assert list(project.documents.in_conflict()) == []


def test_an_update_learns_from_a_file_for_each_person(cli, project):
    cli("import", project, case("doccano-file-per-user"))
    cli("update", project, "--accept")
    assert set(project.versions.accepted.types) == {"PER", "ORG", "LOC"}


@pytest.mark.parametrize(
    "address",
    [
        "s3://texts/a b.txt",
        "upload/12/9f8e-a.txt",
        "/data/local-files/?d=a b.txt",
        "C:\\My texts\\to be marked\\first batch\\a.txt",
        "/home/ana/texts to be marked/first batch/a.txt",
    ],
)
def test_other_addresses_are_refused_too(load, address):
    tasks = json.loads(case(REFUSED).read_text("utf-8"))
    tasks[0]["data"]["text"] = address
    with pytest.raises(InputError, match="the address of a text"):
        load(tasks)


def test_one_slip_among_few_marks_does_not_shift_the_others(marks):
    records = [
        {"text": "We met Omar Vale today.", "label": [[7, 15, "PER"]]},
        {"text": "Ann went to Oslo.", "label": [[0, 3, "PER"], [12, 16, "LOC"]]},
    ]
    assert [w for _, found in marks(records) for w, _ in found] == ["Omar Vale", "Ann", "Oslo"]


def test_a_span_over_words_leaves_out_the_comma_that_its_quote_lacks(marks):
    spans = [(0, 2, "Ann Lee", "PER"), (3, 4, "Oslo", "LOC")]
    spans = [dict(zip(("start", "end", "text", "label"), each, strict=True)) for each in spans]
    ((_, found),) = marks([{"text": "Ann Lee left Oslo, they say", "spans": spans}])
    assert found == [("Ann Lee", "PER"), ("Oslo", "LOC")]


def test_a_file_of_characters_keeps_its_own_spaces(marks):
    rows = zip("민수는 서울에", ["B-PS", "I-PS", "O", "O", "B-LC", "I-LC", "O"], strict=True)
    found = marks("".join(f"{character}\t{tag}\n" for character, tag in rows))
    assert found == [("민수는 서울에", [("민수", "PS"), ("서울", "LC")])]


def test_a_cell_with_several_tags_gives_nested_marks(marks):
    ((_, found),) = marks("Oslo\tB-ORG|B-LOC\nBank\tI-ORG\nfell\tO\n")
    assert sorted(found) == [("Oslo", "LOC"), ("Oslo Bank", "ORG")]


def test_a_preview_says_what_it_took_for_what_and_stores_nothing(cli, project):
    shown = cli("import", project, case("csv-mentions-without-offsets"), "--preview").stdout
    assert "Read as csv. 2 documents: PER 2, ORG 1, LOC 1." in shown
    assert "the text is in the column 'text', and the id in 'id'" in shown
    assert ["ORG", "Mira", "Holt", "joined", "Norvik", "Labs", "in", "Turku", "."] in [
        line.split() for line in shown.splitlines()
    ]
    assert stored(project) == []


@pytest.mark.parametrize("typed", [str.lower, "{}.".format, lambda s: s.replace("E", "Ｅ")])
def test_a_label_typed_another_way_is_the_same_label(marks, typed):
    tags = ["PER", "OTHER", typed("OTHER"), typed("PER"), "OTHER", "OTHER"]
    words = ["Ann", "ran", "to", "Bo", "today", "."]
    rows = "".join(f"{word},{tag}\n" for word, tag in zip(words, tags, strict=True))
    assert marks(f"word,tag\n{rows}") == [
        ("Ann ran to Bo today .", [("Ann", "PER"), ("Bo", "PER")])
    ]


def test_a_quote_may_have_straight_apostrophes(marks):
    span = {"start": 4, "end": 9, "label": "PER", "text": "O'Dea"}
    assert marks([{"text": "Ask O’Dea", "spans": [span]}]) == [("Ask O’Dea", [("O’Dea", "PER")])]


def test_a_row_of_units_under_the_header_is_no_document(marks):
    assert marks("text,start,end,label\n,-,-,\nAnn ran,0,3,PER\n") == [
        ("Ann ran", [("Ann", "PER")])
    ]


def test_spans_with_as_many_fields_as_words_are_no_tags(marks):
    words = ["Ann", "Lee", "went", "to", "Oslo", "."]
    ((_, found),) = marks([{"tokenized_text": words, "ner": [[0, 1, "PER"], [4, 4, "LOC"]]}])
    assert found == [("Ann Lee", "PER"), ("Oslo", "LOC")]
