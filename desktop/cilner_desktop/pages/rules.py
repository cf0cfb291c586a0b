"""Listing the rules, and adding some after a look at what they would change."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QFileDialog, QWidget

from cilner.formats import Note
from cilner.mentions import Example, RulePreview, preview_rules, read_rules
from cilner.rules import Rule
from cilner.text import plural
from cilner_desktop.state.context import JobContext
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    STRETCH,
    Notice,
    Vacancy,
    button,
    choice,
    field,
    one_line,
    row,
)
from cilner_desktop.widgets.dialog import Dialog, ask
from cilner_desktop.widgets.selection_table import CutOnTheLeft, SelectionTable
from cilner_desktop.widgets.table import Column, Table

MILLISECONDS_AFTER_TYPING = 400
NOTES_SHOWN = 2
EFFECTS = {"added": "Adds", "removed": "Removes", "contradicted": "Contradicts"}


@dataclass(frozen=True, slots=True)
class Trial:
    rules: list[Rule]
    preview: RulePreview
    notes: list[Note]


def try_rules(rule: Rule, file: Path | None, context: JobContext) -> Trial:
    """With a file, `rule` has the settings for its terms. A blank type means the file's own."""
    rules, notes = [rule], list[Note]()
    if file:
        label, case = rule.label or None, rule.match_case
        rules = read_rules(file, label, action=rule.action, match_case=case, on_note=notes.append)
    preview = preview_rules(context.project, rules, context.report, load_tagger=context.tagger)
    return Trial(rules, preview, notes)


def save_rules(added: Sequence[Rule], removed: Sequence[Rule], context: JobContext) -> int:
    rules = context.project.rules
    return rules.add(*added) if added else rules.remove(*removed)


class RuleDialog(Dialog):
    """One rule, or one for each term of a file. Nothing can be saved until its preview is there."""

    def __init__(
        self, parent: QWidget, session: Session, rule: Rule, file: Path | None = None
    ) -> None:
        super().__init__(parent, "Import rules" if file else "Make a rule", "Save")
        self._session, self._file = session, file
        self._rules: list[Rule] = []
        self.phrase = field("Phrase", file.name if file else rule.phrase, "A word or phrase")
        self.phrase.setEnabled(file is None)
        self.action = choice("Rule", [("is always", "always"), ("is never", "never")])
        self.action.setCurrentIndex(self.action.findData(rule.action))
        types = [(name, name) for name in session.colours]
        self.type = choice(
            "Type", [*types, ("of the type that the file gives", "")] if file else types
        )
        self.type.setCurrentIndex(max(self.type.findData(rule.label), 0))
        self.match_case = QCheckBox("Match &case")
        self.summary = Notice()
        self.table: Table[Example] = Table(
            "What would change",
            Column("", lambda e: f"{EFFECTS[e.effect]} {e.label}", 150, colour=self._colour),
            Column("", lambda example: one_line(example.before), right=True),
            Column("", lambda example: one_line(example.text), 120),
            Column("", lambda example: one_line(example.after)),
            Column("", lambda example: one_line(example.note), 220),
        )
        self.table.setItemDelegateForColumn(1, CutOnTheLeft(self))
        self._vacancy = Vacancy(self.table)
        self._typing = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_TYPING)
        self._typing.timeout.connect(self._try)
        self.phrase.textEdited.connect(self._try_soon)
        self.match_case.toggled.connect(self._try)
        for box in (self.action, self.type):
            box.currentIndexChanged.connect(self._try)
        self.finished.connect(lambda: session.models.cancel(RuleDialog))
        settings = row((self.phrase, 1), self.action, self.type, self.match_case)
        self.arrange(settings, self.summary, (self._vacancy, 1))
        self.resize(980, 500)
        self._try()

    def confirm(self) -> None:
        self.wait()
        work = partial(save_rules, self._rules, ())
        self._session.chore("Saving rules", work, self._report, on_error=self.refuse)

    def _try_soon(self) -> None:
        self._session.models.cancel(RuleDialog)
        self.wait()
        self._typing.start()

    def _try(self) -> None:
        self._session.models.cancel(RuleDialog)
        self.wait()
        self.summary.hide()
        if not (phrase := self.phrase.text().strip()):
            self._vacancy.explain("Type a phrase", "It matches whole words.")
            return
        self._vacancy.explain("Trying it on your documents…")
        action, name = self.action.currentData(), self.type.currentData()
        work = partial(
            try_rules, Rule(action, name, phrase, self.match_case.isChecked()), self._file
        )
        self._session.models.submit(work, self._show, on_error=self._fail, replaces=RuleDialog)

    def _show(self, trial: Trial) -> None:
        self._rules, preview = trial.rules, trial.preview
        words = preview.describe()
        # The last note is about the whole file, and the others about its lines.
        for note in [*trial.notes[:-1][:NOTES_SHOWN], *trial.notes[-1:]]:
            words += f"\n{Path(note.place).name}: {note.kind}: {note.message}."
        if (more := len(trial.notes) - NOTES_SHOWN - 1) > 0:
            words += f" There {'is' if more == 1 else 'are'} {plural(more, 'more note')}."
        self.summary.say("warning" if preview.contradicted else "info", words)
        self.table.fill(preview.examples, -1)
        for section in (0, 2, 4):
            self.table.setColumnWidth(section, min(self.table.sizeHintForColumn(section) + 8, 240))
        self.table.setColumnHidden(4, not preview.contradicted)
        self._vacancy.fill()
        if not preview.examples:
            self._vacancy.explain("Nothing here would change", "It will still apply to new text.")
        self.ok.setText(f"Save {plural(len(trial.rules), 'Rule')}")
        self.ok.setEnabled(True)

    def _fail(self, message: str) -> None:
        self._vacancy.explain("Nothing can be saved yet")
        self.problem.say("error", message)

    def _report(self, count: int) -> None:
        self._session.announce(f"Saved {plural(count, 'new rule')}. No update is needed.")
        self.succeed()

    def _colour(self, example: Example) -> str | None:
        return self._session.colours.get(example.label)


class RulesDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, label: str | None) -> None:
        super().__init__(parent, "Rules", "Close")
        self._session, self._label = session, label or ""
        self.search = field("Search", hint="Search the phrases")
        self.search.textChanged.connect(self._find)
        self.table: SelectionTable[Rule] = SelectionTable(
            "Rules",
            Column("Phrase", lambda rule: rule.phrase),
            Column("Is", lambda rule: rule.action, 90),
            Column("Type", lambda r: r.label, 160, colour=lambda r: session.colours.get(r.label)),
            Column("Case", lambda rule: "matched" if rule.match_case else "any", 90),
        )
        self._vacancy = Vacancy(self.table)
        self.add = button("Add…", self.add_rules)
        self.remove = button("Remove…", self._confirm_removal)
        from_file = button("Import a List…", self._choose_file)
        for adder in (self.add, from_file):
            adder.setEnabled(bool(session.colours))
        self.cancel.hide()
        self.arrange(
            row((self.search, 1), STRETCH, self.add, from_file, self.remove), (self._vacancy, 1)
        )
        self.resize(760, 480)
        session.documents_changed.connect(self._find)
        self._find()

    def add_rules(self, file: Path | None = None) -> None:
        # A type that the file gives must not be replaced unless the user says so.
        may_have_types = file is not None and file.suffix.lower() != ".txt"
        rule = Rule("always", "" if may_have_types else self._label, "")
        RuleDialog(self, self._session, rule, file).open()

    def _choose_file(self) -> None:
        kinds = "Terms or spaCy patterns (*.txt *.csv *.tsv *.xlsx *.jsonl *.json);;All files (*)"
        if name := QFileDialog.getOpenFileName(self, "Import rules", "", kinds)[0]:
            self.add_rules(Path(name))

    def _find(self) -> None:
        words = self.search.text().strip().casefold()

        def find(context: JobContext) -> list[Rule]:
            rules = context.project.rules.compile().rules
            return [rule for rule in reversed(rules) if words in rule.phrase.casefold()]

        self._session.searches.submit(find, self._list, replaces=RulesDialog)

    def _list(self, rules: list[Rule]) -> None:
        if self.is_open:
            self.table.fill(rules)
            self.remove.setEnabled(bool(rules))
            self._vacancy.fill()
            if not rules:
                advice = (
                    "A rule says that a phrase is always, or never, of a type. It acts at once."
                )
                self._vacancy.explain(
                    "No rule matches" if self.search.text() else "No rules", advice
                )

    def _confirm_removal(self) -> None:
        if rules := self.table.selected:
            work = partial(save_rules, (), rules)
            ask(
                self,
                f"Remove {plural(len(rules), 'rule')}?",
                "The model alone will decide on these phrases. Earlier exports keep the rules.",
                "Remove",
                lambda: self._session.chore("Removing rules", work, self._report),
            )

    def _report(self, count: int) -> None:
        self._session.announce(f"Removed {plural(count, 'rule')}.")
