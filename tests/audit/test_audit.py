import json

import pytest

from cilner import CilnerError, Document, Project, Span
from cilner.audit import frame
from cilner.data import whole_text
from cilner.rules import Rule
from scripted import add_version, check, mentions, sentences, start, truth


def places(passages):
    return [(passage.document_id, passage.start, passage.end) for passage in passages]


def covers(estimate, f1):
    return estimate.interval[0] <= f1 <= estimate.interval[1]


def test_a_hundred_passages_give_a_rare_types_scores_on_the_whole_corpus(audited):
    report = json.loads(json.dumps(audited.audit.estimate().to_json()))
    drug, (precision, recall, f1) = report["types"]["DRUG"], truth(audited, "DRUG")
    assert list(report["types"]) == ["DRUG"]
    assert drug["precision"] == pytest.approx(precision, abs=0.05)
    assert drug["recall"] == pytest.approx(recall, abs=0.12)
    assert drug["interval"][0] < f1 < drug["interval"][1] < drug["interval"][0] + 0.35
    real = sum(len(mentions(d.text, ["DRUG"])) for d in audited.documents)
    assert drug["mentions_interval"][0] <= real <= drug["mentions_interval"][1]
    assert (drug["passages"], report["passages"], report["waiting"]) == (100, 1500, 0)
    assert drug["marks"] == audited.documents.count_marks()["DRUG"] > real / 2


def test_with_every_passage_checked_the_estimate_is_the_truth(tmp_path):
    with start(tmp_path, sentences(200)) as project:
        add_version(project)
        drawn = project.audit.draw("loc", passages=1000)
        check(project, drawn)
        estimate = project.audit.estimate().types["LOC"]
        assert len(drawn) == 200 and not project.audit.draw(["LOC"])
        assert estimate.interval == pytest.approx((truth(project, "LOC")[2],) * 2, abs=1e-4)


def test_a_draw_waits_until_it_is_checked_and_draws_add_up(rare):
    first = rare.audit.draw(["DRUG"], 40, seed=0)
    assert not rare.audit.estimate().types
    check(rare, first[:25])
    halfway = rare.audit.estimate()
    assert (halfway.types["DRUG"].passages, halfway.waiting) == (25, 15)
    second = Project(rare.path).audit.draw(["DRUG"], 120, seed=0)
    assert second[:15] == first[25:] and len({*places(first), *places(second)}) == 145
    check(rare, second)
    whole = rare.audit.estimate().types["DRUG"]
    assert whole.width < halfway.types["DRUG"].width and covers(whole, truth(rare, "DRUG")[2])
    assert halfway.types["DRUG"].passages_for(0.2) > 0 == whole.passages_for(0.9)


def test_audited_text_is_held_out_until_it_is_released(audited):
    drawn = audited.audit.passages()
    assert all(audited.documents[passage.document_id].held_out for passage in drawn)
    assert not audited.pending()
    marks = audited.documents.count_marks()["DRUG"]
    cost = audited.audit.release(dry_run=True).cost
    assert f"100 checked passages, with {marks} marks" in cost and "estimate for DRUG" in cost
    assert audited.audit.estimate().types
    audited.audit.release()
    assert audited.pending()["DRUG"] > marks / 2 and not audited.audit.estimate().types


@pytest.mark.parametrize(("marked", "held"), [(5, 0), (40, 40)])
def test_a_draw_spares_a_new_types_few_marks_and_names_those_it_holds_out(tmp_path, marked, held):
    with start(tmp_path, sentences(60)) as project:
        add_version(project)
        project.types.add("DAY")
        for document_id in project.documents.find(limit=marked):
            project.editor.record(document_id, marks=[Span(3, 6, "DAY")])
        assert len(project.audit.draw(["DRUG"], 100)) == 60 - marked + held
        assert project.pending().get("DAY", 0) == marked - held
        notes = " ".join(project.audit.estimate().notes)
        assert f"hold {held} marks of DAY" in notes if held else not notes


