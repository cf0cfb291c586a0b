"""Looks at every key of a file's records, so that no annotation is passed over in silence."""

import re
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import Any

from cilner.errors import InputError
from cilner.formats.inline import find_markup, markup_note, unknown_markup, unknown_markup_note
from cilner.formats.names import label_rank, plain_name, suggests
from cilner.formats.options import AS_TEXTS, Note, OnNote, ReadOptions, option
from cilner.formats.record import excerpt
from cilner.formats.spans.entries import Entry
from cilner.formats.spans.finders import (
    Finder,
    MarkupFinder,
    SpanFinder,
    TagFinder,
    as_list,
    side_by_side,
)
from cilner.formats.spans.items import Item, as_data, is_empty, row_item
from cilner.formats.spans.judging import (
    NAMES_WORDS,
    SPAN_KEYS,
    TAG_KEYS,
    Suspicion,
    Verdict,
    judge_key,
    judge_lists,
    judge_rows,
)
from cilner.formats.spans.offsets import Text
from cilner.messages import Message

_VALUES = 100
"""How many values of a key it takes to judge it for good."""
_ROWS: tuple[str, ...] = ()
"""Stands for the keys of records that are each one mark."""


class Survey:
    """Is shown a file's records a block at a time, and keeps the finders for them."""

    def __init__(self, name: str, options: ReadOptions, on_note: OnNote, noun: str) -> None:
        """`noun` is what the file has: "column" or "key"."""
        self._name, self._options, self._on_note, self._noun = name, options, on_note, noun
        self._asked = {plain_name(key) for key in options.span_columns or ()}
        self._samples: dict[tuple[str, object], list[tuple[Any, Entry]]] = {}
        self._verdicts: dict[tuple[str, ...], tuple[Verdict, Entry]] = {}
        self._keys: dict[str, Any] = {}
        self._said: set[object] = set()
        self.finders: list[Finder] = []

    @property
    def rows(self) -> SpanFinder | None:
        """The finder of a file in which each record is one mark."""
        first = self.finders[0] if self.finders else None
        return first if isinstance(first, SpanFinder) and first.keys == _ROWS else None

    def look(self, entries: Sequence[Entry]) -> None:
        if not entries or self.rows:
            return
        keys: dict[str, Any] = {}
        for entry in entries:
            keys |= entry.fields
        is_new = not keys.keys() <= self._keys.keys()
        self._keys |= keys
        for key in keys:
            is_new |= self._is_open(key) and self._look_at_key(key, entries)
        if is_new and not any(finder.rank < 4 for finder in self._found()):
            self._look_across_keys(entries, list(keys))
        self._choose()
        self._report()

    def finish(self) -> None:
        """Raises if the user named a key that no record had."""
        names = {plain_name(str(key)) for key in self._keys}
        options = self._options
        columns = (options.start_column, options.end_column, options.label_column)
        missing = self._asked - names or (not self.finders and {*filter(None, columns)})
        if missing and self._keys:
            raise InputError(
                f"{self._name}: no marks were found under {excerpt(min(missing))}. The "
                f"{self._noun}s are {excerpt(list(self._keys), 200)}. Check the name."
            )

    def _is_open(self, key: Any) -> bool:
        if not isinstance(key, str):
            return False
        if self._asked:
            return plain_name(key) in self._asked
        if suggests(key, "links"):  # beside entities, these only repeat or join them
            others = (str(other) for other in self._keys if not suggests(str(other), "links"))
            return not any(suggests(k, "annotation") or suggests(k, "tags") for k in others)
        return not suggests(key, "structure")

    def _look_at_key(self, key: str, entries: Sequence[Entry]) -> bool:
        """Judges a key again while it has shown few values, or when it shows another kind."""
        grown: dict[object, list[tuple[Any, Entry]]] = {}
        for entry in entries:
            value = entry.fields.get(key)
            if value and key != entry.key and key != entry.words_key:
                kind = _kind(value)
                sample = self._samples.setdefault((key, kind), [])
                if len(sample) < _VALUES and not is_empty(value):
                    sample.append((value, entry))
                    grown[kind] = sample
        for kind, sample in grown.items():
            value, entry = sample[0]
            if kind is None and key in SPAN_KEYS:
                entry.context.list_in(entry.fields, key)
            verdict = None if kind is None else judge_key(key, sample, self._options)
            earlier = self._verdicts.get((key,), (None,))[0]
            is_other_kind = self._samples[key, kind][0][1] is not self._judged_on(key)
            if earlier is None or not is_other_kind or _weight(verdict) > _weight(earlier):
                self._verdicts[key,] = verdict, entry
        return bool(grown)

    def _judged_on(self, key: str) -> Entry | None:
        return self._verdicts.get((key,), (None, None))[1]

    def _look_across_keys(self, entries: Sequence[Entry], keys: list[str]) -> None:
        options = self._options
        filled = {key for key, _ in self._samples} | {k for k in keys if suggests(str(k), "start")}
        keys = [key for key in keys if key in filled]
        telling = [k for k in keys if label_rank(k) is not None or suggests(k, "start")] or keys
        shown = (e for e in entries if not all(is_empty(e.fields.get(key)) for key in telling))
        sample = list(islice(shown, _VALUES))
        if lists := _even_lists(keys, sample):
            values = [(side_by_side(entry.fields, lists), entry) for entry in sample]
            self._verdicts[lists] = judge_lists(lists, values, options), sample[0]
        is_listed = bool(lists) and self._verdicts[lists][0] not in (None, NAMES_WORDS)
        if len(keys) > 1 and sample and not self._asked and not is_listed:
            texts = accumulate((entry.text for entry in sample), _own_or_above)
            rows = list(zip(map(self.item_of, sample), texts, strict=True))
            self._verdicts[_ROWS] = judge_rows(rows, options), sample[0]
        is_plain = not any(suggests(str(k), "annotation") for k in {*self._keys} - {entries[0].key})
        if (is_plain or self._asked) and not self._found() and not entries[0].text.is_joined:
            self._look_at_texts(entries[: 2 * _VALUES])

    def _look_at_texts(self, entries: Sequence[Entry]) -> None:
        key, texts = (entries[0].key,), [entry.text.text for entry in entries]
        markup = find_markup(texts, asked=plain_name(key[0]) in self._asked)
        data = [t for t in texts if re.match(r"\s*\[?\{.{2}", t) and as_data(t) != t]
        if markup and markup.is_certain:
            self._verdicts[key] = MarkupFinder(key, markup, True), entries[0]
            self._say(markup_note(self._name, markup, AS_TEXTS))
        elif markup:
            self._say(markup_note(self._name, markup, option("read them", span_columns=[*key])))
        elif example := unknown_markup(texts):
            self._say(unknown_markup_note(self._name, example))
        elif 4 * len(data) >= len(texts):
            cause = f"texts such as {excerpt(data[0])} are data. If they hold annotation, put it "
            self._say(Note(self._name, "warning", f"{cause}in the record of the text it is about"))

    @staticmethod
    def item_of(entry: Entry) -> Item:
        """A record that is itself one mark."""
        unwanted = (entry.key, entry.words_key, "meta")
        words = f"{entry.words_key}".partition(".")[0] + "."  # starts each field of listed words
        own = (
            key for key in entry.fields if key not in unwanted and not str(key).startswith(words)
        )
        return row_item({key: entry.fields[key] for key in own})

    def _found(self) -> list[Finder]:
        return [verdict for verdict, _ in self._verdicts.values() if isinstance(verdict, Finder)]

    def _choose(self) -> None:
        """All keys of the most exact kind are read, but of several sets of tags only one."""
        found = self._found()
        if not self._asked:  # guesses must not pass for people's marks
            own = [finder for finder in found if not _holds_guesses(finder)]
            found = own or [f for f in found if isinstance(f, SpanFinder) and f.fields.score]
        best = [finder for finder in found if finder.rank == min(f.rank for f in found)]
        if across := [finder for finder in best if len(finder.keys) != 1]:
            best = across[:1]
        elif self._asked:
            best = found
        elif best and isinstance(best[0], TagFinder):
            order = [*TAG_KEYS, *(finder.keys[0] for finder in best)]
            best = [min(best, key=lambda finder: order.index(finder.keys[0]))]
        self.finders = best

    def _report(self) -> None:
        used = {key for finder in self.finders for key in finder.keys}
        is_across = any(len(finder.keys) != 1 for finder in self.finders)
        by_weight = sorted(
            self._verdicts.items(), key=lambda pair: -len(pair[0]) if pair[0] else -9
        )
        for keys, (verdict, entry) in by_weight:
            where = self._where(keys)
            if verdict in self.finders:
                self._explain(where, verdict)
            elif verdict in (None, NAMES_WORDS) or (
                is_across and (self.rows or used.issuperset(keys))
            ):
                continue
            elif isinstance(verdict, Suspicion):
                parts = f"{where} may be annotation, but ", verdict.message, ", or ", AS_TEXTS
                if verdict.is_certain and (not self.finders or self._asked):
                    raise entry.context.error(*parts, ".")
                if verdict.is_certain or not self.finders or suggests("".join(keys), "annotation"):
                    message = Message(
                        f"no marks are read from {where}: ", verdict.message, ", or ", AS_TEXTS
                    )
                    self._say(Note(self._name, "warning", message), keys)
            elif not self.finders:
                advice = option("read them as marks", span_columns=[*keys])
                cause = f"{where} seems to hold a model's guesses. If people checked them, "
                self._say(Note(self._name, "warning", Message(cause, advice)))
            else:
                read = self._where(tuple(sorted(used)))
                self._say(Note(self._name, "skipped", f"{where} also holds marks; {read} is read"))
        naming = [keys[0] for keys, (v, _) in self._verdicts.items() if keys and v is NAMES_WORDS]
        if naming and not self.finders and not self._verdicts.get(_ROWS, (None,))[0]:
            where = self._where(tuple(naming))
            advice = option("read them as marks", span_columns=naming)
            message = Message(
                f"words of the text are named in {where}. If they are entities, ", advice
            )
            self._say(Note(self._name, "warning", message))

    def _explain(self, where: str, finder: Finder) -> None:
        message = f"the marks are in {where} ({finder.describe()})"
        offsets = finder.fields.offsets if isinstance(finder, SpanFinder) else None
        if isinstance(finder, SpanFinder) and not offsets:
            message += ". Each place where a mention's words stand is marked"
            self._say(Note(self._name, "assumed", message))
        elif (len(self.finders) > 1 and not self._asked) or (
            offsets and offsets.counting not in ("characters", self._options.offsets)
        ):
            self._say(Note(self._name, "assumed", message))
        elif self._options.explain:
            self._say(Note(self._name, "read", message))

    def _where(self, keys: tuple[str, ...]) -> str:
        if not keys:
            return "each row" if self._noun == "column" else "each record"
        return f"the {self._noun}{'s' * (len(keys) > 1)} {', '.join(map(excerpt, keys))}"

    def _say(self, note: Note, about: object = None) -> None:
        about = note.message if about is None else about
        if about not in self._said:
            self._said.add(about)
            self._on_note(note)


