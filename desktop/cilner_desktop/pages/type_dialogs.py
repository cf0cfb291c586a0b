"""Adding a type, and changing one."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QColorDialog, QPlainTextEdit, QWidget

from cilner import Project
from cilner.documents import PALETTE, EntityType, TypeChange
from cilner.messages import Message, Remedy
from cilner.text import plural
from cilner_desktop.state.session import KEYS, Session
from cilner_desktop.theme import swatch
from cilner_desktop.widgets.basics import (
    STRETCH,
    button,
    choice,
    field,
    label,
    literal,
    one_line,
    panel,
    row,
)
from cilner_desktop.widgets.dialog import Dialog, ask, form

Plan = Callable[[Project], list[EntityType]]

COLOUR_NAMES = (
    *("Orange", "Sky blue", "Green", "Pink", "Blue", "Vermilion", "Yellow"),
    *("Wine", "Teal", "Olive", "Indigo", "Purple", "Forest", "Rose"),
)


class Lines(QPlainTextEdit):
    def __init__(self, name: str, lines: Sequence[str] = (), hint: str = "") -> None:
        super().__init__(placeholderText=hint, tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setPlainText("\n".join(lines))
        self.setFixedHeight(5 * self.fontMetrics().height() + 20)

    def values(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.toPlainText().splitlines()))))


class TypeDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        edited: EntityType | None = None,
        terms: Sequence[str] = (),
    ) -> None:
        title, action = (f"Edit {edited.name}", "Save") if edited else ("New type", "Add Type")
        super().__init__(parent, title, action)
        self._session, self._edited = session, edited
        others = [t for t in session.active_types if t != edited]
        free_keys = [key for key in KEYS if key not in {t.hotkey for t in others}]
        self.name = field("Name", edited.name if edited else "", "Such as DRUG")
        self.description = field(
            "Description", edited.description if edited else "", "What counts as one"
        )
        self.hotkey = field("Hotkey", (edited.hotkey or "") if edited else "".join(free_keys[:1]))
        self.hotkey.setMaxLength(1)
        self.hotkey.setFixedWidth(44)
        self.colour = choice("Colour")
        for name, colour in zip(COLOUR_NAMES, PALETTE, strict=False):
            self.colour.addItem(swatch(colour), name, colour)
        used = [t.colour for t in others]
        self._use_colour(edited.colour if edited else min(PALETTE, key=used.count))
        self.kind_of = choice("A kind of", [("Nothing", ""), *((t.name, t.name) for t in others)])
        if edited and edited.parent and self.kind_of.findData(edited.parent) < 0:
            self.kind_of.addItem(edited.parent, edited.parent)
        self.kind_of.setCurrentIndex(self.kind_of.findData((edited and edited.parent) or ""))
        self.terms = Lines(
            "Example terms",
            edited.terms if edited else terms,
            "One on each line. They are suggested wherever they occur.",
        )
        colours = panel(row(self.colour, button("Other…", self._pick_colour), STRETCH))
        self._ticked = session.checking_for
        ticked = literal(one_line(", ".join(self._ticked), 50))
        self.with_ticked = QCheckBox(f"In Annotate, go on checking for {ticked} &too")
        self.with_ticked.setChecked(session.is_choosing_types)
        self.arrange(
            form(
                ("&Name", self.name),
                ("&Description", self.description),
                ("&Example terms", self.terms),
                ("&Hotkey", self.hotkey),
                ("Colour", colours),
                ("A &kind of", self.kind_of),
            ),
            self.with_ticked,
        )
        self.with_ticked.setVisible(bool(self._ticked) and not edited)

    def confirm(self) -> None:
        name, edited = self.name.text(), self._edited
        description, terms = self.description.text().strip(), self.terms.values()
        colour, hotkey = self.colour.currentData(), self.hotkey.text().strip()
        kind_of = self.kind_of.currentData()
        kept = self._ticked if self.with_ticked.isChecked() else []

        def save(project: Project) -> EntityType:
            with project.transaction():
                if edited:
                    project.types.rename(edited.name, name)
                return (project.types.edit if edited else project.types.add)(
                    name,
                    description=description,
                    colour=colour,
                    hotkey=hotkey,
                    terms=terms,
                    parent=kind_of,
                )

        self.wait()
        self._session.change(save, partial(self._finish, kept), self.refuse)

    def _finish(self, kept: Sequence[str], saved: EntityType) -> None:
        if not self._edited:
            self._session.check_for([*kept, saved.name])
        self.succeed()

    def _pick_colour(self) -> None:
        if (colour := QColorDialog.getColor(QColor(self.colour.currentData()), self)).isValid():
            self._use_colour(colour.name())

    def _use_colour(self, colour: str) -> None:
        if self.colour.findData(colour) < 0:
            self.colour.addItem(swatch(colour), colour, colour)
        self.colour.setCurrentIndex(self.colour.findData(colour))


class _Reshaping(Dialog):
    def __init__(self, parent: QWidget, session: Session, verb: str, subject: EntityType) -> None:
        super().__init__(parent, f"{verb} {subject.name}", verb)
        self._session, self._verb, self._name = session, verb, subject.name
        self._home = parent

    def confirm(self) -> None:
        self.wait()
        self._session.change(self._plan(), self._finish, self.refuse)

    def _plan(self) -> Plan:
        raise NotImplementedError

    def _finish(self, changed: list[EntityType]) -> None:
        session, names = self._session, [entity_type.name for entity_type in changed]
        session.edits.begin_anew(self._verb, partial(undo_type_change, self._home, session))
        check = Remedy("check the passages", "annotate", {"types": names, "scope": "sent back"})
        undo = Remedy("undo it", "types undo", arguments=names[:1])
        session.announce(Message("Done. Now ", check, " that were sent back, or ", undo, "."))
        self.succeed()


class MergeDialog(_Reshaping):
    def __init__(self, parent: QWidget, session: Session, subject: EntityType) -> None:
        super().__init__(parent, session, "Merge", subject)
        self.into = choice("Into", [(n, n) for n in session.colours if n != subject.name])
        self.synonym = QCheckBox("Both names meant the &same, so a check for either stays")
        self.arrange(
            form(("&Into", self.into)),
            label(
                f"The marks of {subject.name} become marks of that type, and {subject.name} is "
                "retired. Text stays checked only where it was checked for both. The next update "
                "learns the merged type afresh.",
                wrap=True,
            ),
            self.synonym,
        )

    def _plan(self) -> Plan:
        name, into, synonym = self._name, self.into.currentData(), self.synonym.isChecked()
        return lambda project: [project.reshaping.merge(name, into, synonym=synonym)]


class SplitDialog(_Reshaping):
    def __init__(self, parent: QWidget, session: Session, subject: EntityType) -> None:
        super().__init__(parent, session, "Split", subject)
        self.kinds = Lines("New types", hint="One name on each line")
        self.arrange(
            form(("&New types", self.kinds)),
            label(
                f"Each becomes a kind of {subject.name}. Its marks stay, and their passages come "
                f"back for you to sort. Retire {subject.name} afterwards if you no longer want it.",
                wrap=True,
            ),
        )

    def _plan(self) -> Plan:
        name, kinds = self._name, self.kinds.values()
        return lambda project: project.reshaping.split(name, kinds)


class RedefineDialog(_Reshaping):
    def __init__(self, parent: QWidget, session: Session, subject: EntityType) -> None:
        super().__init__(parent, session, "Redefine", subject)
        self.description = field("New meaning", subject.description)
        self.arrange(
            form(("&New meaning", self.description)),
            label(
                f"The marks of {subject.name} stay, but no text counts as checked for it until you "
                "finish it again. Once most of it is finished, an update learns the type afresh. "
                "To reword the description only, use Edit.",
                wrap=True,
            ),
        )

    def _plan(self) -> Plan:
        name, description = self._name, self.description.text().strip()
        return lambda project: [project.reshaping.redefine(name, description)]


def undo_type_change(parent: QWidget, session: Session, name: str | None = None) -> None:
    """Offers to take back the newest merge, split or redefinition, or the newest of one type."""

    def offer(change: TypeChange | None) -> None:
        if not change:
            session.announce("There is no merge, split or redefinition to undo.", "info")
            return
        detail = "Its marks and checked text go back to what they were."
        if change.marks_since:
            detail += (
                f" What was marked since stays as it is: {plural(change.marks_since, 'mark')}."
            )
        undo = partial(session.change, lambda project: project.reshaping.undo(name), finish)
        ask(parent, f"Undo {change.title}?", detail, "Undo", undo)

    def finish(change: TypeChange) -> None:
        session.edits.begin_anew()
        session.announce(f"Took back {change.title}.")

    session.change(lambda project: project.reshaping.last(name), offer)
