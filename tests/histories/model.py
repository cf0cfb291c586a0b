"""What a project should hold, in lists and sets. A type is known by its first name."""

from dataclasses import dataclass, field
from itertools import count

EDITOR = "editor"


@dataclass(eq=False)
class Statement:
    """What one source said of one text. A mark or rejection is a place and a type."""

    source: str
    text: str
    marks: set
    checked: set
    rejections: set = field(default_factory=set)
    is_test: bool = False
    time: int = 0
    doubtful_time: int = 0
    """When something else on its text was withdrawn, which may have made it pending again."""

    def __post_init__(self):
        self.content = self.text, {*self.marks}, {*self.checked}, self.is_test


@dataclass
class Change:
    verb: str
    types: list
    log: list = field(default_factory=list)
    """Each set that it changed, the item, and whether that was added."""

    def add(self, items, item):
        if item not in items:
            items.add(item)
            self.log.append((items, item, True))

    def discard(self, items, item):
        if item in items:
            items.remove(item)
            self.log.append((items, item, False))

    def move(self, statement):
        source, target = self.types
        for items in (statement.marks, statement.rejections):
            for place in [place for place, key in items if key == source]:
                self.add(items, (place, target))
                self.discard(items, (place, source))
        if source in statement.checked:
            self.add(statement.checked, target)


class Model:
    def __init__(self):
        self.clock = count(1)
        self.statements = []
        self.names = {}
        """Each type's name today."""
        self.keys = {}
        """The type that each name, present or former, stands for."""
        self.changes = {}
        self.merges = {}
        """By the type that went, the merges that still act on imports, oldest first."""

    def key_of(self, name):
        key = self.keys.setdefault(name, name)
        self.names.setdefault(key, name)
        return key

    def rename(self, key, name):
        self.names[key], self.keys[name] = name, key

    def drop(self, key):
        del self.names[key]
        self.keys = {name: other for name, other in self.keys.items() if other != key}

    @property
    def texts(self):
        return {statement.text for statement in self.statements}

    @property
    def held_out(self):
        return {statement.text for statement in self.statements if statement.is_test}

    def standing(self):
        """By text, place and type, the statements behind each mark that nobody has taken away."""
        marks = {}
        for statement in self.statements:
            for place, key in statement.marks:
                marks.setdefault((statement.text, place, key), []).append(statement)
            for place, key in statement.rejections:
                marks.pop((statement.text, place, key), None)
        return marks

    def add(self, statement):
        statement.time = next(self.clock)
        self.statements.append(statement)

    def bring(self, source, statements, replace):
        earlier = [s for s in self.statements if s.source == source]
        for statement in statements:
            if statement.content not in [s.content for s in earlier]:
                self.add(statement)
                for merge in self.merges.values():
                    merge.move(statement)
        if replace:
            self.withdraw([s for s in earlier if all(s.content != t.content for t in statements)])

    def withdraw(self, gone):
        was_held, now = self.held_out, next(self.clock)
        self.statements = [s for s in self.statements if s not in gone]
        for statement in self.statements:
            if statement.text in was_held - self.held_out:
                statement.time = now
            if any(s.text == statement.text for s in gone):
                statement.doubtful_time = now

    def remove(self, source, erase):
        gone = [s for s in self.statements if s.source == source]
        if erase:
            shared = {s.text for s in self.statements if s.source not in (source, EDITOR)}
            erased = {s.text for s in gone} - shared
            gone += [s for s in self.statements if s.text in erased]
        self.withdraw(gone)

    def merge(self, source, target, synonym, checked):
        """A rejection stays only if it holds for both types. `checked` has texts with a type."""
        change, standing, pair = (
            Change("merge", [source, target]),
            self.standing(),
            {source, target},
        )
        rejected = {(s.text, *r) for s in self.statements for r in s.rejections if r[1] in pair}
        for text, place in {rejection[:2] for rejection in rejected}:
            marked = {key for key in pair if (text, place, key) in standing}
            is_neither = all((text, place, k) in rejected or (text, k) in checked for k in pair)
            if marked or not (synonym or is_neither):
                for statement in (s for s in self.statements if s.text == text):
                    for key in pair:
                        if marked != {key}:
                            change.discard(statement.rejections, (place, key))
                        if not marked:
                            change.discard(statement.marks, (place, key))
        for statement in self.statements:
            change.move(statement)
        self.merges[source] = change
        return change

    def undo(self, change):
        for items, item, was_added in reversed(change.log):
            (items.discard if was_added else items.add)(item)
        self.merges = {key: merge for key, merge in self.merges.items() if merge is not change}
        if change.verb == "split":
            self._fold(*change.types)

    def _fold(self, broad, *kinds):
        standing = self.standing()
        for text, place, kind in standing:
            if kind in kinds and (text, place, broad) not in standing:
                for statement in (s for s in self.statements if s.text == text):
                    statement.rejections.discard((place, broad))
                    if (place, kind) in statement.marks:
                        statement.marks.add((place, broad))
