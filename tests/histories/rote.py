"""A learner that only remembers its marks, until their type is learnt afresh.

An update takes milliseconds, and shows what it read.
"""

import json
import sys
from collections import defaultdict

from cilner.model import tagger
from cilner.train.methods import METHODS
from cilner.train.task import Learnt


class Rote:
    device = "cpu"

    def __init__(self, marks=()):
        self.marks = {tuple(mark) for mark in marks}
        """Each is a text, a start, an end and a row."""

    @classmethod
    def from_parts(cls, parts, device):
        return cls(json.loads(parts["marks.json"]))

    def keep_states_in(self, folder):
        pass

    def to_parts(self):
        return {"marks.json": json.dumps(sorted(self.marks)).encode()}

    def score(self, texts, floors):
        found = defaultdict(list)
        for text, start, end, row in self.marks:
            if floors[row] <= 1:
                found[text].append((start, end, row, 1.0))
        return [found[text] for text in texts]


def load_model(method, origin, *settings):
    return Rote() if isinstance(origin, str) else Rote.from_parts(origin.parts, None)


def train(model, task, *settings):
    rows = {label: row for row, label in enumerate(task.labels) if label not in task.retired}

    def marks_in(document, spans):
        return {(document.text, s.start, s.end, rows[s.label]) for s in spans if s.label in rows}

    model.marks = {mark for mark in model.marks if task.labels[mark[-1]] not in task.relearn}
    for document in (*task.replayed, *task.new):
        model.marks |= marks_in(document, document.undisputed)
    return Learnt([0.5] * len(task.labels), (), ())


def enlist(monkeypatch):
    """Takes the place of the trainer, and of the default method's kind of model."""
    monkeypatch.setitem(sys.modules, "cilner.train.trainer", sys.modules[__name__])
    monkeypatch.setitem(tagger.FAMILIES, METHODS["default"].family, f"{__name__}:Rote")
