"""Telling the user, once, where a labeling config and the project's types differ."""

import threading
from collections.abc import Iterable

from cilner import Project
from cilner_labelstudio.backend.events import Event, Tell
from cilner_labelstudio.labeling import Config
from cilner_labelstudio.names import Names


class Mismatches:
    """Label Studio itself shows no sign of either kind: the spans are just missing."""

    def __init__(self, project: Project, tell: Tell) -> None:
        self._project, self._tell = project, tell
        self._told: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    def report(self, config: Config, names: Names) -> None:
        project = self._project
        active = {entity_type.name for entity_type in project.types.active()}
        self._say(
            "Labels that match no type in use, and so get no predictions: {}. "
            "Correct their spelling, or annotate with them and train.",
            (label.name for label in config.labels if names.current_type(label.name) not in active),
        )
        accepted = project.versions.accepted
        predicted = (*accepted.types, *project.rules.compile().labels) if accepted else ()
        self._say(
            "Types left out of the predictions, as the labeling config has no label for them: {}. "
            "Add them there, or connect again.",
            (name for name in predicted if not names.label_of(name)),
        )

    def _say(self, message: str, names: Iterable[str]) -> None:
        with self._lock:
            new = [name for name in dict.fromkeys(names) if (message, name) not in self._told]
            self._told.update((message, name) for name in new)
        if new:
            self._tell(Event("note", message.format(", ".join(new))))
