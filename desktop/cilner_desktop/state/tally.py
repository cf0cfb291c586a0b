"""How far the marking of some types has come, and what it still lacks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from cilner import Project
from cilner.drift import FEWEST_MARKS
from cilner.text import plural
from cilner.update import THIN_MARKS

MOST_TYPES_NAMED = 2


@dataclass(frozen=True, slots=True)
class Tally:
    passages: int = 0
    """How many are checked for all the types."""
    marks: Mapping[str, int] = field(default_factory=dict)
    to_learn: Mapping[str, int] = field(default_factory=dict)
    """How many more marks each type wants before an update. One with enough is left out."""
    to_score: Mapping[str, int] = field(default_factory=dict)
    """Likewise, the held-out marks that a score wants."""


def count(project: Project, types: Sequence[str], learnt: Collection[str]) -> Tally:
    """A type that is `learnt`, perhaps by an adopted model, can be updated with any marks."""
    training, held_out = (
        project.documents.count_marks(held_out=held, of=types) for held in (False, True)
    )
    return Tally(
        project.documents.count_checked(types),
        {name: training.get(name, 0) + held_out.get(name, 0) for name in types},
        _lacking([name for name in types if name not in learnt], training, THIN_MARKS),
        _lacking(types, held_out, FEWEST_MARKS),
    )


def describe_lack(lacking: Mapping[str, int], noun: str) -> str:
    """Such as "3 more marks of DRUG, 20 of DOSE, and more of 1 other type"."""
    (first, wanted), *others = lacking.items()
    parts = [f"{plural(wanted, f'more {noun}')} of {first}"]
    parts += [f"{number} of {name}" for name, number in others[: MOST_TYPES_NAMED - 1]]
    if unnamed := len(lacking) - len(parts):
        parts.append(f"and more of {plural(unnamed, 'other type')}")
    return ", ".join(parts)


def _lacking(types: Sequence[str], marks: Mapping[str, int], enough: int) -> dict[str, int]:
    short = {name: enough - marks.get(name, 0) for name in types}
    return {name: number for name, number in short.items() if number > 0}