def _own_or_above(above: Text, own: Text) -> Text:
    """A merged cell has its text only in the first of its rows."""
    return own if own.text.strip() else above


def _kind(value: Any) -> object:
    """Values of one kind are judged together. Numbers are of none."""
    if type(value) is str:
        return "data" if value[0] in "[{(" else "text"
    if isinstance(value, list | tuple):
        return "words" if type(value[0]) in (str, int) else "objects"
    return "object" if isinstance(value, dict) else None


def _holds_guesses(finder: Finder) -> bool:
    return any(suggests(key, "guesses") for key in finder.keys)


def _weight(verdict: Verdict) -> int:
    if isinstance(verdict, Suspicion):
        return 1 + verdict.is_certain
    return 0 if verdict is None else 3


def _lists_scalars(key: str, entry: Entry) -> bool:
    """Whether it lists strings or whole numbers, and not one for each word."""
    value = entry.fields.get(key)
    if not (isinstance(value, list) and value):
        return False
    return type(value[0]) in (str, int) and len(value) < len(entry.text.token_ranges)


def _even_lists(keys: Sequence[str], entries: Sequence[Entry]) -> tuple[str, ...]:
    """The keys whose lists are as long as a list of labels or starts, in every record."""
    lengths = {
        key: [len(as_list(entry.fields.get(key)) or ()) for entry in entries]
        for key in keys
        if any(suggests(key, role) for role in ("start", "end", "length", "annotation", "mention"))
        or label_rank(key) is not None
        or any(_lists_scalars(key, entry) for entry in entries)
    }
    groups = [tuple(k for k in lengths if lengths[k] == sizes) for sizes in lengths.values()]
    is_listed = {
        key: max(sizes, default=0) > 1 or any(isinstance(e.fields.get(key), list) for e in entries)
        for key, sizes in lengths.items()
    }
    groups = [group for group in groups if len(group) > 1 and is_listed[group[0]]]
    # The fields of a list of words are even too, and hold offsets and parts of speech.
    groups = [g for g in groups if "." not in g[0] or suggests(" ".join(g), "annotation")]
    return max(groups, key=len, default=())
