import json

import pytest

from cilner import Document
from cilner.data import whole_text
from scripted import add_version, check, mentions, sentences, truth


def learn_from_marks(project, **options):
    texts = [f"Marked: {text}" for text in sentences(1500, seed=9) if "mab" in text]
    marked = [Document(t, tuple(mentions(t)), whole_text(t, ["LOC", "DRUG"])) for t in texts]
    project.import_documents("marked", marked)
    return add_version(project, **options)


def test_the_first_call_draws_and_later_ones_report(cli, rare):
    first = json.loads(cli("audit", rare, "--types", "drug", "--seed", 0, "--json").stdout)
    assert (first["types"], first["waiting"], len(first["to_check"])) == ({}, 100, 100)
    passage = first["to_check"][0]
    assert passage["text"] == rare.documents[passage["document_id"]].text
    check(rare, rare.audit.waiting())
    shown = cli("audit", rare, "--types", "DRUG")
    drug = rare.audit.estimate().types["DRUG"]
    assert f"{100 * drug.f1:.1f} (" in shown.stdout and f" {drug.marks} " in shown.stdout
    assert len(rare.audit.passages()) == 100 and "to check" not in shown.stderr
    assert (
        "20 passages to check for DRUG"
        in cli("audit", rare, "--types", "DRUG", "--draw", 20).stderr
    )


def test_a_release_tells_its_cost_before_it_is_made(cli, audited):
    assert "No version will then have an estimate" in cli("audit", audited, "--release").stdout
    assert audited.audit.types == ["DRUG"]
    cli("audit", audited, "--release", "--yes")
    assert not audited.audit.types and audited.pending()["DRUG"]


def test_a_threshold_is_set_by_the_precision_wanted(cli, audited):
    assert "in use" in cli("thresholds", audited, "DRUG").stdout
    cli("thresholds", audited, "DRUG", "--precision", 75, "--accept")
    assert truth(audited, "DRUG")[0] >= 0.75 > truth(audited, "DRUG", 1)[0]
    cli("thresholds", audited, "LOC", 0.3, "--accept")
    listed = json.loads(cli("thresholds", audited, "--json").stdout)
    assert listed[0] == {"type": "LOC", "threshold": 0.3} and listed[1]["threshold"] > 0.5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["DRUG", 0.4, "--best"], "one of a score"),
        (["--precision", 90], "Name a type"),
        (["DRUG", 40], "Give a score from"),
        (["DRUG", "--recall", 100], "No threshold is likely"),
        (["LOC", "--best"], "check its quality"),
    ],
)
def test_a_threshold_that_cannot_be_found_is_explained(cli, audited, words, message):
    assert message in cli("thresholds", audited, *words, fails=True).stderr
    assert len(list(audited.versions)) == 1


def test_drift_evaluate_and_the_card_give_the_audits_figure(cli, audited, tmp_path):
    add_version(audited, skill=3.0, seed=1)
    assert audited.drift().audit is None
    evaluated = cli("evaluate", audited).stdout
    drug = audited.audit.estimate(against=1).types["DRUG"]
    audited.export(tmp_path / "out")
    figure = "{:.1f} ({:.0f} to {:.0f})".format(*(100 * x for x in (drug.f1, *drug.interval)))
    drift = cli("drift", audited, "--html", tmp_path / "drift.html").stdout
    for text in (evaluated, drift, (tmp_path / "out" / "README.md").read_text("utf-8")):
        assert figure in text and "trust the audit" in text
    assert "On the whole corpus" in (tmp_path / "drift.html").read_text("utf-8")
    assert audited.drift().estimate("DRUG") == drug and "a gain" in drift


def test_wherever_the_audits_figure_stands_a_changed_corpus_is_named(cli, audited, tmp_path):
    audited.import_documents("more", map(Document, sentences(50, seed=1)), checked_for=[])
    audited.export(tmp_path / "out")
    drift = cli("drift", audited, "--html", tmp_path / "drift.html").stdout
    files = (tmp_path / "out" / "README.md", tmp_path / "drift.html")
    for text in (drift, cli("evaluate", audited).stdout, *(f.read_text("utf-8") for f in files)):
        assert "The corpus has changed" in text


@pytest.mark.parametrize("change", ["redefine", "merge"])
def test_a_type_that_lost_its_checks_and_finds_more_is_no_gain(rare, change):
    for label, seed in (("LOC", 2), ("DRUG", 3)):
        texts = [text for text in sentences(1500, seed) if mentions(text, [label])]
        marked = [Document(t, tuple(mentions(t, [label])), whole_text(t, [label])) for t in texts]
        rare.import_documents(label, marked, test=True)
    add_version(rare, skill=0.0)
    rare.reshaping.redefine("LOC") if change == "redefine" else rare.reshaping.merge("DRUG", "LOC")
    add_version(rare, [t.name for t in rare.types.active()], skill=0.0, accept=False)
    report = rare.drift(rare.audit.set_thresholds({"LOC": 0.02}, version=3).number, against=2)
    assert report.types["LOC"].f1_change > 0.2
    assert "gain" not in (report.types["LOC"].trend, report.overall.trend)
    assert "changed its meaning" in report.notes[0] and "flatters" in report.notes[1]


def test_audited_passages_do_not_pass_for_a_random_sample(rare):
    held_out = {*rare.documents.find(held_out=True)}
    check(rare, rare.audit.draw(["DRUG"], 100, seed=0))
    add_version(rare)
    scored = {o.passage.document_id for o in rare.drift().observations if o.passage.held_out}
    assert scored <= held_out and rare.evaluate().documents < 25


def test_each_type_gets_its_next_step_from_the_evidence(rare):
    def step():
        return rare.audit.estimate().advice["DRUG"].step

    assert step() == "mark more"
    learn_from_marks(rare, skill=6.0)
    assert step() == "audit"
    check(rare, rare.audit.draw(["DRUG"], 200, seed=0))
    assert step() == "ship"
    add_version(rare, skill=0.0)
    rare.audit.set_thresholds({"DRUG": 0.1}, accept=True)
    assert step() == "review false alarms"
    rare.audit.set_thresholds({"DRUG": 0.9}, accept=True)
    assert step() == "mark more"
