import json

import pytest

from cilner import Document, Span
from cilner.data import whole_text
from cilner.documents.sampling import Passage
from cilner.drift import sample
from cilner.drift.compare import compare
from cilner.drift.sample import Observation
from cilner.model.bundle import LabelSpec, Manifest
from cilner.model.span.model import SpanModel
from corpus import MEDICINE, TRAVEL, sentences, write_jsonl

TEXT = "Anna Lee met the Bank of England in Oslo"
ANNA, ENGLAND, OSLO = Span(0, 8, "PER"), Span(25, 32, "LOC"), Span(36, 40, "LOC")


def report_on(*rows, marks=None):
    """Drift over passages given as (before, after). With `marks` they are held out."""
    content = Document(TEXT, tuple(marks or ()), whole_text(TEXT, ["PER", "LOC"] if marks else []))
    seen = [
        Observation(Passage(n, 0, bool(marks), content), *row, ()) for n, row in enumerate(rows)
    ]

    def manifest(version, names):
        return Manifest(
            "spans",
            version,
            "",
            "en",
            tuple(LabelSpec(n, name, 0.5) for n, name in enumerate(names)),
        )

    return compare(seen, manifest(2, ["PER", "LOC", "BANK"]), manifest(1, ["PER", "LOC"]))


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ([ENGLAND], [ENGLAND], "kept"),
        ([ENGLAND], [], "lost"),
        ([ENGLAND], [Span(25, 32, "PER")], "retyped"),
        ([ENGLAND], [Span(22, 32, "LOC")], "boundary_moved"),
        ([ENGLAND], [Span(17, 32, "BANK")], "taken_over"),
        ([], [ENGLAND], "newly_found"),
    ],
)
def test_each_fate_is_told_apart_and_comes_with_its_sentence(before, after, outcome):
    places = report_on((before, after)).to_json()["types"]["LOC"]
    assert [name for name, found in places["sentences"].items() if found] == [outcome]
    assert (places[outcome], places["sentences"][outcome][0]["text"]) == (1, TEXT)


def test_case_2_a_type_that_does_not_occur_is_not_measured():
    types = report_on(([ANNA], [ANNA])).types
    assert (types["PER"].measure, types["PER"].agreement) == ("agreement", 1)
    assert (types["LOC"].measure, types["LOC"].agreement) == ("not measured", None)


def test_held_out_marks_give_f1_with_counts_an_interval_and_a_warning():
    report = report_on(
        *[([ANNA, OSLO], [ANNA, OSLO])] * 20, *[([ANNA, OSLO], [ANNA])] * 20, marks=[ANNA, OSLO]
    )
    places = report.types["LOC"]
    assert (places.before.counts.f1, places.after.counts.f1) == (1, pytest.approx(2 / 3))
    assert (places.after.counts.right, places.after.counts.missed) == (20, 20)
    assert 0.45 < places.after.interval[0] < 2 / 3 < places.after.interval[1] < 0.85
    assert places.change_interval[1] < 0
    assert report.drifted == ("LOC",)
    assert "LOC (F1 fell from 100.0 to 66.7)" in report.warnings[0]


def test_being_taken_over_is_not_warned_of_as_disagreement():
    assert not report_on(*[([ENGLAND], [Span(22, 32, "BANK")])] * 9).drifted


def test_case_3_a_jump_in_predicted_spans_counts_as_drift():
    assert report_on(*[([OSLO], [Span(9, 12, "LOC"), OSLO])] * 9).drifted == ("LOC",)
    assert report_on(*[([ANNA], [ANNA, Span(9, 35, "BANK")])] * 9).drifted == ("BANK",)


def test_the_terminal_and_json_reports_show_forgetting(cli, trained):
    trained.import_documents("medicine", sentences(MEDICINE, 40, ["DRUG"]))
    update = cli("update", trained, "--method", "finetune", "--accept")
    assert all(words in update.stderr for words in ("Drift past the limit", "PER (", "LOC ("))
    assert trained.versions.accepted.number == 2
    assert "PER, lost" in cli("drift", trained).stdout
    report = json.loads(cli("drift", trained, "--json").stdout)
    assert report["overall"]["after"]["f1"] < 0.5 < report["overall"]["before"]["f1"]
    assert not trained.drift(limit=1).drifted


def test_the_parents_predictions_are_reused(trained, monkeypatch):
    trained.import_documents("medicine", sentences(MEDICINE, 10, ["DRUG"]))
    read_by_parent = []
    score = SpanModel.score

    def watch(model, texts, floors):
        read_by_parent.extend(texts if len(floors) == 2 else [])
        return score(model, texts, floors)

    monkeypatch.setattr(SpanModel, "score", watch)
    assert len(trained.update().drift.observations) == 140
    assert len(read_by_parent) == 10


def test_the_sample_is_bounded_and_fixed_however_much_text_there_is(project):
    book = Document("It rained in Oslo. " * 9000)
    project.import_documents(
        "book", [book, *(Document(f"Sentence {n}. " * 9) for n in range(3000))]
    )
    drawn = sample.draw_sample(project.documents, [])
    assert sum(len(passage.content.text) for passage in drawn) < sample.MOST_CHARACTERS + 1000
    assert sample.draw_sample(project.documents, []) == drawn


def test_evaluate_agrees_with_seqeval(cli, updated, tmp_path):
    from seqeval.metrics import f1_score

    # Marks that the model cannot all get right: each place is called a person in every third line.
    documents = [
        Document(d.text, tuple(Span(s.start, s.end, s.label if n % 3 else "PER") for s in d.spans))
        for n, d in enumerate(sentences(TRAVEL, 40, ["PER", "LOC"], seed=5))
    ]

    def tags(text, spans):
        letters = ["O"] * len(text)
        for span in (span for span in spans if span.label != "DRUG"):
            letters[span.start : span.end] = [f"I-{span.label}"] * (span.end - span.start)
        return letters

    predicted = updated.predict([d.text for d in documents])
    expected = f1_score(
        [tags(d.text, d.spans) for d in documents],
        [tags(d.text, spans) for d, spans in zip(documents, predicted, strict=True)],
    )
    path = write_jsonl(tmp_path / "test.jsonl", documents)
    report = json.loads(cli("evaluate", updated, path, "--json").stdout)
    assert report["micro"]["f1"] == pytest.approx(expected, abs=1e-4)
    assert 0 < expected < 1
