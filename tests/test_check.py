import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import corpus
from cilner import Check, CilnerError, Document, Span
from cilner.check import phrases

TYPES = ("PER", "LOC", "DRUG")


def marked(text, checked_for=TYPES):
    """A document from a line such as "Take [aspirin|DRUG] daily."."""
    plain, spans = "", []
    for index, piece in enumerate(text.replace("]", "[").split("[")):
        if index % 2:
            piece, label = piece.split("|")
            spans.append(Span(len(plain), len(plain) + len(piece), label))
        plain += piece
    return Document(plain, tuple(spans), (Check(0, len(plain), frozenset(checked_for)),))


def often(text, count=3):
    return [marked(f"{text} ({number})") for number in range(count)]


def found(project, kind):
    """The findings' document numbers, words and types. Their offsets must give those words."""
    findings = project.check().of(kind)
    for finding in findings:
        text = project.documents[finding.document_id].text
        assert text[finding.start : finding.end] == finding.words
    return [(finding.document_id, finding.words, finding.label) for finding in findings]


def test_a_sound_project_has_no_findings(cli, updated):
    report = json.loads(cli("check", updated, "--json").stdout)
    assert not report["damaged"] and len(report["counts"]) == 6
    assert {finding["kind"] for finding in report["findings"]} <= {"thin"}


def test_thin_types_say_what_they_lack(project):
    project.types.add("EMPTY")
    project.types.retire(project.types.add("OLD").name)
    project.import_documents("a", [*often("[Anna|PER] in [Oslo|LOC]", 25), marked("[x|DRUG]")])
    project.import_documents("b", [marked("[Bo|PER] left")], test=True)
    project.import_documents("c", [marked(f"[{n} mg|DOSE]", ()) for n in range(25)])
    lacks = {finding.label: finding.message for finding in project.check().of("thin")}
    assert set(lacks) == {"EMPTY", "DRUG", "LOC", "DOSE"}
    assert "0 marks" in lacks["EMPTY"] and "1 mark " in lacks["DRUG"]
    assert "cannot be measured" in lacks["LOC"] and "was checked for DOSE" in lacks["DOSE"]


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (marked("😀 Take aspirin."), "aspirin"),
        (marked("Aspirin helps."), "Aspirin"),
        (marked("他在北京工作"), "北京"),
        (marked("Take aspirin.", ["PER"]), None),
        (marked("Take aspirins, or aspirin2."), None),
        (marked("At the [aspirin works|LOC]."), None),
        (Document("Take aspirin.", rejected=(Span(5, 12, "DRUG"),)), None),
        (Document("Take aspirin.", unsure=(Span(5, 12, "DRUG"),)), None),
        (Document("Rest. Take aspirin.", checks=(Check(0, 5, frozenset(TYPES)),)), None),
    ],
)
def test_a_miss_is_a_usual_mark_left_out_where_it_was_checked_for(project, document, words):
    project.import_documents("a", [document, *often("[aspirin|DRUG] in [北京|LOC]")])
    assert [finding[:2] for finding in found(project, "missed")] == ([(1, words)] if words else [])


def test_a_phrase_that_is_often_passed_over_is_no_miss_and_a_lone_mark_is_a_slip(project):
    project.import_documents("a", [*often("[May|PER] left"), *often("In May", 2)])
    project.import_documents("b", [marked("Take [the|DRUG] pill"), *often("See the sea", 20)])
    assert found(project, "missed") == []
    assert found(project, "inconsistent") == [(6, "the", "DRUG")]


def test_the_rarer_way_of_marking_a_phrase_is_listed(project):
    odd = [marked("To [Paris|PER]."), marked("Take folic [acid|DRUG].")]
    project.import_documents("a", [*odd, *often("[folic acid|DRUG] in [Paris|LOC]")])
    assert sorted(found(project, "inconsistent")) == [
        (1, "Paris", "PER"),
        (2, "folic acid", "DRUG"),
    ]


def test_a_kind_of_a_type_and_a_longer_name_are_no_inconsistency(project):
    others = [marked("To [York|CITY]."), marked("To [New York|LOC].")]
    project.import_documents("a", [*others, *often("In [York|LOC]")])
    project.types.edit("CITY", parent="LOC")
    assert found(project, "inconsistent") == found(project, "missed") == []


