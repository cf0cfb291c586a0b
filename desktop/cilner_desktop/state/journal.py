"""Edits on their way into the project. No Qt here.

An import can hold the project's write lock for seconds. So each step is first appended to a file,
from which the next window saves it if this one is killed meanwhile.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from cilner import UNSAVED, Check, Project, Span, explain_disk_errors

UNDO_STEPS = 200


@dataclass(frozen=True, slots=True)
class Edit:
    document_id: int
    marks: tuple[Span, ...] = ()
    rejected: tuple[Span, ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def labels(self) -> set[str]:
        checked = (label for check in self.checks for label in check.labels)
        return {*checked, *(span.label for span in (*self.marks, *self.rejected))}

    def renamed(self, names: Mapping[str, str]) -> Self:
        def spans(items: Iterable[Span]) -> tuple[Span, ...]:
            return tuple(Span(s.start, s.end, names[s.label]) for s in items)

        checks = (replace(c, labels=frozenset(names[n] for n in c.labels)) for c in self.checks)
        return type(self)(self.document_id, spans(self.marks), spans(self.rejected), (*checks,))

    def to_json(self) -> list[Any]:
        spans = ([span.key for span in spans] for spans in (self.marks, self.rejected))
        return [self.document_id, *spans, [(c.start, c.end, [*c.labels]) for c in self.checks]]

    @classmethod
    def from_json(cls, fields: list[Any]) -> Self:
        document_id, marks, rejected, checks = fields
        return cls(
            document_id,
            tuple(Span(*key) for key in marks),
            tuple(Span(*key) for key in rejected),
            tuple(Check(start, end, frozenset(labels)) for start, end, labels in checks),
        )


@dataclass(frozen=True, slots=True)
class Step:
    """Some edits, or the undoing of an earlier step."""

    number: int
    edits: tuple[Edit, ...] = ()
    type_ids: Mapping[str, int] = field(default_factory=dict)
    """A type may be renamed before the step is saved or redone."""
    undoes: int | None = None

    def edits_today(self, names: Mapping[int, str]) -> list[Edit]:
        today = {name: names.get(type_id, name) for name, type_id in self.type_ids.items()}
        return [edit.renamed(today) for edit in self.edits]


class Journal:
    """One window's file of unsaved steps. Its lock tells others that the window is alive."""

    def __init__(self, project: Project, path: Path) -> None:
        self._project, self._path = project, path
        self._lock = FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)
        self._lock.acquire()
        self._key = f"journal/{path.stem}"
        self.last_number: int = project.recall(self._key, {"saved": 0})["saved"]
        self.revisions = 0
        """How many of the project's revisions this journal made."""
        self.entries: dict[int, range] = {}
        """The ids of the entries that each saved step made."""

    @classmethod
    def claim(cls, project: Project) -> tuple[Self, list[Self]]:
        """An empty journal, and those that windows now gone left steps in."""
        folder = project.path / UNSAVED
        free, abandoned = None, []
        with explain_disk_errors(folder):
            folder.mkdir(exist_ok=True)
            paths = (folder / f"window-{number}.jsonl" for number in count(1))
            while (path := next(paths)).exists() or free is None:
                try:
                    journal = cls(project, path)
                except Timeout:
                    continue
                path.touch()
                if path.stat().st_size:
                    abandoned.append(journal)
                elif free is None:
                    free = journal
                else:
                    journal.close()
        return free, abandoned

    def append(self, step: Step) -> None:
        line = [step.number, [e.to_json() for e in step.edits], step.type_ids, step.undoes]
        with explain_disk_errors(self._path), self._path.open("a", encoding="ascii") as file:
            file.write(json.dumps(line) + "\n")

    def steps(self) -> Iterator[Step]:
        # A last line without its end was cut short, and the window never showed it.
        for line in self._path.read_bytes().split(b"\n")[:-1]:
            try:
                number, edits, type_ids, undoes = json.loads(line)
            except ValueError:
                continue
            yield Step(number, tuple(map(Edit.from_json, edits)), type_ids, undoes)

    def save(self, step: Step) -> None:
        """Writes a step to the project, unless that was done before."""
        project = self._project
        with project.transaction():
            state = project.recall(self._key, {"saved": 0, "entries": {}})
            if step.number <= state["saved"]:
                return
            revision = project.revision
            if undone := range(*state["entries"].pop(str(step.undoes), [0])):
                project.editor.undo(*undone)
            made = [
                project.editor.record(
                    edit.document_id, marks=edit.marks, rejected=edit.rejected, checks=edit.checks
                )
                for edit in step.edits_today({t.id: t.name for t in project.types})
            ]
            if made:
                self.entries[step.number] = range(made[0], made[-1] + 1)
                state["entries"][str(step.number)] = [made[0], made[-1] + 1]
            self.revisions += project.revision - revision
            kept = dict(list(state["entries"].items())[-UNDO_STEPS:])
            project.remember(self._key, {"saved": step.number, "entries": kept})

    def is_saved(self) -> bool:
        return bool(self._project.recall(self._key, {"saved": 0})["saved"] >= self.last_number)

    def clear(self) -> None:
        self._path.write_bytes(b"")

    def close(self) -> None:
        self._lock.release()
