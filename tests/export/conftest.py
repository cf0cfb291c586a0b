import pytest
import spacy

from cilner import Project
from cilner.model.bundle import LabelSpec, Manifest
from cilner.model.tagger import Tagger


@pytest.fixture(scope="session")
def exported(snapshots, tmp_path_factory):
    """An export of version 2, with its wheel. Tests that change it take a copy."""
    folder = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch, Project(snapshots / "updated") as project:
        patch.setenv("CILNER_HOME", str(folder / "user"))
        return project.export(folder / "pipeline", wheel=True)


@pytest.fixture
def nlp(exported):
    return spacy.load(exported)


class Gazetteer:
    """A model family that finds the phrases it was given, so that a test can choose the spans."""

    def __init__(self, phrases, labels):
        self.phrases, self.labels = phrases, labels

    def score(self, texts, floors):
        if "poison" in texts:
            raise RuntimeError("out of memory")
        return [
            [
                (text.index(words), text.index(words) + len(words), self.labels.index(label), score)
                for words, label, score in self.phrases
                if words in text
            ]
            for text in texts
        ]


@pytest.fixture
def add_finder(exported, monkeypatch):
    """Adds a cilner pipe that finds these (words, type, score) triples."""

    def add(nlp, *phrases, name="cilner", **config):
        labels = sorted({label for _, label, _ in phrases})
        rows = tuple(LabelSpec(index, label, 0.5) for index, label in enumerate(labels))
        tagger = Tagger(Manifest("spans", 1, "none", "en", rows), Gazetteer(phrases, labels))
        pipe = nlp.add_pipe("cilner", name, config={"model": str(exported), **config})
        with monkeypatch.context() as patch:
            patch.setattr(Tagger, "from_bundle", lambda bundle, device: tagger)
            assert pipe.tagger is tagger
        return pipe

    return add
