"""A field for a folder that is yet to be made."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit

from cilner_desktop.preferences import free_folder
from cilner_desktop.widgets.basics import button


class FolderField(QLineEdit):
    """Its `browse` button is for the dialog to place."""

    ADVICE = "Give the folder's full path, or choose it with Browse."

    def __init__(self, name: str, inside: Path) -> None:
        super().__init__(str(free_folder(name, inside)))
        self.setAccessibleName("Folder")
        self._name = name
        self.browse = button("Browse…", self._browse)

    @property
    def path(self) -> Path | None:
        """None unless it is a full path."""
        path = Path(self.text().strip()).expanduser()
        return path if path.is_absolute() else None

    def _browse(self) -> None:
        if inside := QFileDialog.getExistingDirectory(self, "Choose where it goes"):
            self.setText(str(free_folder(self._name, Path(inside))))
