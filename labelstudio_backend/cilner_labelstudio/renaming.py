"""Following Label Studio's bulk rename of a label, which changes no date and no count.

It changes every mark of the label. So a few marks of each label are remembered, and read again at
each pull. If one has another label though its annotation was not edited, the label was renamed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cilner.documents import fold
from cilner_labelstudio.labeling import Config
from cilner_labelstudio.link import Visit
from cilner_labelstudio.tasks import Json, labels_of, submitted
from cilner_labelstudio.timeline import Timeline

# More than one, so that an edit or a deletion seldom leaves a label with none.
PROBES_A_LABEL = 3


class Probe(NamedTuple):
    """Where a mark was. It holds no text."""

    label: str
    task: int
    annotation: str
    saved_at: float
    region: int


@dataclass(frozen=True, slots=True)
class Renames:
    new_names: Mapping[str, str]
    """For each label that had marks, what they are labelled now. Most have kept their name."""

    @property
    def changed(self) -> dict[str, str]:
        return {old: new for old, new in self.new_names.items() if old != new}

    def sources_of(self, label: str) -> set[str]:
        return {old for old, new in self.new_names.items() if new == label}

    def rivals_of(self, label: str, timeline: Timeline) -> set[str]:
        """The labels that were merged with this one, and that annotators once told from it."""
        merged = self.sources_of(self.new_names.get(label, label))
        others = merged - {label} if len(merged) > 1 else set()
        return {other for other in others if timeline.offered_together(label, other)}

    def carry(self, checked: frozenset[str], timeline: Timeline) -> frozenset[str]:
        """A check under the new names. One that covered only part of a merge is lost."""
        whole = (label for label in checked if self.rivals_of(label, timeline) <= checked)
        return frozenset(self.new_names.get(label, label) for label in whole)


class Probes:
    def __init__(self, probes: Iterable[Probe]) -> None:
        self._by_label: dict[str, list[Probe]] = defaultdict(list)
        for probe in probes:
            self._by_label[probe.label].append(probe)
        self.are_complete = True
        """False if a label lost all its probes, so that nothing is known of its other marks."""

    def __iter__(self) -> Iterator[Probe]:
        return (probe for probes in self._by_label.values() for probe in probes)

    def read_again(self, tasks: Iterable[Json], config: Config) -> Renames:
        """Takes the probes' tasks as they are now. A probe that has changed is dropped."""
        now = {probe[1:]: probe.label for task in tasks for probe in _marks_in(task, config)}
        new_names = {}
        for label, probes in self._by_label.items():
            found = [now[probe[1:]] for probe in probes if probe[1:] in now]
            probes[:] = [probe for probe in probes if now.get(probe[1:]) == label]
            if found:
                new_names[label] = next((name for name in found if name != label), label)
            self.are_complete &= bool(found)
        return Renames(new_names)

    def add_from(self, task: Json, config: Config) -> None:
        """Fills up the labels that lack probes, with one from a task."""
        for probe in _marks_in(task, config):
            probes = self._by_label[probe.label]
            if len(probes) < PROBES_A_LABEL and all(p.task != probe.task for p in probes):
                probes.append(probe)


def follow(visit: Visit, renames: Renames) -> list[str]:
    """Has each new label stand for the old one's type, unless it has its own. Says what it did."""
    messages = []
    for old, new in renames.changed.items():
        names, said = visit.names, f"In Label Studio, {old} was renamed to {new}."
        was = names.match(old)
        if was and not names.match(new):
            names.tie(old, was)
            names.tie(new, was)
            # A type that the user gave a name of its own keeps it.
            if fold(was.name) == fold(old) and new.strip() and new.isprintable():
                visit.project.types.rename(was.name, new)
                said += " The project's type has the new name too."
            visit.match_names()
        if rivals := renames.rivals_of(old, visit.timeline):
            said += (
                f" An annotation now counts as checked for {new} only if it was checked for "
                f"{' and '.join(sorted({old, *rivals}))}."
            )
        messages.append(said)
    return messages


def _marks_in(task: Json, config: Config) -> Iterator[Probe]:
    for annotation in submitted(task, config):
        for index, region in enumerate(annotation.regions):
            if len(labels := labels_of(region)) == 1:
                yield Probe(labels[0], task["id"], annotation.key, annotation.saved_at, index)
