import json
import pickle
from dataclasses import replace

import pytest

import corpus
from cilner import Cancelled, Document, Project, Span
from cilner.assist import Assistant, CurvePoint, features, pool
from cilner.assist.curve import judge
from cilner.data import whole_text
from word_kinds import CITIES, DRUGS, FIRMS, KINDS, Encoder, sentence


def marked(word, label, checked_for=(), seed=0):
    text = sentence(word, seed)
    span = Span(text.index(word), text.index(word) + len(word), label)
    return Document(text, (span,), whole_text(text, checked_for))


def guessed(assistant, word):
    text = sentence(word, seed=99)
    return [(text[span.start : span.end], span.label) for span in assistant.guess([text])[0]]


@pytest.fixture
def encoder():
    return Encoder()


@pytest.fixture
def assistant(project, add, encoder):
    """Over unmarked text in which drugs are rare."""
    project.types.add("DRUG")
    add(*(sentence(word, 1) for word in [*CITIES, *FIRMS, *DRUGS[-5:]]))
    add(*dict.fromkeys(sentence("that", seed) for seed in range(90)))
    return Assistant(project, ["DRUG"], encode=encoder)


def test_a_few_marks_bring_unseen_names_forward_and_suggest_them(project, assistant):
    project.import_documents("marks", [marked(word, "DRUG", ["DRUG"]) for word in DRUGS[:4]])
    status = assistant.refit()
    assert (status.marks, status.ready) == ({"DRUG": 4}, ("DRUG",))
    found = set()
    for passage in assistant.queue(5):
        (suggestion,) = assistant.suggest(passage.document_id, passage.start, passage.end)
        span = suggestion.span
        assert (suggestion.origin, passage.reason) == ("learner", "likely")
        assert 0.5 < span.score <= 1
        found.add(project.documents[passage.document_id].text[span.start : span.end])
    assert found == set(DRUGS[-5:])


def test_terms_that_the_text_lacks_order_the_queue_but_suggest_nothing(project, assistant):
    project.types.edit("DRUG", terms=DRUGS[:3])
    assistant.refit()
    queue = assistant.queue(5)
    assert all("pirin" in project.documents[p.document_id].text for p in queue)
    assert assistant.suggest(queue[0].document_id) == []


@pytest.mark.parametrize(("checked_for", "is_found"), [("CITY", True), ("DRUG", False)])
def test_unmarked_text_counts_against_only_what_it_was_checked_for(
    project, assistant, checked_for, is_found
):
    project.types.add("CITY")
    project.import_documents("marks", [marked(w, "DRUG", ["DRUG"]) for w in DRUGS[:4]])
    texts = sorted({sentence(DRUGS[5], seed) for seed in range(10)})
    project.import_documents("more", [Document(t, (), whole_text(t, [checked_for])) for t in texts])
    assistant.refit()
    assert bool(guessed(assistant, DRUGS[5])) == is_found


def test_rejections_teach(project, assistant):
    project.import_documents("marks", [marked(word, "DRUG") for word in DRUGS[:4]])
    assistant.refit()
    assert guessed(assistant, DRUGS[5]) == [(DRUGS[5], "DRUG")]
    wrong = (marked(DRUGS[5], "DRUG", seed=seed) for seed in range(40))
    project.import_documents("no", [replace(d, spans=(), rejected=d.spans) for d in wrong])
    assistant.refit()
    assert guessed(assistant, DRUGS[5]) == []
    assert guessed(assistant, DRUGS[0]) == [(DRUGS[0], "DRUG")]


def test_a_mark_of_a_kind_teaches_its_parent(project, assistant):
    project.types.add("PAINKILLER", parent="DRUG")
    project.import_documents("marks", [marked(w, "PAINKILLER", ["DRUG"]) for w in DRUGS[:4]])
    assistant.refit()
    assert guessed(assistant, DRUGS[5]) == [(DRUGS[5], "DRUG")]


def test_held_out_text_is_never_read_and_no_text_twice(project, assistant, encoder):
    held = [marked(word, "DRUG", ["DRUG"], seed=7) for word in DRUGS[:6]]
    project.import_documents("held", held, test=True)
    project.types.edit("DRUG", terms=DRUGS[:2])
    assert assistant.refit().marks == {"DRUG": 0}
    assert not assistant.explore(500).more_to_explore
    assistant.discover()
    assistant.refit()
    assert len(encoder.read) == len(set(encoder.read)) > 100
    assert not {document.text for document in held}.intersection(encoder.read)


def test_a_full_pool_keeps_the_promising_passages(project, assistant, monkeypatch):
    monkeypatch.setattr("cilner.assist.active_learner.BACKGROUND_CHARACTERS", 600)
    monkeypatch.setattr(pool, "MOST_WORDS", 50)
    project.import_documents("marks", [marked(word, "DRUG", ["DRUG"]) for word in DRUGS[:4]])
    status = assistant.refit()
    assert status.explored < 40
    while status.more_to_explore:
        status = assistant.explore(20)
    queue = assistant.queue(30)
    assert sum(passage.label == "DRUG" for passage in queue) == 10
    assert sum("pirin" in project.documents[p.document_id].text for p in queue[:10]) == 5


