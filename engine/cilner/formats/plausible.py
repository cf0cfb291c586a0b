"""The last guard, for any format: a result that nobody can have meant."""

import re
from collections import Counter
from collections.abc import Collection

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats.options import (
    AS_TEXTS,
    NAME_THE_LABEL,
    TO_BE_NAMED,
    Note,
    OnNote,
    ReadOptions,
    option,
)
from cilner.formats.record import excerpt
from cilner.messages import Message
from cilner.text.tags import split_tag

_MARKUP = re.compile(r"\(\w+\*\)?|\*\)|[:=].*|.*[|+;](?:[BILEUS]-.*|O)")
_ENOUGH_MARKS = 500
_SUSPECT_TYPES = 8
# One example for each type of a fine-grained scheme can be meant, so fewer get only a warning.
_IMPOSSIBLE_TYPES = 100


class Plausibility:
    """Judges the labels of a file's first marks."""

    def __init__(self, name: str, options: ReadOptions, on_note: OnNote) -> None:
        self._name, self._on_note = name, on_note
        self._labels: Counter[str] = Counter()
        self._count = self._own_words = self._refused = 0
        self._is_open = not (options.label_column or options.texts_only)

    def pass_on(self, note: Note) -> None:
        self._refused += note.kind == "refused"
        self._on_note(note)

    def add(self, document: Document) -> None:
        if self._is_open and document.spans:
            for span in document.spans:
                self._labels[span.label] += 1
                self._own_words += document.text[span.start : span.end] == span.label
            self._count += len(document.spans)
            if self._count >= _ENOUGH_MARKS:
                self.judge()

    def judge(self) -> None:
        labels, count = self._labels, self._count
        is_open, self._is_open = self._is_open, False
        if is_open and self._refused > max(count, 2):
            cause = f"most of its first marks were refused ({self._refused:,} against {count:,}). "
            check = "Check which fields hold the text and the type, or "
            self._on_note(Note(self._name, "warning", Message(cause, check, AS_TEXTS)))
        if not (is_open and count):
            return
        some = excerpt(list(labels)[:4], 100)
        advice = "If that is not meant, ", NAME_THE_LABEL, ", or ", AS_TEXTS
        is_many = len(labels) >= max(0.8 * count, _SUSPECT_TYPES)
        if is_many or self._own_words > max(count / 2, 1):
            cause = f"its {count:,} marks would bring {len(labels):,} types, such as {some}. "
            if len(labels) >= _IMPOSSIBLE_TYPES or self._own_words > count / 2:
                raise InputError(Message(f"{self._name}: ", cause, *advice, "."))
            self._on_note(Note(self._name, "warning", Message(cause, *advice)))
        elif odd := [label for label in labels if _MARKUP.fullmatch(label)]:
            cause = f"{self._name}: {excerpt(odd[0])} is a piece of markup, and no type. "
            raise InputError(Message(cause, "Write tags as O, B-PER and I-PER, or ", AS_TEXTS, "."))
        elif {split_tag(label)[0] for label in labels} >= {"B", "I"} or _differ_by_role(labels):
            message = f"types such as {some} look like tags. Give one span for each whole entity"
            self._on_note(Note(self._name, "warning", message))
        elif {label.casefold() for label in labels} <= {"true", "false", "yes", "no"}:
            cause = f"{self._name}: its types are {some}. Put the name of the type in their place"
            raise InputError(Message(cause, ", or ", NAME_THE_LABEL, "."))
        elif all(label.isdecimal() for label in labels):
            names = option("List their names in order, from 0,", tag_names=TO_BE_NAMED)
            cause = f"its types are numbers, such as {some}. "
            self._on_note(Note(self._name, "warning", Message(cause, names)))


def _differ_by_role(labels: Collection[str]) -> bool:
    """Whether two are the same but for a B and an I, as PER~B and PER~I are."""
    pairs = ((label, at.start()) for label in labels for at in re.finditer(r"\bB|B\b", label))
    return any(f"{label[:at]}I{label[at + 1 :]}" in labels for label, at in pairs)
