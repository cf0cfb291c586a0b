"""The whole job against the real Label Studio. CILNER_TEST_LABEL_STUDIO names its executable."""

import json
import os

import pytest

import corpus
from cilner import Document
from cilner.rules import Rule
from cilner_labelstudio import pull as pulling
from labelstudio.payloads import config, found_in, mark, regions_of
from labelstudio.real_server import running

EXECUTABLE = os.environ.get("CILNER_TEST_LABEL_STUDIO")
PROBE = "Anna took aspirin in Oslo. It rained in Lima. Take codeine daily."
pytestmark = pytest.mark.skipif(
    not EXECUTABLE, reason="set CILNER_TEST_LABEL_STUDIO to what .ci/install-label-studio prints"
)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    # A busy test machine must not count as a backend that is down.
    patient = {"ML_TIMEOUT_HEALTH": "30", "ML_TIMEOUT_SETUP": "30", "WEBHOOK_TIMEOUT": "30"}
    with running(EXECUTABLE, tmp_path_factory.mktemp("label-studio"), **patient) as server:
        yield server


def add_tasks(studio, number, *tasks):
    path = f"/api/projects/{number}/import?return_task_ids=true"
    return studio.call("POST", path, json=list(tasks))["task_ids"]


def annotate(studio, task, regions, **fields):
    return studio.call(
        "POST", f"/api/tasks/{task}/annotations/", json={"result": regions, **fields}
    )


def predictions_for(studio, number, task):
    """As the Data Manager's Retrieve Predictions gets them."""
    path = f"/api/dm/actions?id=retrieve_tasks_predictions&project={number}"
    studio.call("POST", path, json={"selectedItems": {"all": False, "included": [task]}})
    stored = studio.call("GET", f"/api/tasks/{task}/")["predictions"]
    return {prediction["model_version"]: found_in(prediction) for prediction in stored}


def test_a_team_adds_a_label_marks_only_that_and_gets_a_model_that_knows_all(
    studio, trained, cli, serve, pull, monkeypatch
):
    monkeypatch.setenv("CILNER_BACKEND_AUTH", "studio:a password")
    backend = serve(trained, quiet_seconds=2)
    options = "--url", studio.url, "--create", "Clinic", "--backend", backend.url, "--token-stdin"
    connected = cli("labelstudio", "connect", trained, *options, "--json", stdin=studio.token)
    number = json.loads(connected.stdout)["link"]["id"]

    (probe,) = add_tasks(studio, number, {"text": PROBE})
    before = corpus.entities(trained, PROBE)
    assert before and predictions_for(studio, number, probe) == {"cilner-v1": before}
    backend.told("pulled")  # so the webhook got past the password

    trained.types.add("DRUG")
    cli("labelstudio", "connect", trained, "--backend", backend.url)
    assert len(studio.call("GET", f"/api/ml?project={number}")) == 1
    assert len(studio.call("GET", f"/api/webhooks/?project={number}")) == 1
    documents = corpus.sentences(corpus.MEDICINE, 50, ["DRUG"])
    tasks = add_tasks(studio, number, *({"text": document.text} for document in documents))
    for task, document in zip(tasks, documents, strict=True):
        annotate(studio, task, regions_of(document))
    pull(trained)
    assert {d.checked_for for d in trained.dump() if d.id in tasks} == {frozenset({"DRUG"})}

    (registered,) = studio.call("GET", f"/api/ml?project={number}")
    studio.call("POST", f"/api/ml/{registered['id']}/train")
    assert backend.told("waiting", "warning").version == 2
    cli("accept", trained)
    after = predictions_for(studio, number, probe)["cilner-v2"]
    assert after == corpus.entities(trained, PROBE)
    labels = {label for _, label in after}
    assert "DRUG" in labels and labels & {"PER", "LOC"}


def test_with_no_backend_the_queue_shows_the_newest_pushed_predictions(studio, updated, cli):
    options = "--url", studio.url, "--create", "Pushed", "--token-stdin", "--json"
    connected = cli("labelstudio", "connect", updated, *options, stdin=studio.token)
    number = json.loads(connected.stdout)["link"]["id"]
    for version in (1, 2):
        updated.accept(version)
        updated.import_documents("notes", [Document(text := f"{PROBE} ({version})")])
        cli("labelstudio", "push", updated)
        task = studio.call("GET", f"/api/projects/{number}/next")
        (shown,) = task["predictions"]
        assert found_in(shown) == corpus.entities(updated, text)
        annotate(studio, task["id"], [])


