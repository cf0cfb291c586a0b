"""An audit's passages, pushed to Label Studio and pulled back."""

import json

import pytest

from cilner import Document
from labelstudio.payloads import config, mark

LONG = "".join(f"😀 On day {day} Anna flew to Oslo. " * 6 + "\r\n\r\n" for day in range(12))


@pytest.fixture
def push(cli):
    def run(project, *options):
        pushed = cli("labelstudio", "push", project, "--audit", "--json", *options)
        return json.loads(pushed.stdout)

    return run


@pytest.fixture
def audited(trained, connect):
    """A project whose only unchecked text is one long document."""
    trained.import_documents("diary", [Document(LONG, id="diary")])
    connect(trained)
    return trained


def test_passages_go_blind_and_return_as_checks_of_their_range(audited, studio, push, pull, serve):
    pending = audited.pending()
    assert push(audited, "--for", "per", "--count", 4)["tasks"] == 4
    passages, tasks = audited.audit.passages(), list(studio.tasks.values())
    assert [task["data"] for task in tasks] == [
        {"text": LONG[p.start : p.end], "mark_only": "PER", "audit": "yes"} for p in passages
    ]
    assert not any(task["predictions"] for task in tasks)
    request = {"tasks": tasks, "label_config": studio.config}
    live = serve(audited).post("/predict", json=request).json()["results"]
    assert [prediction["result"] for prediction in live] == [[]] * 4

    marked, empty, skipped, _ = tasks
    text = marked["data"]["text"]
    studio.annotate(marked, mark(text, "Anna", "PER"), mark(text, "Oslo", "LOC", "prediction"))
    studio.annotate(empty)
    studio.annotate(skipped, was_cancelled=True)
    report = pull(audited)
    assert (report["audited"], report["new_documents"]) == (2, 0)
    assert "2 of 4 passages checked" in report["remarks"][0]
    diary = next(document for document in audited.dump() if document.id == "diary")
    assert [(s.start - passages[0].start, s.label) for s in diary.spans] == [
        (text.index("Anna"), "PER")
    ]
    assert {(c.start, c.end, *c.labels) for c in diary.checks} == {
        (p.start, p.end, "PER") for p in passages[:2]
    }
    assert audited.audit.waiting() == passages[2:]
    assert audited.pending() == pending
    assert "PER" in audited.audit.estimate().to_json()["types"]

    marked["annotations"].clear()
    pull(audited)
    assert audited.audit.waiting() == [passages[0], *passages[2:]]


def test_no_passage_is_sent_twice_unless_it_needs_checking_again(audited, studio, push, pull):
    drawn = audited.audit.draw(["LOC"], 2)
    studio.config = config("PER")
    first = push(audited)
    assert (first["tasks"], first["added"], audited.audit.passages()) == (2, ["LOC"], drawn)
    assert "already has the 2 audit passages" in push(audited, "--count", 2)["summary"]
    studio.annotate(next(iter(studio.tasks.values())))
    assert push(audited, "--count", 2)["tasks"] == 0
    assert push(audited, "--count", 3)["tasks"] == 1

    pull(audited)
    audited.reshaping.redefine("LOC")
    assert push(audited)["tasks"] == 1
    oldest, *_, newest = studio.tasks.values()
    assert newest["meta"] == oldest["meta"]


def test_an_ordinary_push_shows_no_guess_on_an_audited_passage(audited, studio, cli):
    (passage,) = audited.audit.draw(["PER"], 1)
    cli("labelstudio", "push", audited)
    blind = [task["meta"]["cilner"] for task in studio.tasks.values() if not task["predictions"]]
    assert [ticket["start"] for ticket in blind] == [passage.start]


def test_a_type_that_only_the_candidate_has_can_be_audited(updated, studio, connect, push):
    updated.rollback()
    updated.import_documents("diary", [Document(LONG)])
    connect(updated)
    assert push(updated, "--for", "DRUG", "--count", 2)["only"] == ["DRUG"]
    assert len(studio.tasks) == 2


def test_an_audit_needs_a_version_and_takes_no_whole_documents(project, studio, connect, cli):
    connect(project)
    assert "version" in cli("labelstudio", "push", project, "--audit", fails=True).stderr
    both = cli("labelstudio", "push", project, "--audit", "--documents", fails=True)
    assert "either --audit or --documents" in both.stderr
    assert not studio.tasks
