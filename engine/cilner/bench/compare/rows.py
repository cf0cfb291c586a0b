"""A row of the table is a way of learning, written as METHOD[:MEMORY][/no-PART][/NAME=VALUE]."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from cilner.errors import InputError
from cilner.train.methods import METHODS
from cilner.train.settings import Value, parse_settings
from cilner.update.plan import UpdateSettings

JOINT, JOINT_AT_EACH_STEP = JOINT_ROWS = "joint", "joint-each-step"
SPACY_CHAINED, SPACY_REHEARSAL = SPACY_ROWS = "spacy-chained", "spacy-rehearsal"

# Each method whole, and then with one part taken out or changed.
_ABLATIONS = {
    "default": ("no-profiles", "no-relabel", "no-contrast", "no-distil"),
    "learning-o": (
        "no-relabel",
        "relabel-by=neighbour",
        "relabel-by=model",
        "contrast=plain",
        "contrast=entity-only",
        "entity-threshold=0.9",
        "no-distil",
    ),
    "skd": ("no-controller", "span-loss=bce", "no-distil"),
}


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    memory: str | None = None
    without: tuple[str, ...] = ()
    settings: tuple[tuple[str, Value], ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Rows that mean the same are equal, however they were written."""
        head, *switches = text.split("/")
        name, _, memory = head.partition(":")
        if name in SPACY_ROWS:
            if text != name:
                raise InputError(f"The row '{text}': {name} takes no memory and no switch.")
            return cls(name)
        parts = [s.removeprefix("no-") for s in switches if "=" not in s and s.startswith("no-")]
        assignments = [switch for switch in switches if "=" in switch]
        if len(parts) + len(assignments) < len(switches):
            raise InputError(f"The row '{text}': write each switch as no-PART or as NAME=VALUE.")
        row = cls(name)
        try:
            asked = UpdateSettings.parse(
                row.method, memory or None, (), parts, 0, None, parse_settings(assignments)
            )
        except InputError as error:
            raise InputError(f"The row '{text}': {error}") from error
        usual = METHODS[asked.method.name]
        if not row.is_joint:
            row = cls(usual.name, str(asked.memory))
        return replace(
            row,
            without=tuple(part for part in usual.parts if part not in asked.method.parts),
            settings=tuple(sorted(asked.method.values.items() - usual.values.items())),
        )

    def __str__(self) -> str:
        head = f"{self.name}:{self.memory}" if self.memory else self.name
        changes = (f"{name}={str(value).removesuffix('.0')}" for name, value in self.settings)
        return "/".join([head, *(f"no-{part}" for part in self.without), *changes])

    @property
    def method(self) -> str:
        return JOINT if self.is_joint else self.name

    @property
    def is_joint(self) -> bool:
        return self.name in JOINT_ROWS

    @property
    def is_spacy(self) -> bool:
        return self.name in SPACY_ROWS


def row_sets() -> dict[str, list[str]]:
    others = (name for name in METHODS if name not in ("default", JOINT))
    ablations = {
        f"{method}-ablations": [method, *(f"{method}/{switch}" for switch in switches)]
        for method, switches in _ABLATIONS.items()
    }
    return {
        "methods": [JOINT, "default:all", "default:5", "default:none", *others],
        "ablations": [row for rows in ablations.values() for row in rows],
        **ablations,
        "spacy": [*SPACY_ROWS],
    }


def rows_of(text: str) -> list[Row]:
    """The one row, or those of a set. A set's switches go to all of it."""
    head, slash, switches = text.partition("/")
    return [Row.parse(member + slash + switches) for member in row_sets().get(head, [head])]


def expand(names: Iterable[str], orders: Collection[str]) -> Iterator[tuple[Row, str]]:
    """Each row with each order, or with the one after its @."""
    for name in names:
        text, _, only = name.partition("@")
        if only and only not in orders:
            raise InputError(
                f"The row '{name}': this benchmark has no order '{only}'. "
                f"Add it to --order, or use {', '.join(orders)}."
            )
        yield from product(rows_of(text), [only] if only else orders)