def test_text_that_a_version_was_trained_on_is_neither_drawn_nor_counted(tmp_path):
    texts = sentences(300)
    with start(tmp_path, texts[90:]) as project:
        marked = [
            Document(t, tuple(mentions(t)), whole_text(t, ["LOC", "DRUG"])) for t in texts[:90]
        ]
        project.import_documents("marked", marked)
        add_version(project)
        drawn = project.audit.draw(["LOC"], 300)
        assert {project.documents[p.document_id].text for p in drawn} == set(texts[90:])
        check(project, drawn)
        f1 = project.audit.estimate().types["LOC"].f1
        assert f1 == pytest.approx(truth(project, "LOC", texts=texts[90:])[2], abs=1e-4)


def test_in_long_documents_only_the_drawn_passages_are_held_out(tmp_path):
    with start(tmp_path, [" ".join(sentences(600, seed)) for seed in range(4)]) as project:
        add_version(project)
        drawn = project.audit.draw(["DRUG"], 60, seed=0)
        assert len(set(places(drawn))) == 60 and all(p.end - p.start <= 700 for p in drawn)
        check(project, drawn)
        assert not project.pending() and not project.documents.find(held_out=True)
        before = project.audit.estimate()
        assert covers(before.types["DRUG"], truth(project, "DRUG")[2])

        taken = {p.start for p in drawn if p.document_id == 1}
        ranges = frame.split_passages(project.documents[1].text)
        free = next(type(drawn[0])(1, *ends, ("DRUG",)) for ends in ranges if ends[0] not in taken)
        check(project, [free])
        add_version(project)
        assert project.audit.estimate().passages == before.passages - 1


def test_the_audit_serves_the_next_version_and_tells_a_gain_from_noise(audited):
    add_version(audited, skill=1.0, seed=0)
    same = audited.audit.estimate(against=1).types["DRUG"].change
    assert (same.f1, same.trend) == (0, "no clear change")
    add_version(audited, skill=3.0, seed=1)
    assert covers(audited.audit.estimate().types["DRUG"], truth(audited, "DRUG")[2])
    check(audited, audited.audit.draw(["DRUG"], 30, against=1, seed=0))
    change = audited.audit.estimate(against=1).types["DRUG"].change
    real = truth(audited, "DRUG", 3)[2] - truth(audited, "DRUG", 1)[2]
    assert change.trend == "gain" and change.interval[0] < real < change.interval[1]


def test_comparing_two_versions_draws_where_they_disagree(rare):
    add_version(rare, seed=1)
    texts = {document.id: document.text for document in rare.documents}
    old, new = (list(rare.predict(texts.values(), version=number)) for number in (1, 2))
    differing = {id_ for id_, a, b in zip(texts, old, new, strict=True) if bool(a) != bool(b)}
    drawn = rare.audit.draw(["LOC"], 100, against=1, seed=0)
    assert len(differing) < 200 and sum(p.document_id in differing for p in drawn) > 45


def test_it_says_when_the_corpus_has_changed(audited):
    before = audited.audit.estimate()
    audited.import_documents("more", map(Document, sentences(500, seed=1)), checked_for=[])
    grown = audited.audit.estimate()
    assert not before.notes and "500 documents added" in grown.notes[0]
    assert grown.types == before.types
    drawn = audited.audit.draw(["DRUG"], 40, seed=0)
    assert sum(passage.document_id > 1500 for passage in drawn) > 25
    check(audited, drawn)
    assert (audited.audit.estimate().passages, audited.audit.estimate().notes) == (2000, ())
    audited.remove("more")
    assert "removed since the last draw" in audited.audit.estimate().notes[0]


