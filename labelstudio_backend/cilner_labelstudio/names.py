"""Which of Label Studio's labels stands for which of the project's types."""

from collections.abc import Iterable

from cilner import Project
from cilner.documents import EntityType, fold
from cilner_labelstudio.labeling import Config, Label

_KEY = "labelstudio/type-ids"


class Names:
    """A label matches a type by its alias or its value, and still does once the type is renamed."""

    def __init__(self, project: Project, config: Config) -> None:
        self._project, self._config = project, config
        types = list(project.types)
        self._by_name = {fold(t.name): t for t in types}
        by_id = {t.id: t for t in types}
        remembered = project.recall(_KEY, {}).items()
        self._earlier = {label: by_id[id_] for label, id_ in remembered if id_ in by_id}
        self._shown = {label.name: label.shown for label in config.labels}
        self._types: dict[str, EntityType | None] = {}
        self._labels: dict[str, Label] = {}
        # Of several labels for one type, the one with its name is used, or else the first.
        for label in config.labels:
            name = self.current_type(label.name)
            if name not in self._labels or fold(label.name) == fold(name):
                self._labels[name] = label

    def match(self, label: str) -> EntityType | None:
        """The type that the label's marks are imported as, which may be retired or merged away."""
        if label not in self._types:
            shown, types = self._shown.get(label, label), self._project.types
            self._types[label] = (
                self._by_name.get(fold(label))
                or self._earlier.get(label)
                or self._by_name.get(fold(shown))
                or types.find_ever_called(label)
                or types.find_ever_called(shown)
            )
        return self._types[label]

    def type_of(self, label: str) -> str:
        """The name of `match`. A label that matches no type names a new one."""
        return found.name if (found := self.match(label)) else label

    def current_type(self, label: str) -> str:
        """Like `type_of`, but after any merge: the name that predictions have."""
        found = self.match(label)
        if found and found.merged_into:
            found = self._project.types.resolve(found.name)
        return found.name if found else label

    def is_mapped(self, label: str) -> bool:
        """Whether it stands for a type that has another name by now."""
        own = fold(label), fold(self._shown.get(label, label))
        return fold(self.current_type(label)) not in own

    def label_of(self, type_name: str) -> Label | None:
        return self._labels.get(type_name)

    def labels_for(self, type_names: Iterable[str]) -> list[str]:
        return [label.name for label in map(self.label_of, type_names) if label]

    def find(self, typed: str) -> str | None:
        """The label that a user means by its alias, its value or its type's name."""
        for label in self._config.labels:
            if fold(typed) in map(fold, (label.name, label.shown, self.current_type(label.name))):
                return label.name
        return None

    def tie(self, label: str, entity_type: EntityType) -> None:
        """Has a label stand for a type of another name, from the next `Names` on."""
        self._project.remember(_KEY, self._project.recall(_KEY, {}) | {label: entity_type.id})

    def save(self) -> None:
        ids = {label: found.id for label in self._shown if (found := self.match(label))}
        self._project.remember(_KEY, self._project.recall(_KEY, {}) | ids)
