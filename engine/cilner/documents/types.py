"""The project's entity types."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from cilner.data import Document, Span
from cilner.documents.database import Database
from cilner.errors import InputError
from cilner.model.decode import find_ancestors

# Okabe and Ito's colours, then Paul Tol's: both sets suit colour-blind readers.
PALETTE = (
    *("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#0072B2", "#D55E00", "#F0E442"),
    *("#882255", "#44AA99", "#999933", "#332288", "#AA4499", "#117733", "#CC6677"),
)
HOTKEYS = "123456789"


@dataclass(frozen=True, slots=True)
class EntityType:
    id: int
    name: str
    description: str
    colour: str
    hotkey: str | None
    terms: tuple[str, ...]
    """Examples of the type, from which the editor suggests marks."""
    parent: str | None
    """The type that this is a kind of."""
    retired: bool
    redefined: int
    """The revision at which its meaning last changed, or 0."""
    merged_into: str | None = None
    """The type that took its marks, if a merge retired it."""


class Types:
    """Iterating gives every type, retired ones too, oldest first. Names match in any case."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __iter__(self) -> Iterator[EntityType]:
        rows = self._database.rows(
            """select t.id, t.name, t.description, t.colour, t.hotkey, t.terms, p.name, t.retired,
            t.redefined, m.name from types t left join types p on p.id = t.parent_id
            left join types m on m.id = t.merged_into order by t.id"""
        )
        for id_, name, description, colour, hotkey, terms, parent, retired, *changes in rows:
            examples = tuple(json.loads(terms))
            yield EntityType(
                id_, name, description, colour, hotkey, examples, parent, bool(retired), *changes
            )

    def __getitem__(self, name: str) -> EntityType:
        if found := self.find(name):
            return found
        known = ", ".join(entity_type.name for entity_type in self) or "none yet"
        raise InputError(f"The project has no type '{name}'. Use one of its types: {known}.")

    def find(self, name: str) -> EntityType | None:
        return next((known for known in self if fold(known.name) == fold(name)), None)

    def find_ever_called(self, name: str) -> EntityType | None:
        """The type with this name, or else the last one that had it."""
        had_it = "select type_id from former_names where folded_name = ?"
        ids = self._database.column(had_it, [fold(name)])
        return self.find(name) or next((known for known in self if known.id in ids), None)

    def resolve(self, label: str) -> EntityType | None:
        """The type that a label in a file stands for today, after any renaming and merging."""
        found = self.find_ever_called(label)
        while found and found.merged_into:
            found = self[found.merged_into]
        return found

    def in_present_names(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Documents with their labels resolved. A label that stands for no type is left."""

        @cache
        def name(label: str) -> str:
            return found.name if (found := self.resolve(label)) else label

        def named(spans: Iterable[Span]) -> tuple[Span, ...]:
            return tuple(dict.fromkeys(replace(span, label=name(span.label)) for span in spans))

        for document in documents:
            yield replace(
                document,
                spans=named(document.spans),
                checks=document.checks
                and tuple(
                    replace(c, labels=frozenset(map(name, c.labels))) for c in document.checks
                ),
                rejected=named(document.rejected),
                unsure=named(document.unsure),
            )

    def rejoin(self, pieces: Iterable[str], labels: Iterable[str] = ()) -> list[str]:
        """A list that was cut at its commas, with any name that holds a comma whole again.

        `labels` are names to look for beside the project's own.
        """
        former = self._database.column("select name from former_names")
        names = [*labels, *former, *(known.name for known in self)]
        spelt = {tuple(map(fold, name.split(","))): name for name in names}
        remaining, rejoined = list(pieces), []
        while remaining:
            runs = [tuple(map(fold, remaining[:n])) for n in range(len(remaining), 1, -1)]
            # Pieces that are all names themselves are taken as those names.
            run = next((r for r in runs if r in spelt and any((p,) not in spelt for p in r)), ())
            rejoined.append(spelt[run] if run else remaining[0])
            del remaining[: len(run) or 1]
        return rejoined

    def active(self) -> list[EntityType]:
        return [entity_type for entity_type in self if not entity_type.retired]

    def add(
        self,
        name: str,
        *,
        description: str = "",
        colour: str | None = None,
        hotkey: str | None = None,
        terms: Sequence[str] = (),
        parent: str | None = None,
    ) -> EntityType:
        """Adds a type. Unless given them, it gets the least used colour and a free hotkey."""
        with self._database.writing() as db:
            others = list(self)
            colours = [other.colour for other in others]
            free_keys = sorted(set(HOTKEYS) - {other.hotkey for other in others})
            db.table("types").insert(
                {**self._naming(name), "colour": min(PALETTE, key=colours.count)}
            )
            hotkey = next(iter(free_keys), None) if hotkey is None else hotkey
            return self.edit(
                name,
                description=description,
                colour=colour,
                hotkey=hotkey,
                terms=terms,
                parent=parent,
            )

    def edit(
        self,
        name: str,
        *,
        description: str | None = None,
        colour: str | None = None,
        hotkey: str | None = None,
        terms: Sequence[str] | None = None,
        parent: str | None = None,
    ) -> EntityType:
        """Changes what is not None. An empty `hotkey` or `parent` clears it."""
        with self._database.writing():
            edited = self[name]
            changes: dict[str, Any] = {}
            if description is not None:
                changes["description"] = description
            if colour is not None:
                changes["colour"] = _valid_colour(colour)
            if hotkey is not None:
                changes["hotkey"] = self._free_hotkey(hotkey, edited) if hotkey else None
            if terms is not None:
                changes["terms"] = json.dumps(list(terms))
            if parent is not None:
                changes["parent_id"] = self._valid_parent(parent, edited).id if parent else None
            return self._change(edited, changes)

    def rename(self, name: str, new_name: str) -> EntityType:
        """Marks follow at once, and so do the predictions of every version.

        The old name is remembered, for files that still use it.
        """
        with self._database.writing() as db:
            renamed = self[name]
            former = [fold(renamed.name), renamed.name, renamed.id]
            db.execute("insert or replace into former_names values (?, ?, ?)", former)
            return self._change(renamed, self._naming(new_name, renamed))

    def retire(self, name: str) -> EntityType:
        """Takes a type out of predictions and training. Its marks stay."""
        return self._change(self[name], {"retired": True, "hotkey": None})

    def restore(self, name: str) -> EntityType:
        """A type that was merged away comes back without its marks, so it is learnt afresh."""
        with self._database.writing():
            if self[name].merged_into:
                self.learn_afresh(name)
            return self._change(self[name], {"retired": False, "merged_into": None})

    def learn_afresh(self, name: str) -> EntityType:
        """Notes that the versions so far know the type in a meaning that it no longer has."""
        with self._database.writing() as db:
            changed = self[name]
            db.execute(
                "delete from guesses where type_id = ? and version is not null", [changed.id]
            )
            return self._change(changed, {"redefined": self._database.next_revision()})

    def _change(self, entity_type: EntityType, changes: dict[str, Any]) -> EntityType:
        with self._database.writing() as db:
            db.table("types").update(entity_type.id, changes)
            return next(changed for changed in self if changed.id == entity_type.id)

    def _naming(self, name: str, owner: EntityType | None = None) -> dict[str, str]:
        if not name.strip() or not name.isprintable():
            raise InputError(f"{name!r} cannot name a type. Use one line of visible characters.")
        if (other := self.find(name)) and other != owner:
            raise InputError(f"The project already has a type '{other.name}'. Choose another name.")
        return {"name": name.strip(), "folded_name": fold(name)}

    def _free_hotkey(self, hotkey: str, owner: EntityType) -> str:
        if len(hotkey) != 1 or not hotkey.isalnum():
            raise InputError(f"'{hotkey}' cannot be a hotkey. Use one letter or digit.")
        for other in self:
            if other.hotkey == hotkey.lower() and other != owner:
                raise InputError(f"The hotkey '{hotkey}' belongs to {other.name}. Choose another.")
        return hotkey.lower()

    def _valid_parent(self, name: str, child: EntityType) -> EntityType:
        parent = self[name]
        above = find_ancestors({other.name: other.parent for other in self})[parent.name]
        if parent == child or child.name in above:
            raise InputError(f"{child.name} would be a kind of itself. Choose another parent.")
        return parent


def fold(name: str) -> str:
    return name.strip().casefold()


def type_set_id(database: Database, type_ids: Iterable[int]) -> int:
    """The row that checks for exactly these types share."""
    with database.writing() as db:
        return int(db.table("type_sets").lookup({"type_ids": json.dumps(sorted(set(type_ids)))}))


def _valid_colour(colour: str) -> str:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
        raise InputError(f"'{colour}' is not a colour. Write it in hexadecimal, as in #E69F00.")
    return colour
