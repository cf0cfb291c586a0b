"""What one pull leaves for the next."""

from cilner_labelstudio.link import Visit
from cilner_labelstudio.renaming import Probe, Probes


class Ledger:
    """Every task pulled so far, and the labels that each annotation was found to be checked for.

    That finding is made once, which is why no edit can widen it.
    """

    def __init__(self, visit: Visit) -> None:
        self._project, self._key = visit.project, f"labelstudio/{visit.link.uid}/ledger"
        # After `cilner remove`, a pull starts afresh.
        self.has_source = any(s.name == visit.link.source for s in self._project.sources())
        saved = self._project.recall(self._key, {}) if self.has_source else {}
        # A ledger with no probes cannot vouch for its labels, so everything is fetched once more.
        self.since: float | None = saved["since"] if "probes" in saved else None
        self.probes = Probes(Probe(*fields) for fields in saved.get("probes", ()))
        sets = [frozenset(labels) for labels in saved.get("label_sets", ())]
        self.tasks: dict[int, dict[str, frozenset[str]]] = {
            int(task): {key: sets[index] for key, index in annotations.items()}
            for task, annotations in saved.get("tasks", {}).items()
        }

    def save(self, since: float) -> None:
        sets: dict[frozenset[str], int] = {}
        tasks = {
            task: {key: sets.setdefault(labels, len(sets)) for key, labels in annotations.items()}
            for task, annotations in self.tasks.items()
        }
        saved = {"since": since, "label_sets": list(map(sorted, sets)), "tasks": tasks}
        self._project.remember(self._key, saved | {"probes": list(self.probes)})
