import json

import pytest

import corpus
from cilner import Document
from cilner_labelstudio import push as pushing
from labelstudio.fake_server import HangUp
from labelstudio.payloads import found_in, mark


@pytest.fixture
def push(cli):
    def run(project, *options):
        return json.loads(cli("labelstudio", "push", project, "--json", *options).stdout)

    return run


def texts_in(studio):
    return [task["data"]["text"] for task in studio.tasks.values()]


def test_unchecked_text_goes_once_and_held_out_text_without_predictions(
    trained, studio, connect, push, serve
):
    open_text, held_text = "It rained in Oslo again.", "It rained in Lima again."
    trained.import_documents("new", [Document(open_text)])
    trained.import_documents("test", [Document(held_text)], test=True)
    connect(trained)
    assert push(trained)["held_out"] == 1
    assert push(trained)["tasks"] == 0
    tasks = {task["data"]["text"]: task for task in studio.tasks.values()}
    assert tasks.keys() == {open_text, held_text}
    (prediction,) = tasks[open_text]["predictions"]
    assert found_in(prediction) == corpus.entities(trained, open_text) != []
    assert tasks[held_text]["predictions"] == []

    request = {"tasks": [tasks[open_text], tasks[held_text]], "label_config": studio.config}
    live, withheld = serve(trained).post("/predict", json=request).json()["results"]
    assert (found_in(live), live["model_version"]) == (found_in(prediction), "cilner-v1")
    assert withheld["result"] == []


def test_the_most_useful_text_goes_first(project, studio, connect, push):
    project.types.add("DRUG", terms=["aspirin"])
    texts = [*(f"It rained for {n} days." for n in range(30)), "Take aspirin daily."]
    project.import_documents("notes", map(Document, texts))
    connect(project)
    push(project, "--count", 3)
    assert len(studio.tasks) == 3
    assert "Take aspirin daily." in texts_in(studio)


def test_annotated_text_goes_back_for_a_new_type_alone(project, studio, connect, pull, push):
    connect(project)
    text = "Anna took aspirin."
    studio.annotate(original := studio.add_task(text), mark(text, "Anna", "PER"))
    pull(project)
    project.types.add("DRUG")
    assert push(project)["tasks"] == 0
    assert push(project, "--for", "drug")["added"] == ["DRUG"]
    assert push(project, "--for", "DRUG")["tasks"] == 0

    _, again = studio.tasks.values()
    assert again["data"] == {"text": text, "mark_only": "DRUG"}
    studio.annotate(again, mark(text, "aspirin", "DRUG"))
    report = pull(project)
    assert (report["checked_for"], report["conflicts"]) == ({"DRUG": 1}, 0)
    (document,) = project.dump()
    assert (document.id, document.checked_for) == (original["id"], {"PER", "LOC", "DRUG"})
    assert [span.label for span in document.undisputed] == ["PER", "DRUG"]


def test_marks_on_a_passage_return_to_their_document(project, studio, connect, pull, push):
    text = "😀 It rained all day.\r\n" * 40 + "\r\nAnna ran."
    project.types.add("PER")
    project.import_documents("report", [Document(text, id="r1")])
    connect(project)
    assert push(project)["tasks"] > 1
    (task,) = (task for task in studio.tasks.values() if "Anna" in task["data"]["text"])
    studio.annotate(task, mark(task["data"]["text"], "Anna", "PER"))
    pull(project)
    (document,) = project.dump()
    ((span,), (check,)) = document.spans, document.checks
    assert (document.id, text[span.start : span.end]) == ("r1", "Anna")
    assert text[check.start : check.end] == task["data"]["text"]

    task["annotations"].clear()
    pull(project)
    assert [(d.text, d.spans, d.checks) for d in project.dump()] == [(text, (), ())]
    studio.tasks.clear()
    push(project, "--documents")
    assert texts_in(studio) == [text]


def test_a_broken_push_is_finished_by_the_next(project, studio, connect, cli, push, monkeypatch):
    monkeypatch.setattr(pushing, "TASKS_A_REQUEST", 2)
    project.types.add("PER")
    texts = [f"Text {number}." for number in range(5)]
    project.import_documents("notes", map(Document, texts))
    connect(project)

    def hang_up_on_the_second(method, path):
        if path.endswith("/import") and studio.tasks:
            raise HangUp

    studio.intercept = hang_up_on_the_second
    assert "broke off" in cli("labelstudio", "push", project, fails=True).stderr
    studio.intercept = lambda method, path: None
    push(project)
    assert sorted(texts_in(studio)) == texts
