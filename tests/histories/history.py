"""An analyst who does things at random, to a project and to the plain model alike."""

import json
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from cilner import CilnerError, Project, Span
from cilner.data import whole_text
from histories.model import EDITOR, Change, Model, Statement

TEXTS = [f"Anna saw Oslo on day {day}." for day in range(4)]
PLACES = [(0, 4), (9, 13)]
WEIGHTS = {
    "bring": 5,
    "bring_again": 3,
    "remove": 2,
    "edit": 6,
    "undo_edit": 3,
    "rename": 1,
    "merge": 2,
    "split": 1,
    "redefine": 1,
    "undo_change": 3,
    "retire": 1,
    "restore": 2,
    "update": 7,
    "accept": 1,
    "roll_back": 1,
    "prune": 0.5,
    "back_up": 0.5,
}


def draw_steps(seed, length=30):
    """Each step has a seed of its own, so that any can be left out to shorten a failure."""
    rng = random.Random(seed)
    names = ["bring", *rng.choices([*WEIGHTS], [*WEIGHTS.values()], k=length - 1)]
    return [(name, rng.getrandbits(32)) for name in names]


@dataclass
class Reading:
    """What a version should have read."""

    until: dict = field(default_factory=dict)
    in_part: set = field(default_factory=set)
    """The types that it was told to learn afresh from only some of their marks."""


