"""Webhooks, updates that they start, and the checks before a version goes live by itself."""

from dataclasses import replace

import pytest

import corpus
from cilner import Project
from cilner.drift import FEWEST_MARKS
from cilner_labelstudio.backend import trainer
from cilner_labelstudio.backend.gate import Gate
from cilner_labelstudio.link import find_link
from labelstudio.fake_server import FakeServer
from labelstudio.payloads import config, mark, predict_request, regions_of

TEXT = "Anna took aspirin."


def send(backend, action, project=1, **fields):
    body = {"action": action, "project": {"id": project}, **fields}
    return backend.post("/webhook", json=body).raise_for_status().json()["status"]


def test_events_are_only_hints_to_pull(project, studio, connect, serve):
    connect(project)
    backend = serve(project)
    assert "No version" in backend.told("warning").message

    def after(action, **fields):
        assert send(backend, action, **fields) == "queued"
        assert backend.told("pulled", "warning").kind == "pulled"
        return project.pending()

    task, skipped = studio.add_task(TEXT), studio.add_task("Bo ran.")
    assert after("TASKS_CREATED") == {}
    annotation = studio.annotate(task, mark(TEXT, "Anna", "PER"))
    for _ in range(2):
        assert after("ANNOTATION_CREATED", annotation=annotation, task=task) == {"PER": 1}
    studio.edit(annotation, mark(TEXT, "Anna", "LOC"))
    assert after("ANNOTATION_UPDATED", annotation={"result": "never read"}) == {"LOC": 1}
    task["annotations"].clear()
    assert after("ANNOTATIONS_DELETED", annotations=[{"id": annotation["id"]}]) == {}
    after("ANNOTATION_CREATED", annotation=studio.annotate(skipped, was_cancelled=True))
    assert [document.checks for document in project.dump()] == [(), ()]
    assert send(backend, "LABEL_LINK_CREATED") == "ignored"


def test_a_burst_of_events_makes_one_pull(project, studio, connect, serve):
    connect(project)
    backend = serve(project, quiet_seconds=1)
    for _ in range(5):
        send(backend, "ANNOTATION_CREATED")
    backend.told("pulled")
    assert studio.requests.count(("GET", "/api/projects/1")) == 2  # the other was connect's


def test_the_backends_checked_for_does_not_speak_for_history(trained, studio, connect, serve):
    studio.annotate(studio.add_task(TEXT), mark(TEXT, "Anna", "PER"), ago=600)
    connect(trained)
    backend = serve(trained, checked_for=["LOC"])
    send(backend, "TASKS_CREATED")
    assert "Nothing was pulled" in backend.told("pulled", "warning").message


def test_the_token_goes_to_no_address_that_a_request_names(project, studio, connect, serve):
    connect(project)
    backend = serve(project)
    with FakeServer(config("PER")) as other:
        setup = {"schema": studio.config, "hostname": other.url, "access_token": "theirs"}
        backend.post("/setup", json=setup).raise_for_status()
        backend.post("/predict", json=predict_request([other.url], studio.config))
        send(backend, "TASKS_CREATED", hostname=other.url)
        backend.told("pulled")
        assert not other.requests


def test_start_training_says_why_it_cannot(trained, studio, connect, serve):
    backend = serve(trained)
    assert send(backend, "START_TRAINING") == "not connected"
    assert "not connected" in backend.told("warning").message
    connect(trained)
    assert send(backend, "ANNOTATION_CREATED", project=2) == "not connected"
    studio.legacy_token = "another"
    send(backend, "START_TRAINING")
    assert "revoked" in backend.told("warning").message
    assert len(list(trained.versions)) == 1


def test_start_training_pulls_updates_in_a_child_and_leaves_the_candidate_waiting(
    trained, studio, connect, serve, cli
):
    trained.types.add("DRUG")
    connect(trained)
    for document in corpus.sentences(corpus.MEDICINE, 20, ["DRUG"]):
        studio.annotate(studio.add_task(document.text), *regions_of(document))
    backend = serve(trained)
    send(backend, "START_TRAINING")
    backend.told("training")
    (meanwhile,) = backend.post("/predict", json=predict_request([TEXT], None)).json()["results"]
    assert meanwhile["model_version"] == "cilner-v1"
    assert "automatic acceptance is off" in backend.told("waiting", "warning").message
    assert set(trained.versions[2].types) == {"PER", "LOC", "DRUG"}
    assert "Version 2 is waiting" in cli("labelstudio", "status", trained).stdout

    send(backend, "START_TRAINING")
    assert backend.told("waiting", "training").version == 2
    assert trained.versions.accepted.number == 1


