"""A document from end to end, with its id, its meta and people's marks."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QColor, QShowEvent, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextBrowser, QWidget

from cilner import Document, Span
from cilner.documents import Comment
from cilner.text import split_passages
from cilner_desktop.state.edits import Place
from cilner_desktop.state.feed import is_finished
from cilner_desktop.state.session import Session
from cilner_desktop.theme import theme
from cilner_desktop.widgets.basics import named, one_line
from cilner_desktop.widgets.dialog import Dialog
from cilner_desktop.widgets.passage import FILLS
from cilner_desktop.widgets.table import Column, Table

MOST_FACTS_ON_SHOW = 5
CAPTION_SCALE = 0.8


def facts_of(document: Document) -> list[tuple[str, str]]:
    """Its own id and its meta, as names and values."""
    meta = document.meta if isinstance(document.meta, Mapping) else {"meta": document.meta}
    return [
        (str(name), value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in (("id", document.id), *meta.items())
        if value not in (None, "")
    ]


def describe_facts(document: Document, separator: str = "  ·  ") -> str:
    return separator.join(one_line(f"{name}: {value}", 120) for name, value in facts_of(document))


class WholeDocumentDialog(Dialog):
    chosen = Signal(Place)

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        place: Place,
        document: Document,
        comment_on: Callable[[Place], Comment],
    ) -> None:
        """`place` is the passage to open at."""
        super().__init__(parent, f"Document {place.document_id:,}", "Close")
        self.cancel.hide()
        self._colours, self._place = session.colours, place
        self._places = [Place(place.document_id, *ends) for ends in split_passages(document.text)]
        self.facts: Table[tuple[str, str]] = Table(
            "Id and meta",
            Column("", lambda fact: fact[0], 180),
            Column("", lambda fact: one_line(fact[1]), tip=lambda fact: one_line(fact[1], 2000)),
        )
        self.facts.fill(facts_of(document), at=-1)
        rows = min(len(self.facts.rows), MOST_FACTS_ON_SHOW)
        self.facts.setFixedHeight(rows * self.facts.verticalHeader().defaultSectionSize() + 4)
        self.text = named("The whole text", QTextBrowser(openLinks=False))
        self.text.anchorClicked.connect(self._choose)
        self.text.document().setDocumentMargin(12)
        self._write(document, session.checking_for, comment_on)
        self.arrange(self.facts, (self.text, 1))
        self.facts.setVisible(bool(rows))
        self.resize(parent.window().size() * 0.8)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.text.scrollToAnchor(str(sum(p.end <= self._place.start for p in self._places)))
        self.text.setFocus()

    def _write(
        self, document: Document, types: Sequence[str], comment_on: Callable[[Place], Comment]
    ) -> None:
        starts, marks = [place.start for place in self._places], defaultdict(list)
        for span in sorted(document.spans, key=lambda span: span.end - span.start):
            touched = range(bisect_right(starts, span.start) - 1, bisect_left(starts, span.end))
            for index in touched if span.label in self._colours else ():
                marks[index].append(span)
        checked = [document.checked_ranges(name) for name in types]
        cursor = QTextCursor(self.text.document())
        cursor.beginEditBlock()
        for index, place in enumerate(self._places):
            is_done = bool(types) and is_finished(document.text, place.start, place.end, checked)
            comment = comment_on(place)
            remarks = ["✓ Finished" * is_done, "Flagged" * comment.flagged, comment.text]
            self._write_heading(cursor, index, "  ·  ".join(["", *filter(None, remarks)]))
            self._write_passage(cursor, document.text, place, marks[index])
        cursor.endEditBlock()

    def _write_heading(self, cursor: QTextCursor, index: int, remarks: str) -> None:
        if index:
            spaced = QTextBlockFormat()
            spaced.setTopMargin(14)
            cursor.insertBlock(spaced)
        link = self._caption(theme().colours.accent)
        link.setAnchor(True)
        link.setAnchorHref(str(index))
        link.setAnchorNames([str(index)])
        cursor.insertText(f"Passage {index + 1:,} of {len(self._places):,}", link)
        cursor.insertText(remarks, self._caption(theme().colours.muted))

    def _write_passage(
        self, cursor: QTextCursor, text: str, place: Place, marks: Sequence[Span]
    ) -> None:
        """`marks` are those that touch the passage, the shortest first."""
        block = QTextBlockFormat()
        if place.start <= self._place.start < place.end and len(self._places) > 1:
            block.setBackground(theme().ink(theme().colours.accent, 0.08))
        cursor.insertBlock(block)
        last = place.start + len(text[place.start : place.end].rstrip())
        ends = (end for span in marks for end in (span.start, span.end))
        cuts = sorted({place.start, last, *(end for end in ends if place.start < end < last)})
        for start, end in pairwise(cuts):
            around, style = [s for s in marks if s.start <= start < s.end], QTextCharFormat()
            if around:
                style.setBackground(theme().ink(self._colours[around[0].label], FILLS["mark"]))
            cursor.insertText(text[start:end], style)
            for span in (span for span in around if span.end == end):
                caption = self._caption(theme().colours.muted)
                caption.setBackground(style.background())
                cursor.insertText(f"\u00a0{span.label}\u00a0", caption)

    def _caption(self, colour: str) -> QTextCharFormat:
        style = QTextCharFormat()
        style.setFontPointSize(self.fontInfo().pointSizeF() * CAPTION_SCALE)
        style.setForeground(QColor(colour))
        return style

    def _choose(self, link: QUrl) -> None:
        self.chosen.emit(self._places[int(link.toString())])
        self.accept()