def test_a_conflict_names_its_sources_until_it_is_settled(project):
    project.import_documents("ours", [marked("[Anna|PER] left")])
    project.import_documents("theirs", [marked("Anna left")])
    assert found(project, "conflict") == [(1, "Anna", "PER")]
    assert "by ours, but not by theirs" in project.check().of("conflict")[0].message
    project.editor.record(1, marks=[Span(0, 4, "PER")])
    assert found(project, "conflict") == []


def test_a_held_out_sentence_inside_training_text_is_an_overlap(project):
    sentence = "Anna flew from Oslo to Lagos on Monday"
    project.import_documents("test", [marked(f"Thank you. {sentence}.")], test=True)
    project.import_documents("unmarked", [Document(f"Unread. {sentence}.")])
    project.import_documents("short", [marked("Thank you. Goodbye.")])
    assert found(project, "overlap") == []
    project.import_documents("train", [marked(f"It rained.\n{sentence.upper()}, !")])
    assert found(project, "overlap") == [(1, sentence, None)]


@pytest.mark.parametrize("withdrawn", [False, True])
def test_text_that_was_learnt_before_it_was_held_out_is_an_overlap(updated, withdrawn):
    learnt = corpus.sentences(corpus.MEDICINE, 50, ["DRUG"])
    text = next(d.text for d in learnt if d.spans)
    if withdrawn:
        updated.remove("medicine")
    updated.import_documents("test", [marked(text), marked("Never seen.")], test=True)
    assert [(f.words, f.version) for f in updated.check().of("overlap")] == [(text, 2)]
    updated.rollback()
    assert not updated.check().of("overlap")


def test_the_commonest_phrases_outlast_the_bound_on_memory(project, monkeypatch):
    monkeypatch.setattr(phrases, "MOST_PHRASES", 10)
    rare = [marked(f"[Name{chr(97 + n)}|PER]") for n in range(26)]
    project.import_documents("a", [*often("[aspirin|DRUG]"), *rare, marked("Take aspirin")])
    assert found(project, "missed") == [(30, "aspirin", "DRUG")]


def test_findings_are_no_error_and_the_report_gives_their_place(cli, project):
    project.import_documents("a", often("[aspirin|DRUG]", 20))
    project.import_documents("b", [marked(f"Take\x1b aspirin {n}") for n in range(8)])
    shown = cli("check", project, "--most", "1").stdout
    assert "Likely missed marks: 8" in shown and "and 7 more" in shown
    assert "document 21, 6-13: Take  [aspirin] 0" in shown


def own_part(project):
    first, second = (project.versions.files(version) for version in project.versions)
    return next(path for path in second if path not in first and path.parent.name == "parts")


@pytest.mark.parametrize("harm", ["flip", "delete"])
@pytest.mark.parametrize("name", ["part", "manifest.json", "sample.json"])
def test_a_damaged_version_is_named_and_can_be_left(cli, updated, name, harm):
    path = own_part(updated) if name == "part" else updated.path / "versions/v2" / name
    if harm == "flip":
        path.write_bytes(path.read_bytes().replace(b"1", b"2", 1))
    else:
        path.unlink()
    report = json.loads(cli("check", updated, "--json", fails=True).stdout)
    (damage,) = (finding for finding in report["findings"] if finding["kind"] == "damage")
    assert damage["version"] == 2 and path.name in damage["message"]
    assert updated.rollback().number == 1
    with pytest.raises(CilnerError, match="version 2, is damaged"):
        updated.accept(2)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("update documents set text = 'X' || substr(text, 2) where id = 2", "Document 2"),
        ("update documents set text = cast(x'ff' as text) where id = 2", "Document 2"),
        ("update marks set end = 999 where start = 0", "past the end"),
        ("delete from documents where id = 1", "entries refer to documents"),
        ("delete from versions", "accepted version, 1, is not"),
        ("drop table marks", "no such table"),
    ],
)
def test_damage_to_the_rows_is_found(cli, trained, harm, cause):
    with closing(sqlite3.connect(trained.path / "project.db")) as connection, connection:
        connection.execute(harm)
    assert cause in cli("check", trained, fails=True).stdout


def test_no_overwritten_page_goes_unnoticed_or_crashes(cli, project):
    project.import_documents("a", often("[Anna|PER] left"))
    project.close()
    path = project.path / "project.db"
    content = path.read_bytes()
    for start in range(0, len(content), 3 * 4096):
        path.write_bytes(content[:start] + b"\xff" * 4096 + content[start + 4096 :])
        assert "damaged" in cli("check", project, fails=True).output


def test_a_check_loads_no_torch(trained):
    code = "import sys, cilner; cilner.Project(sys.argv[1]).check(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, trained.path]).strip() == b"False"
