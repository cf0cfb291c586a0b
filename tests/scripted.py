"""A corpus with a rare type, and versions whose mistakes are scripted. Nothing is trained."""

import json
import random
import re
from dataclasses import replace

from cilner import Check, Document, Project, Span
from cilner.drift.sample import Observation, draw_sample, observations_to_json
from cilner.model import tagger
from cilner.model.bundle import Bundle, LabelSpec, Manifest
from cilner.versions.reports import SAMPLE

WORDS = {"DRUG": r"\b[a-z]+mab\b", "LOC": r"\b[A-Z][a-z]+ton\b"}
LOOK_ALIKES = {"DRUG": r"\b[a-z]+lab\b", "LOC": r"\b[A-Z][a-z]+son\b"}


def sentences(count, seed=0):
    """About 3% hold a drug and 20% a place. As many again hold a word that looks like one."""
    rng = random.Random(seed)

    def sentence(number):
        stem = "".join(rng.choices("bcdfgh", k=2)) + rng.choice("aeiou")
        ending = rng.choices(
            [
                f"took {stem}mab",
                f"left the {stem}lab",
                f"saw X{stem}ton",
                f"met X{stem}son",
                "slept",
            ],
            [3, 3, 20, 5, 69],
        )
        return f"On day {seed}-{number} we {ending[0]} again."

    return [sentence(number) for number in range(count)]


def mentions(text, labels=WORDS):
    return sorted(Span(*m.span(), name) for name in labels for m in re.finditer(WORDS[name], text))


class Scripted:
    """Scores mentions higher than look-alikes, with noise. `skill` sets how much higher."""

    def __init__(self, labels, skill, seed):
        self.labels, self.skill, self.seed = labels, skill, seed

    @classmethod
    def from_parts(cls, parts, device):
        return cls(*json.loads(parts["script.json"]))

    def score(self, texts, floors):
        def find(text):
            for row, label in enumerate(self.labels):
                for patterns, centre in ((WORDS, self.skill), (LOOK_ALIKES, -self.skill)):
                    for match in re.finditer(patterns[label], text):
                        noise = random.Random(f"{self.seed} {match.span()} {text[:20]}").gauss(0, 2)
                        score = 1 / (1 + 2.718 ** -(centre + noise))
                        if score >= floors[row]:
                            yield *match.span(), row, score

        return [list(find(text)) for text in texts]


def enlist(monkeypatch):
    monkeypatch.setitem(tagger.FAMILIES, "scripted", "scripted:Scripted")


def start(folder, texts):
    """A project with these unmarked texts. The encoder is never loaded."""
    (folder / "encoder").mkdir(parents=True)
    (folder / "encoder" / "config.json").write_text('{"model_type": "bert"}')
    project = Project.create(folder / "project", encoder=str(folder / "encoder"))
    for label in WORDS:
        project.types.add(label)
    project.import_documents("corpus", map(Document, texts), checked_for=[])
    return project


def add_version(project, labels=("LOC", "DRUG"), skill=1.0, seed=0, accept=True):
    """Saves a version as an update would, having read all marks so far."""
    versions, parent = project.versions, project.versions.accepted
    rows = tuple(LabelSpec(project.types[name].id, name, 0.5) for name in labels)
    manifest = Manifest("scripted", versions.next_number(), "none", "en", rows)
    bundle = Bundle.of(manifest, {"script.json": json.dumps([labels, skill, seed]).encode()})
    made, sample = tagger.Tagger.from_bundle(bundle), draw_sample(project.documents, labels)
    texts = [passage.content.text for passage in sample]
    before = project.tagger(rules=False).predict(texts) if parent else [[]] * len(texts)
    observations = [
        Observation(passage, old, made.decode(found), found)
        for passage, old, found in zip(sample, before, made.candidates(texts, 0.02), strict=True)
    ]
    with versions.one_writer():
        type_ids = {entity_type.name: entity_type.id for entity_type in project.types}
        versions.write_files(bundle, {SAMPLE: observations_to_json(observations, type_ids)})
        new = [name for name in labels if not parent or name not in parent.types]
        details = {"new_types": new, "relearnt": [], "warnings": [], "read_until": {}}
        version = versions.register(bundle, parent, project.revision, "default", details)
    return project.accept(version.number) if accept else version


def check(project, passages, labels=None):
    """Does the analyst's work, without a mistake."""
    with project.transaction():
        for p in passages:
            names = labels or p.types
            text = project.documents.read_range(p.document_id, p.start, p.end).text[p.start : p.end]
            marks = [
                replace(s, start=s.start + p.start, end=s.end + p.start)
                for s in mentions(text, names)
            ]
            project.editor.record(
                p.document_id, marks=marks, checks=[Check(p.start, p.end, frozenset(names))]
            )


def truth(project, label, version=None, texts=None):
    """A version's real precision, recall and F1."""
    texts = texts or [document.text for document in project.documents]
    found = project.tagger(version, rules=False).predict(texts)
    guessed = {(n, s.key) for n, spans in enumerate(found) for s in spans if s.label == label}
    marked = {(n, span.key) for n, text in enumerate(texts) for span in mentions(text, [label])}
    right = len(guessed & marked)
    return right / len(guessed), right / len(marked), 2 * right / (len(guessed) + len(marked))