class History:
    def __init__(self, folder):
        (folder / "config.json").write_text("{}")
        self.folder, self.model = folder, Model()
        self.project = Project.create(folder / "project", encoder=str(folder))
        self.files, self.edits, self.ever_held_out = {}, {}, set()
        self.readings, self.accepted = {None: Reading()}, None
        self.done = Counter()

    def run(self, steps):
        """A step may be refused, and must then change nothing."""
        try:
            for name, seed in steps:
                self.rng = random.Random(seed)
                with suppress(NothingToPick):
                    with suppress(CilnerError):
                        getattr(self, name)()
                        self.done[name] += 1
                    self.verify()
        finally:
            self.project.close()

    def pick(self, choices):
        if not choices:
            raise NothingToPick
        return self.rng.choice([*choices])

    def pick_type(self, retired=False):
        return self.pick([t.name for t in self.project.types if t.retired == retired])

    def chance(self, share):
        return self.rng.random() < share

    def new_name(self):
        return f"T{next(self.model.clock)}"

    def bring(self):
        """A file that may use new names, former ones and those of merged types."""
        rng, path = self.rng, self.folder / f"{self.pick('abc')}.jsonl"
        labels = rng.sample(sorted({"A", "B", "C", *self.model.keys}), rng.randint(1, 2))
        content = {
            text: [(place, label) for place in PLACES for label in labels if self.chance(0.45)]
            for text in rng.sample(TEXTS, rng.randint(1, 3))
        }
        lines = (
            {"id": path.stem, "text": t, "spans": [Span(*p, label).to_json() for p, label in marks]}
            for t, marks in content.items()
        )
        path.write_text("\n".join(map(json.dumps, lines)))
        self.files[path] = content, labels, self.chance(0.12)
        self._import(path)

    def bring_again(self):
        self._import(self.pick(self.files))

    def _import(self, path):
        content, labels, is_test = self.files[path]
        told, replace, key_of = self.chance(0.5), self.chance(0.5), self.model.key_of
        self.project.import_files(
            path, checked_for=labels if told else None, test=is_test, replace=replace
        )
        checked = labels if told else [label for marks in content.values() for _, label in marks]
        statements = [
            Statement(
                str(path),
                text,
                {(place, key_of(label)) for place, label in marks},
                {*map(key_of, checked)},
                is_test=is_test,
            )
            for text, marks in content.items()
        ]
        self.model.bring(str(path), statements, replace)

    def remove(self):
        source, erase = self.pick([s.name for s in self.project.sources()]), self.chance(0.3)
        self.project.remove(source, erase=erase)
        self.model.remove(source, erase)

    def edit(self):
        stored, label, place = (
            self.pick([*self.project.documents]),
            self.pick_type(),
            self.pick(PLACES),
        )
        kind, key = self.pick(["marks", "rejected", None]), self.model.keys[label]
        is_checked = not kind or self.chance(0.4)
        entry = self.project.editor.record(
            stored.id,
            checks=whole_text(stored.text, [label] * is_checked),
            **{kind: [Span(*place, label)]} if kind else {},
        )
        marks, rejections = ({(place, key)} if kind == k else set() for k in ("marks", "rejected"))
        checked = {key} if is_checked else set()
        self.edits[entry] = Statement(EDITOR, stored.text, marks, checked, rejections)
        self.model.add(self.edits[entry])

    def undo_edit(self):
        entry = self.pick([*self.edits][-3:])
        self.project.editor.undo(entry)
        self.model.withdraw([self.edits.pop(entry)])

    def rename(self):
        name, new_name = self.pick_type(), self.new_name()
        self.project.types.rename(name, new_name)
        self.model.rename(self.model.keys[name], new_name)

    def merge(self):
        keys, source = self.model.keys, self.pick_type()
        target = self.pick([t.name for t in self.project.types.active() if t.name != source])
        synonym, checked = self.chance(0.3), self.checked()
        self.project.reshaping.merge(source, target, synonym=synonym)
        self._note(self.model.merge(keys[source], keys[target], synonym, checked))

    def split(self):
        name, kind = self.pick_type(), self.new_name()
        self.project.reshaping.split(name, [kind])
        self._note(Change("split", [*map(self.model.key_of, (name, kind))]))

    def redefine(self):
        key = self.model.keys[name := self.pick_type()]
        self.project.reshaping.redefine(name)
        self._note(Change("redefine", [key]))
        assert key not in {checked_for for _, checked_for in self.checked()}

    def _note(self, change):
        self.model.changes[self.project.reshaping.last().id] = change

    def undo_change(self):
        undone = self.project.reshaping.undo(self.pick_type() if self.chance(0.3) else None)
        self.model.undo(self.model.changes.pop(undone.id))

    def retire(self):
        self.project.types.retire(self.pick_type())

    def restore(self):
        self.project.types.restore(name := self.pick_type(retired=True))
        self.model.merges.pop(self.model.keys[name], None)

    def update(self):
        memory, keys = self.pick(["all"] * 4 + ["none", 1]), self.model.keys
        relearn = [self.pick_type()] if self.chance(0.1) else []
        result = self.project.update(memory=memory, relearn=relearn)
        version, said, parent = result.version, " ".join(result.warnings), self.reading
        read = {keys[name] for name in version.types if f"leaves {name} as it was" not in said}
        afresh = {keys[name] for name in version.details["relearnt"]}
        self.readings[version.number] = Reading(
            parent.until | dict.fromkeys(read, next(self.model.clock)),
            parent.in_part - afresh if memory == "all" else parent.in_part | afresh,
        )
        stale = self.remembered(version.number) - self.model.standing().keys()
        for text, _, key in stale:
            is_admitted = f"learnt of {self.model.names[key]} from withdrawn" in said
            assert key not in read or is_admitted or text in self.ever_held_out, (
                "withdrawn, yet kept"
            )
        if self.chance(0.8):
            self.accepted = self.project.accept().number
            assert not read & {keys[name] for name in self.project.pending()}, "read, yet pending"

    def accept(self):
        self.accepted = self.project.accept(self.pick([*self.readings])).number

    def roll_back(self):
        self.accepted = self.project.rollback().number

    def prune(self):
        self.project.prune(keep=self.pick([0, 1]))

    def back_up(self):
        """The history goes on in the copy."""
        made = self.project.backup(self.folder / self.new_name())
        self.project.close()
        self.project = Project(made.path)

    @property
    def reading(self):
        return self.readings[self.accepted]

    def checked(self):
        keys, documents = self.model.keys, self.project.dump()
        return {(d.text, keys[name]) for d in documents for name in d.checked_for}

    def remembered(self, version):
        found = self.project.tagger(version).candidates(TEXTS) if version else [[]] * len(TEXTS)
        return {
            self._mark(text, span)
            for text, spans in zip(TEXTS, found, strict=True)
            for span in spans
        }

    def _mark(self, text, span):
        return text, (span.start, span.end), self.model.keys[span.label]

    def verify(self):
        project, model = self.project, self.model
        assert not project.check().is_damaged
        types, stored = {t.name: t for t in project.types}, [*project.documents]
        documents, standing = [document.merged() for document in stored], model.standing()
        for key in [key for key, name in model.names.items() if name not in types]:
            model.drop(key)
        assert {*types} == {*model.names.values()}
        self.ever_held_out |= model.held_out
        assert {document.text for document in stored if document.held_out} == model.held_out
        assert sorted(document.text for document in documents) == sorted(model.texts)
        marks = [
            self._mark(document.text, span) for document in documents for span in document.spans
        ]
        assert sorted(marks) == sorted(standing), "a mark was lost, doubled or invented"
        checks = {(d.text, model.keys[name]) for d in documents for name in d.checked_for}
        assert checks <= {(s.text, key) for s in model.statements for key in s.checked}
        undisputed = {self._mark(d.text, span) for d in documents for span in d.undisputed}
        self._verify_pending(types.values(), standing, undisputed)

    def _verify_pending(self, types, standing, undisputed):
        """A mark is pending if it is unlearnt or was said again, or its type's meaning changed."""
        pending, held_out = self.project.pending(), self.model.held_out
        unlearnt = undisputed - self.remembered(self.accepted)
        versions, accepted = self.project.versions, self.project.versions.accepted
        for entity_type in types:
            key = self.model.keys[entity_type.name]
            marks = {
                m: said for m, said in standing.items() if m[2] == key and m[0] not in held_out
            }
            is_known = accepted and versions.has_learnt(entity_type, accepted)
            read = self.reading.until.get(key, 0) if is_known else 0
            sure = {mark for mark, said in marks.items() if any(s.time > read for s in said)}
            if key not in self.reading.in_part:
                sure |= unlearnt & marks.keys()
            doubtful = {m for m, said in marks.items() if any(s.doubtful_time > read for s in said)}
            least, most = (0, 0) if entity_type.retired else (len(sure), len(sure | doubtful))
            assert least <= pending.get(entity_type.name, 0) <= most, f"pending {entity_type.name}"


class NothingToPick(Exception):
    pass
