"""What the documents mention: each type's forms, and each form's mentions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Literal

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QLayout, QSplitter

from cilner.mentions import Form, Mention, Query
from cilner.rules import Rule
from cilner.text import plural
from cilner_desktop.charts.forms import BARS, NO_VALUE, FormBars, Splits
from cilner_desktop.pages.mention_export import MentionExportDialog
from cilner_desktop.pages.mention_list import MentionList
from cilner_desktop.pages.page import Page
from cilner_desktop.pages.rules import RuleDialog, RulesDialog
from cilner_desktop.state.context import JobContext
from cilner_desktop.state.scanning import Scan
from cilner_desktop.state.session import Session
from cilner_desktop.widgets.basics import (
    Notice,
    Vacancy,
    button,
    card,
    choice,
    field,
    one_line,
    panel,
    refill,
    row,
)
from cilner_desktop.widgets.filter_bar import MILLISECONDS_AFTER_TYPING
from cilner_desktop.widgets.selection_table import SelectionTable
from cilner_desktop.widgets.table import Column

Order = Literal["count", "doubt", "name"]

VALUES_OFFERED = 500
SPLIT_COLUMN = 4
FORM_ORDERS: dict[Order, Callable[[Form], Any]] = {
    "count": lambda form: -form.mentions,
    "doubt": lambda form: _by_doubt(form.score),
    "name": lambda form: form.key,
}


@dataclass(frozen=True, slots=True)
class View:
    """What the controls ask for."""

    query: Query
    order: Order = "count"
    column: str | None = None


@dataclass(frozen=True, slots=True)
class Overview:
    view: View
    counts: dict[str, int]
    columns: list[str]
    values: list[str]
    forms: list[Form]
    splits: Splits | None


def find_overview(view: View, context: JobContext) -> Overview:
    """Without a type, or with one that has gone, it takes the newest that is learnt or marked."""
    mentions, query = context.project.mentions, view.query
    counts = mentions.count()
    if query.label not in counts:
        accepted = context.project.versions.accepted
        usable = [n for n in counts if counts[n] or (accepted and n in accepted.types)]
        query = replace(query, label=usable[-1] if usable else None)
    forms = sorted(mentions.forms(query), key=FORM_ORDERS[view.order])
    values, splits = [], None
    if view.column is not None:
        values = mentions.values(view.column, VALUES_OFFERED)
        splits = {
            form.key: mentions.split(replace(query, form=form.key), view.column)
            for form in forms[:BARS]
        }
    return Overview(replace(view, query=query), counts, mentions.columns(), values, forms, splits)


def find_mentions(query: Query, order: Order, context: JobContext) -> list[Mention]:
    found = list(context.project.mentions.find(query))
    return (
        sorted(found, key=lambda mention: _by_doubt(mention.score)) if order == "doubt" else found
    )


def _by_doubt(score: float | None) -> float:
    """People's marks have no score, and come last."""
    return 2 if score is None else score


class EntitiesPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._shown = View(Query())
        self._listed: tuple[Query, Order] | None = None
        self._splits: dict[str, Mapping[str, int]] = {}
        self._has_mentions = self._is_finding = False
        self.scan = Scan(session, self)
        self.scan.listed.connect(self._follow_scan)
        self.scan.advanced.connect(self._show_progress)
        self.progress = Notice()
        self.pause = button("Pause", lambda: self.scan.set_paused(not self.scan.is_paused), "quiet")
        self.progress.contents.addWidget(self.pause)
        self.forms: SelectionTable[Form] = SelectionTable(
            "Forms",
            Column("Form", lambda form: one_line(form.text)),
            Column("Mentions", lambda form: form.mentions, 84, right=True),
            Column("Marked", lambda form: form.marked or None, 72, right=True),
            Column("Score", _describe_score, 64, right=True, tip=lambda _: "The guesses' mean"),
            Column("Split", self._describe_split),
            several=False,
        )
        self.forms.hideColumn(SPLIT_COLUMN)
        self.forms.chosen.connect(self._find_mentions)
        self.chart = FormBars()
        self.chart.picked.connect(lambda form: self.forms.choose(self.forms.rows.index(form)))
        self.mentions = MentionList(session)
        self.mentions.offer_menu(self.forms, self._mentions_of_form)
        self.mentions.opened.connect(partial(self.go, "Annotate"))
        self.mentions.rule_wanted.connect(self._make_rule)
        self.forms.opened.connect(self.mentions.table.setFocus)
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=12)
        plot = card(self.chart.legend, (self.chart, 1), margin=8, spacing=2)
        halves.addWidget(panel(row((self.forms, 6), (plot, 5), spacing=12)))
        halves.addWidget(self.mentions)
        halves.setSizes([1000, 1000])
        self.vacancy = Vacancy(halves)
        self.rules = button("Rules…", self._list_rules)
        self.export = button("Export…", self._export, "primary")
        self.arrange(
            "Entities",
            "",
            self.progress,
            self._make_controls(),
            (self.vacancy, 1),
            tools=(self.rules, self.export),
        )
        self.watch(session.documents_changed, session.types_changed, session.edits.saved)

    @property
    def view(self) -> View:
        column, value = self.column.currentData(), self.value.currentData()
        meta = None if column is None or value is None else (column, value)
        query = Query(self.type.currentData(), self.search.text(), meta)
        return View(query, self.order.currentData(), column)

    def present(self, subject: object) -> None:
        """A type's name opens its most doubtful guesses."""
        if isinstance(subject, str):
            refill(self.type, [(subject, subject)])
            self.search.clear()
            self.order.setCurrentIndex(self.order.findData("doubt"))
            self.outdate()
        self.forms.setFocus()

    def refresh(self) -> None:
        self._find_forms()
        self.scan.start()

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _make_controls(self) -> QLayout:
        self.type, self.column, self.value = map(choice, ("Type", "Split by", "Only"))
        orders = ("Commonest first", "count"), ("Most doubtful first", "doubt"), ("A to Z", "name")
        self.order = choice("Order", orders)
        self.search = field("Search", hint="Search the forms")
        self.search.setClearButtonEnabled(True)
        self._typing = QTimer(self, singleShot=True, interval=MILLISECONDS_AFTER_TYPING)
        self._typing.timeout.connect(self._find_forms)
        self.search.returnPressed.connect(self._find_forms)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.column.currentIndexChanged.connect(lambda: refill(self.value, []))
        for box in (self.type, self.order, self.column, self.value):
            box.setMaximumWidth(220)
            box.currentIndexChanged.connect(self._find_forms)
        return row(self.type, (self.search, 1), self.order, self.column, self.value)

    def _find_forms(self) -> None:
        self._typing.stop()
        self._is_finding = True
        work = partial(find_overview, self.view)
        self.session.searches.submit(work, self._show_forms, replaces=self)

    def _show_forms(self, found: Overview) -> None:
        self._is_finding = False
        view, is_same = found.view, found.view == self._shown
        self._shown, self._splits = view, dict(found.splits or {})
        types = [(f"{name} ({count:,})", name) for name, count in found.counts.items()]
        types = types if view.query.label else []
        columns = [(f"By {one_line(name, 40)}", name) for name in found.columns]
        values = [(f"Only {one_line(value, 40)}", value) for value in found.values]
        _refill_if_closed(self.type, types, view.query.label)
        _refill_if_closed(self.column, [("Not split", None), *columns])
        _refill_if_closed(self.value, [("All values", None), *values])
        self.type.setVisible(bool(types))
        self.column.setVisible(bool(columns))
        self.value.setVisible(view.column is not None)
        self.forms.setColumnHidden(SPLIT_COLUMN, view.column is None)
        if is_same:
            self.forms.refill(found.forms, key=lambda form: form.key)
        else:
            self.forms.fill(found.forms, 0)
        self._find_mentions(anew=True)
        self.chart.display(found.forms, found.splits, self.session.colours)
        self._has_mentions = any(found.counts.values())
        self.export.setEnabled(self._has_mentions)
        total, accepted = sum(form.mentions for form in found.forms), self.session.accepted
        guesser = f"version {accepted.number}'s guesses" if accepted else "no version is in use"
        self.about.setText(
            f"{plural(total, 'mention')} in {plural(len(found.forms), 'form')}: "
            f"people's marks, {'and' if accepted else 'as'} {guesser}."
        )
        self._explain_emptiness()

    def _explain_emptiness(self) -> None:
        backlog = self.scan.backlog
        if self.forms.rows:
            self.vacancy.fill()
        elif self._has_mentions:
            self.vacancy.explain("No mention matches", "Try other words, or another type.")
        elif self.scan.is_paused:
            self.vacancy.explain("No mentions so far", "Resume to read the other documents.")
        elif backlog is None or backlog.left or self._is_finding:
            self.vacancy.explain("Looking for mentions…")
        else:
            self.vacancy.explain(
                "No mentions yet",
                "Mark some passages, update the model and accept the new version. This page then "
                "lists everything that it finds in your documents.",
                ("Annotate", partial(self.go, "Annotate")),
            )

    def _find_mentions(self, *, anew: bool = False) -> None:
        form, order = self.forms.current, self._shown.order
        wanted = form and (replace(self._shown.query, form=form.key), order)
        is_same, self._listed = wanted == self._listed, wanted
        if not is_same:
            # Until they come, no correction can reach the last form's mentions.
            self.session.searches.cancel(self.mentions)
            self.mentions.fill(())
        if wanted and (anew or not is_same):
            self.session.searches.submit(
                partial(find_mentions, *wanted),
                self.mentions.fill,
                replaces=self.mentions,
            )

    def _mentions_of_form(self) -> list[Mention]:
        """A right click chooses a form and asks for its menu, before its mentions are on show."""
        return list(self.session.project.mentions.find(self._listed[0])) if self._listed else []

    def _show_progress(self) -> None:
        scan, backlog = self.scan, self.scan.backlog
        self.pause.setText("Resume" if scan.is_paused else "Pause")
        if scan.problem:
            self.progress.say("error", scan.problem)
        elif backlog and backlog.left:
            done = f"{backlog.documents - backlog.left:,} of {backlog.documents:,} documents"
            state = "Paused after" if scan.is_paused else "Reading in the background:"
            self.progress.say("info", f"{state} {done}. The counts are of those only.")
        else:
            self.progress.say("info", "")
        self._explain_emptiness()

    def _follow_scan(self) -> None:
        if self.isVisible():
            self._find_forms()
        else:
            self.outdate()

    def _describe_split(self, form: Form) -> str:
        if (column := self._shown.column) is None:
            return ""
        if form.key not in self._splits:
            query = replace(self._shown.query, form=form.key)
            self._splits[form.key] = self.session.project.mentions.split(query, column)
        leading = islice(self._splits[form.key].items(), 20)
        return ", ".join(f"{one_line(value, 40) or NO_VALUE} ({n:,})" for value, n in leading)

    def _make_rule(self, rule: Rule) -> None:
        RuleDialog(self, self.session, rule).open()

    def _list_rules(self) -> None:
        RulesDialog(self, self.session, self._shown.query.label).open()

    def _export(self) -> None:
        MentionExportDialog(self, self.session, self._shown.query, self._shown.column).open()


def _describe_score(form: Form) -> str:
    return "" if form.score is None else f"{form.score:.2f}"


def _refill_if_closed(
    box: QComboBox, options: Sequence[tuple[str, Any]], chosen: Any = None
) -> None:
    """The counts change every few seconds while documents are read."""
    if not box.view().isVisible():
        refill(box, options, chosen)
