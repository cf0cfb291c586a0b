"""Strings that list mentions without offsets, such as "PER: Ann | LOC: Oslo"."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_LONGEST = 1000
_SAMPLE = 40
_TYPE = re.compile(r"[^\W\d][\w./&'-]*(?: [\w./&'-]+){0,3}")
_CAPITALS = r"[A-Z][A-Z_-]+"
# Of ways that explain the strings equally well, the first is taken.
_BETWEEN = (
    r"[|;\n；]",
    r"[;\n；]",
    r"[|;\n；]|[,，](?=[^,:=]{1,80}[:=：])",
    r"[|;\n；,，、]",
    r"(?<=[)\]])[\s,;|]+",
    r"(?<=>)[\s,;|]+(?=<)",
    r"\s[&/+]\s",
)
_WITHIN = (
    r"(.+?)\s*(?:::?|：|=>?|->|→|<>|\t)\s*(.+)",
    r"(.+)\s*(?::|：|=)\s*(.+)",
    r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]",
    r"[(\[]([^()\[\]]+)[)\]]\s*(.+)",
    r"(.+)(?:[/|#]|\s[-–]\s)(.+)",
    r"[(\[]?+(.+),\s*([^,()\[\]]+)[)\]]?",
    r"<(\w+)>(.+)</\w+>",
    rf"(.+?)[\s_-]({_CAPITALS})",
    rf"({_CAPITALS}) (.+)",
)


class Listing(NamedTuple):
    between: re.Pattern[str]
    """What parts one mention from the next."""
    within: re.Pattern[str]
    """Its two groups are a mention's words and its type, in either order."""

    def items(self, listing: str) -> Iterator[dict[str, str]]:
        for part in _parts(self.between, listing):
            match = self.within.fullmatch(part)
            yield {"1": match[1].strip(), "2": match[2].strip()} if match else {"1": part}


def find_listing(sample: Sequence[tuple[str, str]]) -> Listing:
    """The way to cut these strings that most often gives a type, and words of the text beside."""
    sample = [(listing[:_LONGEST], text.casefold()) for listing, text in sample[:_SAMPLE]]
    merits = {}
    for between in map(re.compile, _BETWEEN):
        parts = [(part, text) for listing, text in sample for part in _parts(between, listing)]
        for within in map(re.compile, _WITHIN):
            sound = sum(_is_sound(within.fullmatch(part), text) for part, text in parts)
            merits[Listing(between, within)] = sound and 2 * sound - len(parts)
    return max(merits, key=merits.__getitem__)


def _parts(between: re.Pattern[str], listing: str) -> list[str]:
    return [part.strip()[:_LONGEST] for part in between.split(listing) if part.strip()]


def _is_sound(match: re.Match[str] | None, text: str) -> bool:
    one, other = (match[1].strip(), match[2].strip()) if match else ("", "")
    return any(
        _TYPE.fullmatch(label) and all(w.strip() in text for w in words.casefold().split(","))
        for label, words in ((one, other), (other, one))
    )
