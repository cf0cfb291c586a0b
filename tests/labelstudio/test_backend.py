import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import corpus
from cilner.model.tagger import Tagger
from cilner.rules import Rule
from cilner_labelstudio.backend import app, predictor
from cilner_labelstudio.backend.app import Limits
from labelstudio.payloads import config, found_in, mark, predict_request

CONFIG = config("PER", "LOC", "DRUG")
TEXT = "😀\r\nThe clinic in Lima ran out of insulin."


def predict(backend, *texts, label_config=CONFIG, context=None):
    request = predict_request(texts, label_config, context)
    return backend.post("/predict", json=request).raise_for_status().json()["results"]


def version_at_setup(backend):
    setup = {"project": "1.1700000000", "schema": CONFIG, "extra_params": None}
    return backend.post("/setup", json=setup).json()["model_version"]


def test_it_predicts_unconnected_and_follows_the_accepted_version(updated, serve):
    updated.rollback()
    backend = serve(updated)
    assert backend.get("/health").json()["status"] == "UP"
    for version in (1, 2, 1):
        updated.accept(version)
        found, blank = predict(backend, TEXT, "")
        assert found["model_version"] == version_at_setup(backend) == f"cilner-v{version}"
        assert found_in(found) == corpus.entities(updated, TEXT) != []
        assert found["score"] == min(region["score"] for region in found["result"])
        for value in (region["value"] for region in found["result"]):
            assert TEXT[value["start"] : value["end"]] == value["text"]
        assert blank["result"] == []


def test_with_no_version_it_stores_no_predictions(project, serve):
    backend = serve(project)
    assert version_at_setup(backend) == "cilner-untrained"
    assert predict(backend, TEXT) == [[]]


def test_it_speaks_the_configs_names_and_no_other_labels(updated, serve):
    xml = """<View><Text name="note" value="$body"/>
        <Labels name="places" toName="note"><Label value="loc" alias="L"/></Labels></View>"""
    request = {"tasks": [{"data": {"body": TEXT}}, {"data": {}}], "label_config": xml}
    found, textless = serve(updated).post("/predict", json=request).json()["results"]
    places = [words for words, label in corpus.entities(updated, TEXT) if label == "LOC"]
    assert found_in(found) == [(words, "L") for words in places]
    assert (found["result"][0]["from_name"], found["result"][0]["to_name"]) == ("places", "note")
    assert textless == []


def test_a_bulk_request_keeps_its_order_and_answers_in_time_with_what_is_done(trained, serve):
    texts = [document.text for document in corpus.sentences(corpus.TRAVEL, 250, [])]
    expected = [
        [(t[s.start : s.end], s.label) for s in found]
        for t, found in zip(texts, trained.predict(texts), strict=True)
    ]
    assert list(map(found_in, predict(serve(trained), *texts))) == expected

    hurried = serve(trained, limits=Limits(seconds=0))
    results = predict(hurried, *texts)
    assert len(results) == len(texts)
    assert 0 < results.count([]) < len(texts)
    assert "Retrieve predictions again" in hurried.told("warning").message


def test_it_answers_while_the_model_is_busy(trained, serve, monkeypatch):
    monkeypatch.setattr(predictor, "TURN_CHARACTERS", 1)
    is_busy, may_go_on = threading.Event(), threading.Event()

    def stalled(self, texts):
        for text in texts:
            if text == "bulk":
                is_busy.set()
                may_go_on.wait(0.05)
            yield []

    monkeypatch.setattr(Tagger, "predict", stalled)
    backend = serve(trained)
    with ThreadPoolExecutor() as threads:
        bulk = threads.submit(predict, backend, *["bulk"] * 1000)
        assert is_busy.wait(60)
        assert backend.get("/health").is_success
        assert version_at_setup(backend) == predict(backend, "single")[0]["model_version"]
        assert not bulk.done()
        may_go_on.set()
        assert len(bulk.result()) == 1000


def test_interactive_offers_fit_the_label_in_hand_and_a_deleted_one_stays_away(trained, serve):
    backend = serve(trained)
    text = "Take zinc in Oslo, zinc in Lima, but no zincite."

    def offers(*drawn):
        return found_in(predict(backend, text, context={"result": list(drawn)})[0])

    zinc = mark(text, "zinc", "DRUG")
    assert offers(zinc) == [("zinc", "DRUG")]
    assert offers(zinc) == []
    assert offers() == []
    others = [e for e in corpus.entities(trained, text) if e[1] == "LOC" and "Oslo" not in e[0]]
    assert offers(mark(text, "Oslo", "LOC")) == others