def test_the_audit_follows_changes_to_its_type(audited):
    f1 = audited.audit.estimate().types["DRUG"].f1
    audited.types.rename("DRUG", "MEDICINE")
    assert audited.audit.estimate().types["MEDICINE"].f1 == f1
    audited.types.rename("MEDICINE", "DRUG")
    audited.reshaping.redefine("DRUG")
    report = audited.audit.estimate()
    assert (report.types, report.waiting) == ({}, 100)
    check(audited, audited.audit.waiting())
    assert "changed its meaning" in audited.audit.estimate().notes[0]
    audited.reshaping.merge("DRUG", "LOC")
    assert not audited.audit.estimate().types and not audited.audit.waiting()


def test_rules_are_left_out_and_that_is_said(audited):
    before = audited.audit.estimate()
    audited.rules.add(Rule("always", "DRUG", "slept"))
    after = Project(audited.path).audit.estimate()
    assert after.types == before.types and "without the project's 1 rule" in after.notes[0]


def test_a_large_corpus_is_read_in_part_and_counted_whole(rare, monkeypatch):
    monkeypatch.setattr(frame, "MOST_CHARACTERS", 20_000)
    check(rare, rare.audit.draw(["LOC"], 150, seed=0))
    report = rare.audit.estimate()
    low, high = report.types["LOC"].mentions_interval
    assert len(rare.predictions.missing()) > 700 and "a random" in report.notes[0]
    assert low < sum(len(mentions(d.text, ["LOC"])) for d in rare.documents) < high
    assert covers(report.types["LOC"], truth(rare, "LOC")[2])


def test_what_cannot_be_audited_is_refused_with_the_remedy(tmp_path):
    with start(tmp_path, []) as project:
        with pytest.raises(CilnerError, match="no version yet"):
            project.audit.draw(["DRUG"])
        add_version(project, ["LOC"])
        with pytest.raises(CilnerError, match="Version 1 does not find DRUG"):
            project.audit.draw(["DRUG"])
        with pytest.raises(CilnerError, match="nothing to audit"):
            project.audit.draw(["LOC"])
        with pytest.raises(CilnerError, match="nothing to choose a threshold on"):
            project.audit.curve("LOC")


def test_a_type_that_is_never_predicted_scores_zero(tmp_path):
    with start(tmp_path, [f"Nothing on day {day}." for day in range(50)]) as project:
        add_version(project)
        check(project, project.audit.draw(["DRUG"], 20))
        drug = project.audit.estimate().types["DRUG"]
        assert (drug.f1, drug.predicted, drug.marks, drug.passages) == (0, 0, 0, 20)


def test_a_threshold_makes_a_new_version_with_the_same_weights(audited):
    parts = sorted((audited.path / "versions" / "parts").iterdir())
    curve = audited.audit.curve("DRUG")
    own = next(point for point in curve.points if point.threshold == curve.threshold)
    assert own.f1 == audited.audit.estimate().types["DRUG"].f1
    point = curve.at_least("precision", 0.75)
    made = audited.audit.set_thresholds({"drug": point.threshold})
    assert (made.number, made.status, made.parent) == (2, "candidate", 1)
    assert sorted((audited.path / "versions" / "parts").iterdir()) == parts
    assert not audited.predictions.missing(2)
    assert truth(audited, "DRUG", 2)[0] >= 0.75 > truth(audited, "DRUG", 1)[0]
    assert truth(audited, "LOC", 2) == truth(audited, "LOC", 1)
    assert audited.audit.estimate(version=2).types["DRUG"].f1 == pytest.approx(point.f1, abs=0.01)
    assert curve.best().f1 >= own.f1 and curve.at_least("recall", 0.6).threshold < point.threshold


@pytest.mark.parametrize("threshold", [0.5, 0.001, 90, float("nan")])
def test_a_threshold_that_cannot_be_set_changes_nothing(rare, threshold):
    with pytest.raises(CilnerError, match="threshold"):
        rare.audit.set_thresholds({"DRUG": threshold})
    assert len(list(rare.versions)) == 1