@pytest.fixture
def candidate(updated):
    """Version 2 as a candidate, with DRUG as its new type and none of that held out."""
    updated.rollback()
    return updated


LENIENT = Gate(is_on=True, drift_limit=1, least_f1=0)


def test_a_new_type_without_a_score_waits(candidate):
    assert LENIENT.objections(candidate, 2) == ["DRUG has too few held-out marks to score (0)"]


def test_it_needs_a_version_that_a_person_accepted_and_that_is_still_in_use(updated):
    assert "accepted while it trained" in LENIENT.objections(updated, 2)[0]
    for version in (2, 1):
        updated.accept(version, by="labelstudio")
    assert "no person" in LENIENT.objections(updated, 2)[0]


@pytest.fixture
def updates_in_process(monkeypatch):
    """Spares the seconds that a child process takes to import torch."""

    class InProcess:
        def __init__(self, path, **settings):
            self.wait = lambda: Project(path).update(**settings).version.number

    monkeypatch.setattr(trainer, "UpdateProcess", InProcess)


@pytest.mark.parametrize(("method", "memory"), [("spankl", "none"), ("default", 3)])
def test_the_train_route_goes_on_with_the_projects_own_method(
    method, memory, project, studio, connect, serve, updates_in_process
):
    travel = corpus.sentences(corpus.TRAVEL, 8, ["PER", "LOC"])
    project.import_documents("travel", travel[:4])
    project.update(method=method, memory=memory, settings={"effort": 0.01}, accept=True)
    connect(project)
    for document in travel[4:]:
        studio.annotate(studio.add_task(document.text), *regions_of(document))
    backend = serve(project)
    # The body that Label Studio sends where it still uses this route. Its tasks are not read.
    uid = find_link(project).uid
    body = {"annotations": [], "project": uid, "label_config": studio.config, "params": {}}
    assert backend.post("/train", json=body).json() == {"status": "queued"}
    assert f"'{method}'" in backend.told("training").message
    assert backend.told("waiting", "warning").version == 2
    assert (project.versions[2].method, project.versions[2].details["memory"]) == (method, memory)


def test_versions_go_live_until_their_drift_adds_up(
    trained, studio, connect, serve, monkeypatch, updates_in_process
):
    medicine = corpus.sentences(corpus.MEDICINE, 40 + 3 * FEWEST_MARKS, ["DRUG"])
    trained.import_documents("medicine", medicine[:40])
    trained.import_documents("test", medicine[40:], test=True)
    connect(trained)
    backend = serve(trained, gate=LENIENT)
    send(backend, "START_TRAINING")
    assert backend.told("accepted", "waiting", "warning").kind == "accepted"
    assert (trained.versions.accepted.number, trained.versions[2].accepted_by) == (2, "labelstudio")

    trained.import_documents("more", corpus.sentences(corpus.TRAVEL, 10, ["PER", "LOC"], seed=9))
    third = trained.update().version.number
    assert LENIENT.objections(trained, third) == []
    measure = Project.drift

    def far_from_the_first(self, version, **options):
        report = measure(self, version, **options)
        return replace(report, drifted=("PER",)) if report.parent == 1 else report

    monkeypatch.setattr(Project, "drift", far_from_the_first)
    assert LENIENT.objections(trained, third) == ["PER drifted past the limit against version 1"]

    trained.accept(1)
    drifted, low = replace(LENIENT, least_f1=1.01).objections(trained, 2)
    assert "PER drifted" in drifted
    assert "DRUG has an F1 of" in low

    leapt = replace(measure(trained, 2, limit=LENIENT.drift_limit), leaps=("LOC",))
    monkeypatch.setattr(Project, "drift", lambda *_, **__: leapt)
    assert LENIENT.objections(trained, 2) == [
        "the count of LOC leapt or collapsed against version 1"
    ]
