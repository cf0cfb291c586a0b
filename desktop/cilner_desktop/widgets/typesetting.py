"""Where a passage's words, and the labels under them, go on the screen.

Every offset in and out is in code points. Qt's UTF-16 positions stay inside this module.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QTextLayout, QTextLine, QTextOption

from cilner.text import Utf16Offsets
from cilner_desktop.state.marking import Shown

BAR = 3
ROOM_FOR_BARS = 2 * BAR + 1
CAPTION_PADDING = 2
CAPTION_GAP = 2
LONGEST_CAPTION = 220

_CAPTION_ENDINGS = {"suggestion": "?", "disputed": " (disputed)"}
_LINE_BREAK = "\u2028"
_STAND_INS = {
    **dict.fromkeys([*range(32), *range(127, 160)], " "),
    **dict.fromkeys(map(ord, "\n\r\v\f\x85\u2029"), _LINE_BREAK),
    0xFFFC: "\ufffd",
}


@dataclass(frozen=True, slots=True)
class Placed:
    """A span's share of each line that it is on, the bar under each, and its caption."""

    item: Shown
    boxes: list[QRectF]
    bars: list[QRectF]
    caption: str
    caption_box: QRectF

    def is_labelled_at(self, point: QPointF) -> bool:
        bars = (bar.adjusted(0, -1, 0, 3) for bar in self.bars)
        return any(box.contains(point) for box in (self.caption_box, *bars))


