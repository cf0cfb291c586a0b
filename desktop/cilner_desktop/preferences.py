"""What the window remembers from one run to the next, apart from any project."""

import json
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

from cilner import user_folder

RECENT_PROJECTS = 8


class Preferences:
    def __init__(self) -> None:
        path = user_folder("config") / "desktop.ini"
        self._settings = QSettings(str(path), QSettings.Format.IniFormat)

    @property
    def theme(self) -> str:
        return str(self._settings.value("theme", "system"))

    @theme.setter
    def theme(self, choice: str) -> None:
        self._set("theme", choice)

    @property
    def geometry(self) -> QByteArray:
        saved = self._settings.value("geometry")
        return saved if isinstance(saved, QByteArray) else QByteArray()

    @geometry.setter
    def geometry(self, geometry: QByteArray) -> None:
        self._set("geometry", geometry)

    @property
    def recent(self) -> list[Path]:
        """The projects that are still there, the last opened first."""
        try:
            paths = map(Path, json.loads(str(self._settings.value("recent", "[]"))))
            return [path for path in paths if path.is_dir()]
        except (ValueError, TypeError):
            return []

    def note_opened(self, project: Path) -> None:
        paths = list(dict.fromkeys([project, *self.recent]))[:RECENT_PROJECTS]
        self._set("recent", json.dumps([*map(str, paths)]))

    def _set(self, key: str, value: object) -> None:
        self._settings.setValue(key, value)
        self._settings.sync()


def free_folder(name: str, parent: Path | None = None) -> Path:
    """A folder that does not exist yet, by default where new projects go."""
    parent = parent or user_folder("data") / "projects"
    folder, number = parent / name, 1
    while folder.exists():
        number += 1
        folder = parent / f"{name} {number}"
    return folder
