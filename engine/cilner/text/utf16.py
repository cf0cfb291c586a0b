"""Between code-point offsets and the UTF-16 positions of Qt and JavaScript."""

import re
from bisect import bisect_left

__all__ = ["Utf16Offsets"]

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Utf16Offsets:
    """Converts offsets into one text. Build it once for a text: each conversion is a bisection."""

    def __init__(self, text: str) -> None:
        self._points = [match.start() for match in _ASTRAL.finditer(text)]
        self._units = [point + before for before, point in enumerate(self._points)]

    @property
    def differ(self) -> bool:
        """Whether the text has a character, such as an emoji, that takes two UTF-16 units."""
        return bool(self._points)

    def to_utf16(self, offset: int) -> int:
        return offset + bisect_left(self._points, offset)

    def from_utf16(self, position: int) -> int:
        """A position between the two halves of a character goes to that character's start."""
        return position - bisect_left(self._units, position)
