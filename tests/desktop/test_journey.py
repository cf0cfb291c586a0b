import re

import spacy

import corpus
from cilner.drift import points
from cilner_desktop.pages.drift_plots import PLOTS, ThresholdPlot
from cilner_desktop.pages.exporting import ExportDialog
from cilner_desktop.pages.importing import ImportDialog

DRUG = re.compile("|".join(corpus.NAMES["DRUG"]))


def update(analyst):
    analyst.click(analyst.turn_to("Update").start)
    updating = analyst.session.updating
    analyst.wait_for(lambda: not updating.running)
    assert updating.problem is None
    assert updating.losses
    analyst.settle()
    return analyst.window.workspace.page


def audit(analyst, page):
    analyst.click(page.work.button)
    analyst.settle()
    marks = 0
    while page.passages.current:
        if drug := DRUG.search(page.passages.editor.text):
            analyst.drag(page.passages.editor, drug.start() + 1, drug.end() - 1)
            marks += 1
        analyst.press("Return")
    analyst.settle()
    return page.auditing.state.report.types["DRUG"], marks


def test_from_dropped_files_to_a_spacy_pipeline(analyst, tiny_encoder, tmp_path):
    travel = corpus.sentences(corpus.TRAVEL, 110, ["PER", "LOC"])
    analyst.drop(corpus.write_jsonl(tmp_path / "travel.jsonl", travel))
    new_project = analyst.dialog()
    analyst.type(new_project.encoder, str(tiny_encoder))
    analyst.click(new_project.ok)
    preview = analyst.dialog(ImportDialog)
    analyst.wait_for(preview.ok.isEnabled)
    assert "110 documents" in preview.summary.text()
    analyst.confirm(preview)
    analyst.settle()
    assert analyst.window.windowTitle() == "travel - cilner"
    # The first version is made here, as the command line would: a child takes seconds to start.
    analyst.session.project.update(accept=True)
    analyst.wait_for(lambda: analyst.session.accepted)

    notes = tmp_path / "notes.txt"
    notes.write_text("\n".join(d.text for d in corpus.sentences(corpus.MEDICINE, 30, [])))
    analyst.drop(notes)
    analyst.confirm(analyst.dialog(ImportDialog))
    analyst.click(analyst.turn_to("Types").add)
    new_type = analyst.dialog()
    analyst.type(new_type.name, "DRUG")
    analyst.type(new_type.terms, "aspirin")
    analyst.confirm(new_type)

    page = analyst.turn_to("Annotate")
    assert analyst.session.checking_for == ["DRUG"]
    analyst.press("Ctrl+F")
    analyst.type(page.filters.search, "took")
    analyst.press("Return")
    analyst.settle()
    kinds = set()
    while page.feed.current:
        kinds |= {(item.kind, item.span.label) for item in page.editor.items}
        drug = DRUG.search(page.editor.text)
        if drug and not page.editor.marking.suggestions:
            analyst.drag(page.editor, drug.start() + 1, drug.end() - 1)
        analyst.press("Return")
        analyst.settle()
    assert {("suggestion", "DRUG"), ("guess", "PER")} <= kinds
    assert set(analyst.session.project.pending()) == {"DRUG"}

    drift = update(analyst)
    assert (drift.report.version, list(drift.report.new_types)) == (2, ["DRUG"])
    bar = next(spot for spot in drift.plot.chart.spots if spot.tip.startswith("PER"))
    analyst.click(drift.plot.chart.viewport(), drift.plot.chart.point_of(bar))
    comparison = drift.comparison
    assert comparison.title.text().startswith("PER")
    sentence = comparison.table.current.passage.content.text
    assert comparison.before.text == comparison.after.text == comparison.editor.text == sentence

    archive = tmp_path / "archive.txt"
    archive.write_text("\n".join(d.text for d in corpus.sentences(corpus.MEDICINE, 60, [], seed=1)))
    analyst.drop(archive)
    analyst.confirm(analyst.dialog(ImportDialog))
    analyst.click(analyst.turn_to("Drift").quality)
    analyst.settle()
    audited, marks = audit(analyst, analyst.window.workspace.page)
    assert audited.marks == marks >= 10

    verdict = analyst.turn_to("Drift").verdict.text()
    assert f"DRUG is new, with an F1 of {points(audited.f1)}" in verdict
    drift.tabs.setCurrentIndex(PLOTS.index(ThresholdPlot))
    analyst.settle()
    thresholds = drift.plot.chart
    assert "audited marks" in thresholds.readout.text()
    thresholds.slider.setFocus()
    analyst.press("Left")
    analyst.click(thresholds.set)
    analyst.settle()
    analyst.click(drift.accept)
    analyst.settle()
    project = analyst.session.project
    assert project.versions.accepted.number == 3
    assert project.tagger().thresholds["DRUG"] < project.audit.thresholds(2)["DRUG"]

    analyst.click(drift.export)
    export = analyst.dialog(ExportDialog)
    analyst.type(export.folder, str(tmp_path / "pipeline"))
    analyst.click(export.ok)
    analyst.wait_for(export.usage.isVisible)
    assert repr(str(tmp_path / "pipeline")) in export.code.toPlainText()
    entities = spacy.load(tmp_path / "pipeline")("Anna took aspirin in Paris.").ents
    assert [entity.label_ for entity in entities] == ["PER", "DRUG", "LOC"]
