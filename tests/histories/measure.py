"""Scores a type on separate text, before and after each sequence of changes to a project.

From `tests/`: `python -m histories.measure TYPE OTHER --train FILE... --test FILE`. The files mark
every type. Version 1 learns half the types, with TYPE, and version 2 the rest, with OTHER, from
other text. Each sequence starts from a copy of that project, and prints one JSON line.
"""

import argparse
import json
import os
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from cilner import CilnerError, Document, Project, Span, formats
from cilner.data import whole_text


def marked_for(labels, documents):
    return [Document(d.text, tuple(s for s in d.spans if s.label in labels)) for d in documents]


class Sequences:
    def __init__(self, project, folder, name, other, first, spare):
        self.project, self.folder, self.name, self.other = project, folder, name, other
        self.first, self.spare = first, spare
        self.scored = {name}

    def _bring(self, stem, documents, **options):
        formats.write(documents, path := self.folder / f"{stem}.jsonl")
        self.project.import_files(path, **options)
        return path

    def _update(self, **options):
        self.project.update(accept=True, **options)

    def redefine(self):
        self.project.reshaping.redefine(self.name)
        self._update()

    def redefine_beside_other_work(self):
        self.project.reshaping.redefine(self.name)
        self._bring("more", marked_for({self.other}, self.spare))
        self._update()

    def redefine_and_import_again(self):
        self.project.reshaping.redefine(self.name)
        self._bring("first", self.first, replace=True, checked_for=[self.name])
        self._update()

    def merge(self, memory="all"):
        self.scored = {self.name, self.other}
        self.project.reshaping.merge(self.other, self.name)
        self._update(memory=memory)

    def merge_without_memory(self):
        self.merge("none")

    def merge_and_undo(self):
        self.merge()
        self.project.reshaping.undo()
        self.scored = {self.name}
        self._update()

    def rename_and_import_again(self):
        self.project.types.rename(self.name, "RENAMED")
        self._bring("copy", self.first)
        self._update()

    def import_while_retired(self):
        self.project.types.retire(self.name)
        self._bring("more", marked_for({self.name, self.other}, self.spare))
        self._update()
        self.project.types.restore(self.name)
        self._update()

    def _take_away(self, memory):
        """Seven marks, all of them right, are taken away in the editor."""
        documents = self.project.documents
        for stored in documents.read(documents.find(marked=self.name, held_out=False, limit=7)):
            span = next(s for s in stored.merged().spans if s.label == self.name)
            self.project.editor.record(stored.id, rejected=[span])
        self._update(memory=memory)

    def take_away_seven(self):
        self._take_away("all")

    def take_away_seven_without_memory(self):
        self._take_away("none")

    def _correct(self, count, memory):
        """So many new texts in which the model is wrong about the type are put right."""
        texts, wrong = marked_for({self.name}, self.spare), []
        for truth, found in zip(texts, self.project.predict(d.text for d in texts), strict=True):
            guessed = {Span(*span.key) for span in found if span.label == self.name}
            if guessed != {*truth.spans}:
                rejected = tuple(guessed.difference(truth.spans))
                checks = whole_text(truth.text, [self.name])
                wrong.append(replace(truth, rejected=rejected, checks=checks))
        self.project.import_documents("corrections", wrong[:count])
        self._update(memory=memory)

    def correct_seven(self):
        self._correct(7, "all")

    def correct_seven_without_memory(self):
        self._correct(7, "none")

    def correct_forty_without_memory(self):
        self._correct(40, "none")

    def replace_a_moved_file(self):
        (self.folder / "first.jsonl").unlink()
        self._bring("moved", self.first[7:], replace=True)
        self._update()

    def replace_with_an_empty_file(self):
        self._bring("first", [], replace=True)
        self._update()

    def remove_during_an_update(self):
        """The source that goes calls every OTHER a TYPE."""
        wrong = [
            Document(d.text, tuple(replace(span, label=self.name) for span in d.spans))
            for d in marked_for({self.other}, self.spare)
        ]
        waiting = [self._bring("wrong", wrong)]

        def remove(progress):
            if progress.stage == "Saving" and waiting:
                with Project(self.project.path) as other:
                    other.remove(waiting.pop())

        self._update(on_progress=remove)
        self.project.prune()
        self._update()


NAMES = [name for name in vars(Sequences) if not name.startswith("_")]


def predict(project, test):
    return [[*spans] for spans in project.predict(document.text for document in test)]


def score(found, test, labels):
    """The `labels` count as one type."""
    guessed, true = (
        {(n, s.start, s.end) for n, spans in enumerate(by_text) for s in spans if s.label in labels}
        for by_text in (found, [document.spans for document in test])
    )
    f1 = 200 * len(guessed & true) / (len(guessed) + len(true))
    return {"f1": round(f1, 1), "predictions": len(guessed), "marks": len(true)}


def measure(options, folder):
    name, other, size = options.type, options.other, options.size
    pool = [document for path in options.train for document in formats.read(path)]
    random.Random(options.seed).shuffle(pool)
    test = [*formats.read(options.test)][: options.test_size]
    rest = sorted({span.label for document in pool for span in document.spans} - {name, other})
    first, spare = marked_for({name, *rest[::2]}, pool[:size]), pool[2 * size : 3 * size]
    with Project.create(folder / "start", encoder=options.encoder) as start:
        second = marked_for({other, *rest[1::2]}, pool[size : 2 * size])
        for stem, documents in (("first", first), ("second", second)):
            formats.write(documents, path := folder / f"{stem}.jsonl")
            start.import_files(path)
            start.update(accept=True)
        before = predict(start, test)
        for sequence in options.only or NAMES:
            formats.write(first, folder / "first.jsonl")
            with Project(start.backup(folder / sequence).path) as project:
                steps = Sequences(project, folder, name, other, first, spare)
                try:
                    getattr(steps, sequence)()
                    after = score(predict(project, test), test, {*steps.scored, "RENAMED"})
                except CilnerError as refusal:
                    after = str(refusal)
                assert not project.check().is_damaged
            yield {
                "sequence": sequence,
                "before": score(before, test, steps.scored),
                "after": after,
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("type")
    parser.add_argument("other")
    parser.add_argument("--train", type=Path, nargs="+", required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--size", type=int, default=200, help="sentences in each step")
    parser.add_argument("--test-size", type=int, default=400)
    parser.add_argument("--encoder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=NAMES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("CILNER_CACHE", folder)
        for line in measure(options, Path(folder).resolve()):
            print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