def test_history_edits_deletions_and_a_push_with_a_personal_token(studio, project, cli, pull):
    made = studio.call(
        "POST", "/api/projects", json={"title": "Old", "label_config": config("PER")}
    )
    text = "😀 Hi\r\nAnna met Bo."
    anna, bo = mark(text, "Anna", "PER"), mark(text, "Bo", "PER")
    imported = {"data": {"text": "Femi ran."}, "annotations": [{"result": []}]}
    tasks = {"text": text, "ward": 7}, {"text": "Skipped."}, {"text": "Deleted."}, imported
    first, skipped, deleted, _ = add_tasks(studio, made["id"], *tasks)
    kept, withdrawn = annotate(studio, first, [anna]), annotate(studio, first, [bo])
    annotate(studio, skipped, [], was_cancelled=True)
    token = studio.personal_token()
    options = "--url", studio.url, "--use", "Old", "--token-stdin"
    cli("labelstudio", "connect", project, *options, stdin=token)

    assert "--checked-for PER" in cli("labelstudio", "pull", project, fails=True).stderr
    report = pull(project, "--checked-for", "PER", "--snapshot")
    assert (report["new_documents"], report["history"], report["conflicts"]) == (4, 3, 1)
    assert not pull(project)["changed"]

    studio.call("PATCH", f"/api/annotations/{kept['id']}/", json={"result": [anna, bo]})
    studio.call("DELETE", f"/api/annotations/{withdrawn['id']}/")
    studio.call("DELETE", f"/api/tasks/{deleted}/")
    add_tasks(studio, made["id"], imported | {"data": {"text": "Imported later."}})
    assert pull(project, "--checked-for", "PER")["history"] == 1
    dumped = {document.text: document for document in project.dump()}
    assert [text[s.start : s.end] for s in dumped[text].undisputed] == ["Anna", "Bo"]
    assert (dumped[text].id, dumped[text].meta) == (first, {"ward": 7})
    assert dumped["Skipped."].checked_for == set()
    assert "Deleted." not in dumped

    project.types.add("DRUG")
    project.import_documents("notes", [Document("Take aspirin.")])
    for _ in range(2):
        cli("labelstudio", "push", project, "--for", "DRUG")
    listed = studio.call("GET", f"/api/tasks?project={made['id']}")["tasks"]
    pushed = [task for task in listed if task["data"].get("mark_only") == "DRUG"]
    texts = [task["data"]["text"] for task in pushed]
    assert sorted(texts) == ["Femi ran.", "Imported later.", "Take aspirin.", text]
    annotate(studio, pushed[texts.index("Take aspirin.")]["id"], [])
    assert pull(project)["checked_for"] == {"DRUG": 1}

    studio.call("POST", "/api/token/blacklist/", json={"refresh": token})
    assert "revoked" in cli("labelstudio", "pull", project, fails=True).stderr


def test_an_audit_a_rule_and_a_bulk_rename(studio, trained, cli, serve, pull, monkeypatch):
    monkeypatch.setattr(pulling, "OVERLAP_SECONDS", 0)
    backend = serve(trained, quiet_seconds=600)
    options = "--url", studio.url, "--create", "Audit", "--backend", backend.url, "--token-stdin"
    connected = cli("labelstudio", "connect", trained, *options, "--json", stdin=studio.token)
    number = json.loads(connected.stdout)["link"]["id"]
    trained.import_documents("diary", [Document(f"😀 Day {n} in Oslo.") for n in range(3)])
    for _ in range(2):
        cli("labelstudio", "push", trained, "--audit", "--for", "LOC", "--count", 3)
    tasks = studio.call("GET", f"/api/tasks?project={number}")["tasks"]
    assert [task["data"]["audit"] for task in tasks] == ["yes"] * 3
    assert predictions_for(studio, number, tasks[0]["id"]) == {"cilner-v1": []}
    for task in tasks:
        annotate(studio, task["id"], [mark(task["data"]["text"], "Oslo", "LOC")])
    assert pull(trained)["audited"] == 3
    assert not trained.audit.waiting() and "LOC" in trained.audit.estimate().to_json()["types"]

    (probe,) = add_tasks(studio, number, {"text": PROBE})
    assert ("Oslo", "LOC") in predictions_for(studio, number, probe)["cilner-v1"]
    trained.rules.add(Rule("never", "LOC", "Oslo"))
    stored = predictions_for(studio, number, probe)
    (ruled,) = (found for name, found in stored.items() if name != "cilner-v1")
    assert ("Oslo", "LOC") not in ruled

    pull(trained)
    renaming = {"project": number, "old_label": ["LOC"], "new_label": ["PLACE"]}
    assert studio.call("POST", "/api/labels/bulk", json=renaming)["annotations_updated"] == 3
    assert pull(trained)["renamed"] == {"LOC": "PLACE"}
    diary = [document for document in trained.dump() if document.text.startswith("😀")]
    assert [(d.spans[0].label, *d.checked_for) for d in diary] == [("PLACE", "PLACE")] * 3