def test_a_malformed_request_is_explained_and_the_next_one_served(trained, serve):
    backend = serve(trained)
    for path, body, cause in [
        ("/predict", "{", "not JSON"),
        ("/predict", "[" * 100_000, "not JSON"),
        ("/webhook", "[]", "not a JSON object"),
        ("/predict", {}, "tasks: Field required"),
        ("/predict", {"tasks": [3]}, "tasks.0"),
        ("/predict", {"tasks": [{"id": 7, "data": {"text": None}}]}, "Task 7 has no text"),
        ("/predict", {"tasks": [], "label_config": "<View/>"}, "no text labels"),
        ("/setup", {"schema": "<View>"}, "not plain XML"),
        ("/setup", {"schema": 3, "access_token": "a-secret"}, "valid string"),
    ]:
        response = backend.post(path, content=body if isinstance(body, str) else json.dumps(body))
        assert response.status_code == 422
        assert cause in response.json()["detail"]
        assert "a-secret" not in response.text + backend.told("warning").message
    half_an_emoji = json.dumps(predict_request(["\ud83d It rained in Oslo."], CONFIG))
    (prediction,) = backend.post("/predict", content=half_an_emoji).json()["results"]
    assert found_in(prediction) == corpus.entities(trained, "\ud83d It rained in Oslo.")


def test_a_request_past_a_limit_is_refused(project, serve, monkeypatch):
    monkeypatch.setattr(app, "MOST_TASKS", 2)
    backend = serve(project, limits=Limits(megabytes=1))
    for options, limit in [
        ({"content": b" " * (2**20 + 1)}, "1 MB"),
        ({"content": iter([b" " * 2**20, b" "])}, "1 MB"),
        ({"json": predict_request(["a"] * 3, CONFIG)}, "2 tasks"),
        ({"json": predict_request(["a" * 100_001], CONFIG)}, "100,000 characters"),
    ]:
        response = backend.post("/predict", **options)
        assert response.status_code == 413
        assert limit in response.json()["detail"]


def test_every_route_asks_for_the_password_once_one_is_set(project, serve, monkeypatch):
    monkeypatch.setenv("CILNER_BACKEND_AUTH", "studio:pass:word")
    backend = serve(project)
    for path in ("/health", "/setup", "/predict", "/webhook"):
        assert backend.post(path, json={}).status_code == 401
        assert backend.post(path, json={}, auth=("studio", "pass")).status_code == 401
    assert backend.get("/health", auth=("studio", "pass:word")).is_success


def test_a_web_page_is_refused(project, serve):
    backend = serve(project)
    assert backend.post("/webhook", json={}, headers={"Origin": backend.url}).status_code == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_it_will_not_open_to_other_machines_without_a_password(host, project, cli, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *a, **k: pytest.fail("it listened"))
    refusal = cli("labelstudio", "serve", project, "--host", host, "--port", 0, fails=True).stderr
    assert "CILNER_BACKEND_AUTH" in refusal
    assert "--allow-no-auth" in refusal


def test_versions_names_the_one_in_use(project, updated, serve):
    assert serve(project).get("/versions").json() == {"versions": []}
    backend = serve(updated)
    for version in (1, 2):
        updated.accept(version)
        assert backend.get("/versions").json() == {"versions": [f"cilner-v{version}"]}


def test_each_unmatched_label_and_left_out_type_is_logged_once(trained, serve):
    backend = serve(trained)
    for labels in (("PER", "LCO"), ("PER", "LCO"), ("PER", "LCO", "DRUG")):
        backend.post("/setup", json={"schema": config(*labels)}).raise_for_status()
        predict(backend, TEXT, label_config=config(*labels))
    _, misspelt, left_out, unknown = (e.message for e in backend.events if e.kind == "note")
    assert "match no type" in misspelt and ": LCO." in misspelt
    assert "left out" in left_out and ": LOC." in left_out
    assert "match no type" in unknown and ": DRUG." in unknown


def test_a_label_gets_the_predictions_of_the_type_that_it_became(trained, serve):
    text = "Anna lives in Oslo."
    before = corpus.entities(trained, text)
    assert {label for _, label in before} == {"PER", "LOC"}
    trained.types.rename("LOC", "Town")
    backend = serve(trained)
    assert found_in(predict(backend, text, label_config=config("PER", "LOC"))[0]) == before
    assert not any("match no type" in event.message for event in backend.events)


def test_a_rule_acts_at_once_and_changes_the_model_version(trained, serve):
    backend = serve(trained)
    text = "It rained in Oslo. Take zinc."
    assert ("Oslo", "LOC") in found_in(predict(backend, text)[0])
    trained.types.add("DRUG")
    rules = Rule("never", "LOC", "oslo"), Rule("always", "DRUG", "zinc")
    versions = {version_at_setup(backend)}
    for rule in rules:
        trained.rules.add(rule)
        (found,) = predict(backend, text)
        assert found["model_version"] == version_at_setup(backend) not in versions
        assert backend.get("/versions").json() == {"versions": [found["model_version"]]}
        versions.add(found["model_version"])
    assert ("zinc", "DRUG") in found_in(found)
    assert ("Oslo", "LOC") not in found_in(found)

    twice = "From Oslo to Oslo."
    (offered,) = predict(backend, twice, context={"result": [mark(twice, "Oslo", "LOC")]})
    assert ("Oslo", "LOC") not in found_in(offered)
    trained.rules.remove(*rules)
    assert version_at_setup(backend) == "cilner-v1"
