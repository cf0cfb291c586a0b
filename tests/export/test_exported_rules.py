"""Rules travel with a model, wherever it is loaded."""

import pickle
import zipfile

import spacy

from cilner import Project
from cilner.rules import Rule
from corpus import TRAVEL, sentences

TEXT = "Anna took aspirin in Paris with Bath Salts."
EXPECTED = [("Anna", "PER"), ("aspirin", "DRUG"), ("Bath Salts", "SLANG")]


def entities(nlp, text=TEXT):
    return [(entity.text, entity.label_) for entity in nlp(text).ents]


def test_rules_act_in_a_project_an_export_and_their_copies(updated, tmp_path):
    updated.types.add("SLANG")
    updated.rules.add(Rule("never", "LOC", "paris"), Rule("always", "SLANG", "bath salts"))
    on_project = spacy.blank("en")
    assert "SLANG" in on_project.add_pipe("cilner", config={"model": str(updated.path)}).labels
    folder = updated.export(tmp_path / "out")
    exported = spacy.load(folder)
    exported.to_disk(tmp_path / "again")
    for nlp in (on_project, exported, spacy.load(tmp_path / "again")):
        assert entities(nlp) == EXPECTED
    pipe = pickle.loads(pickle.dumps(exported.get_pipe("cilner")))
    assert entities(lambda text: pipe(exported.make_doc(text))) == EXPECTED

    card = (folder / "README.md").read_text("utf-8")
    assert '1 "always" rule and 1 "never" rule' in card and "phrases are in this export" in card

    with Project.create(tmp_path / "heir", adopt=folder) as heir:
        assert list(heir.rules) == list(updated.rules)
        heir.rules.remove(*heir.rules)
        assert ("Paris", "LOC") in entities(spacy.load(heir.export(tmp_path / "bare")))
    assert "## Rules" not in (tmp_path / "bare" / "README.md").read_text("utf-8")


def test_rules_win_over_an_adopted_pipeline_and_its_rulers(spacy_pipeline, tmp_path):
    text = "Anna took warfarin, and Anna gave up warfarin."
    with Project.create(tmp_path / "project", adopt=spacy_pipeline) as project:
        assert [span.label for span in next(project.predict([text]))].count("BRAND") == 2
        project.rules.add(
            Rule("never", "PER", "anna"),
            Rule("always", "LOC", "took warfarin"),
            Rule("never", "BRAND", "up warfarin"),
        )
        assert [span.key for span in next(project.predict([text]))] == [(5, 18, "LOC")]
        nlp = spacy.load(project.export(tmp_path / "out"))
    assert entities(nlp, text) == [("took warfarin", "LOC")]
    assert entities(nlp, "Anna took some warfarin.") == [("warfarin", "BRAND")]


def test_a_fast_export_and_its_wheel_hold_the_rules(hub_tagger, tmp_path):
    text = "Anna flew to Paris with Bath Salts."
    with Project.create(tmp_path / "project", adopt=hub_tagger) as project:
        project.import_documents("unmarked", sentences(TRAVEL, 12, []))
        assert (13, 18, "LOC") in [span.key for span in next(project.predict([text]))]
        project.types.add("SLANG")
        project.rules.add(Rule("never", "LOC", "paris"), Rule("always", "SLANG", "bath salts"))
        folder = project.export(tmp_path / "out", fast=True, wheel=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    (in_wheel,) = (tmp_path / "installed").rglob("config.cfg")
    for pipeline in (folder, in_wheel.parent):
        assert entities(spacy.load(pipeline), text) == [("Anna", "PER"), ("Bath Salts", "SLANG")]
        assert "phrases are in this export" in (pipeline / "README.md").read_text("utf-8")
        assert list(pipeline.glob("cilner/parts/*-rules.json"))
