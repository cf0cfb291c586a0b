"""The import's controls for how a file is read: one for each of the command's flags."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from cilner import formats
from cilner.messages import Flag
from cilner_desktop.widgets.basics import choice, column, field, panel, row
from cilner_desktop.widgets.dialog import form

MILLISECONDS_AFTER_TYPING = 500
_AUTOMATIC = "Automatic"


class ReadOptionsForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.controls: dict[str, QLineEdit | QComboBox] = {}
        """By the name of their field in `ReadOptions`."""
        self._pause = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_TYPING)
        self._pause.timeout.connect(self.changed)
        self.texts_only = QCheckBox("Texts &only")
        self.texts_only.toggled.connect(self.changed)
        self.mapping = QCheckBox("State the &mapping")
        where = form(
            self._line("text_column", "&Text column"),
            self._line("id_column", "Id column"),
            self._line("span_columns", "Columns with marks"),
        )
        fields = form(
            self._line("start_column", "Start field"),
            self._line("end_column", "End field"),
            self._choice("offsets", "Offsets count", formats.OFFSETS),
        )
        types = form(
            self._line("label_column", "Type field"),
            self._line("label", "Type, if none is given", "None"),
            self._line("tag_names", "Numbered tags", "O, B-PER, I-PER"),
        )
        details = panel(row((where, 1), (fields, 1), (types, 1), spacing=16))
        details.hide()
        self.mapping.toggled.connect(details.setVisible)
        basics = row(
            form(self._choice("format", "&Format", formats.READABLE)),
            form(self._choice("split", "A &document is a", formats.SPLITS)),
            form(self._line("encoding", "&Encoding", "UTF-8")),
            self.texts_only,
            self.mapping,
            spacing=16,
        )
        self.setLayout(column(basics, details))

    def options(self) -> formats.ReadOptions:
        given: dict[str, Any] = {
            name: c.currentData() if isinstance(c, QComboBox) else c.text().strip() or None
            for name, c in self.controls.items()
        }
        for name in ("span_columns", "tag_names"):
            given[name] = tuple(names_in(given[name] or "")) or None
        return formats.ReadOptions(**given, texts_only=self.texts_only.isChecked())

    def take(self, options: Mapping[str, Any]) -> None:
        """Sets what a remedy names, and puts the cursor where the user must supply a value."""
        self.texts_only.setChecked(options.get("texts_only", self.texts_only.isChecked()))
        for name in reversed([name for name in options if name in self.controls]):
            control, value = self.controls[name], options[name]
            self.mapping.setChecked(self.mapping.isChecked() or not control.isVisibleTo(self))
            if value == formats.TO_BE_NAMED:
                control.setFocus()
            elif isinstance(control, QComboBox):
                control.setCurrentIndex(control.findData(value))
            else:
                control.setText(Flag(name, value).words if value else "")

    def _line(self, name: str, title: str, hint: str = _AUTOMATIC) -> tuple[str, QWidget]:
        line = self.controls[name] = field(title.replace("&", ""), hint=hint)
        line.textChanged.connect(lambda: self._pause.start())
        return title, line

    def _choice(self, name: str, title: str, values: tuple[str, ...]) -> tuple[str, QWidget]:
        options = [(_AUTOMATIC, None), *((value, value) for value in values)]
        box = self.controls[name] = choice(title.replace("&", ""), options)
        # Its options are fixed and short, so the fields beside it give way instead.
        box.setMinimumWidth(0)
        box.currentIndexChanged.connect(self.changed)
        return title, box


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