def test_the_cache_forgets_the_least_recently_used(encoder):
    cache = features.FeatureCache(encoder, most_words=4)
    for text in ["a b", "c d", "a b", "e f", "a b", "c d"]:
        cache.read([text])
    assert encoder.read == ["a b", "c d", "e f", "c d"]


@pytest.mark.parametrize("call", ["refit", "explore", "learning_curves", "discover"])
def test_a_cancelled_call_does_no_harm(project, assistant, call):
    project.import_documents("marks", [marked(word, "DRUG", ["DRUG"]) for word in DRUGS[:12]])

    def cancel(progress):
        if progress.done:
            raise Cancelled

    with pytest.raises(Cancelled):
        getattr(assistant, call)(on_progress=cancel)
    result = getattr(assistant, call)()
    assert result == getattr(Assistant(project, ["DRUG"], encode=Encoder()), call)()
    assert pickle.loads(pickle.dumps(result)) == result


def test_an_empty_project_needs_no_encoder(project):
    project.types.add("DRUG", terms=["aspirin"])
    assistant = Assistant(project, ["DRUG"])
    assert assistant.refit() == assistant.explore()
    assert assistant.queue() == assistant.discover() == []
    assert [curve.outlook for curve in assistant.learning_curves()] == ["too few"]


def test_the_curve_uses_held_out_marks_once_there_are_enough(project, assistant):
    project.import_documents("marks", [marked(word, "DRUG", ["DRUG"]) for word in DRUGS[:16]])
    (curve,) = assistant.learning_curves()
    assert (curve.scored_on, curve.scored_marks) == ("cross-validation", 16)
    assert [point.marks for point in curve.points] == [3, 6, 9, 12]
    assert (curve.points[-1].f1, curve.outlook) == (1, "level")

    # A person who marks cities in the held-out text leaves the learner nothing to get right.
    held = [marked(word, "DRUG", ["DRUG"], seed) for word in CITIES for seed in (5, 6)]
    project.import_documents("held", held, test=True)
    (curve,) = assistant.learning_curves()
    assert (curve.scored_on, curve.scored_marks) == ("held-out marks", 52)
    assert [(point.marks, point.f1) for point in curve.points] == [(4, 0), (8, 0), (12, 0), (16, 0)]


@pytest.mark.parametrize(
    ("half", "whole", "marks", "outlook", "words"),
    [
        (0.4, 0.6, 500, "rising", "still learning"),
        (0.5, 0.5, 20, "rising", "too few to show"),
        (0.5, 0.51, 500, "level", "add little"),
        (0.94, 0.95, 20, "level", "Enough"),
    ],
)
def test_the_verdict(half, whole, marks, outlook, words):
    points = [CurvePoint(0, 0, f1) for f1 in (0, half, half, whole)]
    found, verdict = judge(points, marks)
    assert (found, words in verdict) == (outlook, True)


def test_clusters_are_the_kinds_that_no_type_covers(project, assistant):
    def kinds():
        clusters = assistant.discover()
        for cluster in clusters:
            for phrase, at in zip(cluster.phrases, cluster.examples, strict=True):
                assert project.documents[at.document_id].text[at.start : at.end] == phrase
        return sorted(k for c in clusters for k, ws in KINDS.items() if set(c.phrases) <= set(ws))

    assert kinds() == ["city", "drug", "firm"]
    project.import_documents("marks", [marked(word, "CITY", seed=1) for word in CITIES[:15]])
    assert kinds() == ["drug", "firm"]
    project.import_documents("drugs", [marked(word, "DRUG") for word in DRUGS[:3]])
    assistant.refit()
    assert kinds() == ["firm"]


def test_with_an_accepted_version_it_needs_no_pretrained_encoder(trained, monkeypatch):
    monkeypatch.setattr(Project, "encoder", "no/such-encoder")
    trained.import_documents("medicine", corpus.sentences(corpus.MEDICINE, 60, ["DRUG"]))
    assistant = Assistant(trained, ["DRUG"])
    assistant.refit()
    text = "It rained in Oslo. " * 60 + "Femi took warfarin in Lima."
    found, nothing = assistant.guess([text, " "])
    assert ([text[span.start : span.end] for span in found], nothing) == (["warfarin"], [])
    known = {*corpus.NAMES["PER"], *corpus.NAMES["LOC"]}
    assert not any(known.intersection(cluster.phrases) for cluster in assistant.discover())


def test_the_benchmark(cli, tmp_path, tiny_encoder):
    documents = corpus.sentences([*corpus.TRAVEL * 3, corpus.MEDICINE[0]], 300, ["DRUG"])
    path = corpus.write_jsonl(tmp_path / "gold.jsonl", documents)
    options = ["--encoder", tiny_encoder, "--queued", 12, "--random", 12, "--runs", 1]
    options += ["--terms", 2]
    report = json.loads(cli("bench", "queue", path, "--types", "DRUG", *options, "--json").stdout)
    queue, at_random = report["queue"], report["random"]
    assert queue["passages"] == at_random["passages"] == 12
    assert report["terms"] == 2
    assert queue["types"]["DRUG"]["marks"] > at_random["types"]["DRUG"]["marks"]
    refused = cli("bench", "queue", path, "--types", "DOSE", *options, fails=True)
    assert "Give --types from: DRUG" in refused.stderr
