"""Which of Label Studio's labels stands for which of the project's types."""

from collections.abc import Iterable

from cilner import Project
from cilner.documents import fold
from cilner_labelstudio.labeling import Config, Label

_KEY = "labelstudio/type-ids"


class Names:
    """A label matches a type by its alias or its value, and still does once the type is renamed."""

    def __init__(self, project: Project, config: Config) -> None:
        self._project = project
        self._config = config
        types = list(project.types)
        by_name, by_id = {fold(t.name): t for t in types}, {t.id: t for t in types}
        earlier = project.recall(_KEY, {})
        self._types = {
            label.name: found
            for label in config.labels
            if (
                found := by_name.get(fold(label.name))
                or by_id.get(earlier.get(label.name))
                or by_name.get(fold(label.shown))
            )
        }
        self._labels = {self.type_of(label.name): label for label in reversed(config.labels)}

    def type_of(self, label: str) -> str:
        """A label that matches no type names a new one."""
        return self._types[label].name if label in self._types else label

    def label_of(self, type_name: str) -> Label | None:
        return self._labels.get(type_name)

    def labels_for(self, type_names: Iterable[str]) -> list[str]:
        return [label.name for label in map(self.label_of, type_names) if label]

    def find(self, typed: str) -> str | None:
        """The label that a user means by its alias, its value or its type's name."""
        for label in self._config.labels:
            if fold(typed) in map(fold, (label.name, label.shown, self.type_of(label.name))):
                return label.name
        return None

    def save(self) -> None:
        ids = {label: entity_type.id for label, entity_type in self._types.items()}
        self._project.remember(_KEY, self._project.recall(_KEY, {}) | ids)
