"""A dialog that does its work when confirmed, and stays open to explain a refusal."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from cilner.messages import Remedy
from cilner_desktop.widgets.basics import Action, Item, Notice, button, column, find_action, label


class Dialog(QDialog):
    """Subclasses call `arrange`, and override `confirm`."""

    def __init__(self, parent: QWidget, title: str, action: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(500)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.problem = Notice()
        self.ok = button(action, self.confirm, "primary")
        self.cancel = button("Cancel", self.reject)
        self._buttons = QDialogButtonBox()
        self._buttons.addButton(self.ok, QDialogButtonBox.ButtonRole.AcceptRole)
        self._buttons.addButton(self.cancel, QDialogButtonBox.ButtonRole.RejectRole)
        self.is_open = True
        self.finished.connect(lambda: setattr(self, "is_open", False))

    def arrange(self, *items: Item) -> None:
        title = label(self.windowTitle(), "title", wrap=True)
        self.setLayout(column(title, *items, self.problem, self._buttons, spacing=12, margin=20))
        self.ok.setDefault(True)

    def event(self, event: QEvent) -> bool:
        """Qt's own least height leaves out the lines that wrapping adds to a later message."""
        if event.type() == QEvent.Type.LayoutRequest and (layout := self.layout()):
            needed = layout.totalMinimumHeightForWidth(self.width())
            self.resize(self.width(), max(self.height(), needed))
        return super().event(event)

    def confirm(self) -> None:
        self.accept()

    def wait(self) -> None:
        """Call this when starting background work that ends in `succeed` or `refuse`."""
        self.ok.setEnabled(False)
        self.problem.hide()

    def succeed(self, result: object = None) -> None:
        if self.is_open:
            self.accept()

    def refuse(self, message: str) -> None:
        if self.is_open:
            self.ok.setEnabled(True)
            self.problem.say("error", message)

    def action_for(self, remedy: Remedy) -> Action | None:
        """A remedy that lies outside the dialog closes it."""
        action = find_action(self.parentWidget(), remedy)
        return (action[0], partial(self._leave_for, action[1])) if action else None

    def _leave_for(self, act: Callable[[], object]) -> None:
        self.reject()
        act()


def form(*rows: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, widget in rows:
        layout.addRow(name, widget)
    return layout


def tell(parent: QWidget, title: str, *items: Item) -> None:
    dialog = Dialog(parent, title, "Close")
    dialog.cancel.hide()
    dialog.arrange(*items)
    dialog.open()


def ask(parent: QWidget, title: str, detail: str, action: str, then: Callable[[], object]) -> None:
    dialog = Dialog(parent, title, action)
    dialog.arrange(label(detail, wrap=True))
    dialog.accepted.connect(then)
    dialog.open()
