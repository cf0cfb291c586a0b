import json
import random

import pytest

from cilner import Document, Span
from cilner.data import whole_text
from cilner.documents.sampling import Passage
from cilner.drift import judge, sample
from cilner.drift.compare import compare
from cilner.drift.sample import Observation
from cilner.model.bundle import LabelSpec, Manifest
from cilner.model.span.model import SpanModel
from corpus import MEDICINE, TRAVEL, sentences, write_jsonl

TEXT = "Anna Lee met the Bank of England in Oslo"
ANNA, ENGLAND, OSLO = Span(0, 8, "PER"), Span(25, 32, "LOC"), Span(36, 40, "LOC")


def report_on(*rows, marks=None, checked_for=("PER", "LOC"), redefined=()):
    """Drift over passages given as (before, after). With `marks` they are held out."""
    content = Document(TEXT, tuple(marks or ()), whole_text(TEXT, checked_for if marks else []))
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

    versions = manifest(2, ["PER", "LOC", "BANK"]), manifest(1, ["PER", "LOC"])
    return compare(seen, *versions, redefined=redefined)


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


def test_a_few_changes_that_all_go_one_way_are_no_gain():
    def places(mended):
        rows = [([OSLO], [OSLO])] * 20 + [([], [OSLO])] * mended
        return report_on(*rows, marks=[OSLO]).types["LOC"]

    assert places(2).change_interval[0] < 0 and places(2).trend != "gain"
    assert places(9).trend == "gain"
    assert (
        report_on(*[([], [OSLO])] * 9, marks=[OSLO]).types["LOC"].trend == "too few marks to tell"
    )


def test_between_equal_versions_a_change_is_seldom_claimed():
    rng = random.Random(0)

    def trend(marks):
        rows = [[[OSLO] * (rng.random() < 0.8) for _ in "ab"] for _ in range(marks)]
        return report_on(*rows, marks=[OSLO]).types["LOC"].trend

    trends = [trend(marks) for marks in (10, 20, 40) for _ in range(30)]
    assert sum(found in ("gain", "loss") for found in trends) <= 0.1 * len(trends)


def test_marks_without_checks_show_no_gain_and_a_leap_in_predictions_is_warned_of():
    wild = [Span(0, 4, "LOC"), Span(9, 12, "LOC"), Span(17, 21, "LOC"), OSLO]
    rows = [([OSLO], wild)] * 10 + [([], wild)] * 10
    report = report_on(*rows, marks=[OSLO], checked_for=[], redefined=["LOC"])
    assert report.types["LOC"].after.counts.f1 == 1
    assert (report.types["LOC"].trend, report.leaps) == ("too few marks to tell", ("LOC",))
    assert "Predictions of LOC leapt from 10 to 80" in report.warnings[-1]
    assert "changed its meaning" in report.notes[0] and "20 of its 20" in report.notes[1]
    assert judge(report).tone == "warning"


def test_a_leap_that_marks_account_for_is_no_warning():
    assert not report_on(*[([], [OSLO])] * 20, marks=[OSLO]).warnings
    assert not report_on(*[([ENGLAND, OSLO], [OSLO])] * 20, marks=[OSLO]).warnings
    assert report_on(*[([OSLO], [])] * 20).leaps == ("LOC",)


def test_the_verdict_leads_with_the_new_type_and_counts_its_takeovers():
    bank = Span(22, 32, "BANK")
    rows = [([OSLO], [OSLO])] * 34 + [([ENGLAND], [bank])] * 11
    verdict = judge(report_on(*rows))
    assert verdict.tone == "warning" and verdict.message.remedies[0].command == "audit"
    assert verdict.message.startswith("BANK is new, with too few marks to tell")
    assert "BANK took over 11 of the sample's 45 old entities" in verdict.message
    right = judge(
        report_on(*[([ENGLAND, OSLO], [bank, OSLO])] * 12, marks=[bank, OSLO], checked_for=["BANK"])
    )
    assert "on 12 held-out marks" in right.message and "confirm all" in right.message
    assert right.tone != "warning"