class Typeset:
    def __init__(
        self,
        text: str,
        items: Sequence[Shown],
        font: QFont,
        caption_font: QFont,
        width: float,
        *,
        steady: bool,
    ) -> None:
        self._text, self._offsets = text, Utf16Offsets(text)
        self._width, self._steady = width, steady
        self._captions = QFontMetricsF(caption_font)
        directions = [d for d in map(unicodedata.bidirectional, text) if d in ("L", "R", "AL")]
        self.is_right_to_left = directions[:1] not in ([], ["L"])
        self._is_one_way = set(directions) <= {"L"}
        self.layout = QTextLayout(displayable(text), font)
        self._lines = self._break_lines()
        self.height = 0.0
        self.placed = self._place(items)

    def boxes(self, start: int, end: int) -> list[QRectF]:
        return [self._box(*segment) for segment in self._segments(start, end)]

    def offset_at(self, point: QPointF, *, on_character: bool) -> int:
        """The character under a point, or else the nearest gap between two."""
        line = next((ln for ln in reversed(self._lines) if ln.y() <= point.y()), self._lines[0])
        kinds = QTextLine.CursorPosition
        position = line.xToCursor(
            point.x(), kinds.CursorOnCharacter if on_character else kinds.CursorBetweenCharacters
        )
        last = line.textStart() + line.textLength() - on_character
        return self._offsets.from_utf16(max(min(position, last), 0))

    def offset_beside(self, offset: int, lines: int) -> int:
        """The character that is some lines below this one, or above it."""
        position = self._offsets.to_utf16(offset)
        line = self.layout.lineForTextPosition(position)
        number = min(max(line.lineNumber() + lines, 0), len(self._lines) - 1)
        point = QPointF(_x(line, position) + 1, self._lines[number].y() + 1)
        return self.offset_at(point, on_character=True)

    def step(self, offset: int, direction: int) -> int:
        """One character on or back, as a reader counts them: an emoji or an accent is not cut."""
        layout = self.layout
        move = layout.nextCursorPosition if direction > 0 else layout.previousCursorPosition
        return self._offsets.from_utf16(move(self._offsets.to_utf16(offset)))

    def _break_lines(self) -> list[QTextLine]:
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        ways = Qt.LayoutDirection
        option.setTextDirection(ways.RightToLeft if self.is_right_to_left else ways.LeftToRight)
        self.layout.setTextOption(option)
        self.layout.setCacheEnabled(True)
        self.layout.beginLayout()
        lines = []
        while (line := self.layout.createLine()).isValid():
            line.setLineWidth(self._width)
            lines.append(line)
        self.layout.endLayout()
        return lines

    def _segments(self, start: int, end: int) -> list[tuple[int, float, float]]:
        """The line, left edge and right edge of each stretch of the screen that a range covers."""
        first, last = self._offsets.to_utf16(start), self._offsets.to_utf16(end)
        segments = []
        for line in self._lines[max(self.layout.lineForTextPosition(first).lineNumber(), 0) :]:
            low = max(first, line.textStart())
            high = min(last, line.textStart() + line.textLength())
            if low >= high:
                break
            if self._is_one_way:
                edges = [(_x(line, low), _x(line, high))]
            else:
                runs = (run.boundingRect() for run in line.glyphRuns(low, high - low))
                edges = _joined(sorted((box.left(), box.right()) for box in runs))
            segments += [(line.lineNumber(), left, right) for left, right in edges if right > left]
        return segments

    def _box(self, number: int, left: float, right: float) -> QRectF:
        line = self._lines[number]
        return QRectF(left, line.y(), right - left, line.height())

    def _place(self, items: Sequence[Shown]) -> list[Placed]:
        """Bars stack, inner spans first. The captions of a line share one row under them."""
        taken: defaultdict[int, list[tuple[int, float, float]]] = defaultdict(list)
        plans = []
        for item in sorted(items, key=lambda item: item.span.end - item.span.start):
            segments, levels = self._segments(item.span.start, item.span.end), []
            for number, left, right in segments:
                used = {level for level, a, b in taken[number] if a < right and left < b}
                levels.append(min(set(range(len(used) + 1)) - used))
                taken[number].append((levels[-1], left, right))
            if segments:
                plans.append((item, segments, levels))

        captions: dict[Shown, tuple[str, QRectF]] = {}
        for number, line in enumerate(self._lines):
            line.setPosition(QPointF(0, self.height))
            if not taken[number] and self._is_blank(line):
                self.height += line.height() / 2
                continue
            self.height += line.height() + line.height() / 8
            if taken[number] or self._steady:
                self.height += ROOM_FOR_BARS + self._captions.height()
            starting = [(item, own[0][1]) for item, own, _ in plans if own[0][0] == number]
            for item, caption, x, width in self._lay_captions(starting):
                under = (level for level, a, b in taken[number] if a < x + width and x < b)
                drop = min(BAR + (BAR + 1) * max(under, default=0), ROOM_FOR_BARS)
                top = line.y() + line.height() + drop
                captions[item] = caption, QRectF(x, top, width, self._captions.height())

        placed = []
        for item, segments, levels in plans:
            boxes, bars = [self._box(*segment) for segment in segments], []
            for box, level, (number, _, _) in zip(boxes, levels, segments, strict=True):
                step = (ROOM_FOR_BARS - BAR) / max(1, *(other for other, _, _ in taken[number]))
                bars.append(QRectF(box.left(), box.bottom() + level * step, box.width(), BAR))
            placed.append(Placed(item, boxes, bars, *captions[item]))
        return placed

    def _is_blank(self, line: QTextLine) -> bool:
        start = line.textStart()
        ends = map(self._offsets.from_utf16, (start, start + line.textLength()))
        return not self._text[slice(*ends)].strip()

    def _lay_captions(
        self, starts: Sequence[tuple[Shown, float]]
    ) -> Iterator[tuple[Shown, str, float, float]]:
        """The words, left edge and width of each. One that would cover the next span is cut."""
        starts, metrics, free = sorted(starts, key=lambda start: start[1]), self._captions, 0.0
        shortest = metrics.horizontalAdvance("MM…")
        for item, left in starts:
            name = item.span.label + _CAPTION_ENDINGS.get(item.kind, "")
            wanted = min(metrics.horizontalAdvance(name) + 1, LONGEST_CAPTION)
            x = max(min(left, self._width - wanted - 2 * CAPTION_PADDING), free)
            limit = next((other for _, other in starts if other > max(left, x)), self._width)
            room = min(wanted, max(limit - x - 2 * CAPTION_PADDING - CAPTION_GAP, shortest))
            caption = metrics.elidedText(name, Qt.TextElideMode.ElideRight, room + 1)
            width = metrics.horizontalAdvance(caption) + 2 * CAPTION_PADDING
            free = x + width + CAPTION_GAP
            yield item, caption, x, width


def displayable(text: str) -> str:
    """One character for each character, so that no offset moves."""
    return re.sub("\r(?=\n)", "\u200b", text).translate(_STAND_INS)


def _x(line: QTextLine, position: int) -> float:
    x, _ = line.cursorToX(position)  # type: ignore[misc]
    return float(x)  # type: ignore[has-type]


def _joined(edges: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    joined: list[tuple[float, float]] = []
    for left, right in edges:
        if joined and left <= joined[-1][1] + 2:
            joined[-1] = joined[-1][0], max(right, joined[-1][1])
        else:
            joined.append((left, right))
    return joined
