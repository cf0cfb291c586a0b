"""Which field of an item is its label, which quotes its words, and which are its offsets."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Any

from cilner.formats.names import is_label_name, label_rank, plain_name, suggests
from cilner.formats.options import (
    NAME_THE_LABEL,
    NAME_THE_OFFSETS,
    NAME_THE_TYPE,
    TO_BE_NAMED,
    ReadOptions,
    option,
)
from cilner.formats.record import excerpt
from cilner.formats.spans.items import KEY, PIECES, Item, integer, is_empty
from cilner.formats.spans.offsets import (
    GOOD_FIT,
    Example,
    Fit,
    Offsets,
    Text,
    countings,
    likeliest,
    measure,
    rivals,
)
from cilner.messages import Message, Part

Sample = Sequence[tuple[Item, Text]]

_MOST_NUMBERS = 10
_ENOUGH_EDGES = 6
# The usual counting gives way to one that is itself flawed only if that fits clearly better.
_FLAWED_FIT, _CLEAR_LEAD = 0.8, 0.25
_ID = re.compile(r"[A-Za-z]{1,3}[-_]?\d+")
_VAGUE = re.compile(r"\d+|span|annotation|text", re.IGNORECASE)
# Word offsets cannot always show whether their end is inclusive. These tools' keys do.
_INCLUSIVE_KEYS = ({"tokenized_text", "ner"}, {"sentences", "ner"}, {"token_start", "token_end"})
_EXCLUSIVE_KEYS = ({"tokens", "entities", "type", "start", "end"},)


class Unreadable(Exception):
    """Says why items cannot be read as spans. The survey decides how loudly to report that."""

    def __init__(self, *parts: Part, fits: bool = False) -> None:
        self.message = Message(*parts)
        self.fits = fits
        """Whether the items do point at words of their texts."""


class Unlabelled(Unreadable):
    def __init__(self) -> None:
        cause = "its spans have no label. "
        super().__init__(cause, NAME_THE_TYPE, ", or ", NAME_THE_LABEL, fits=True)


@dataclass(frozen=True)
class Fields:
    offsets: Offsets | None
    """None for mentions, which give only their words."""
    label: str | None
    quote: str | None = None
    score: str | None = None
    fixed_label: str | None = None
    """The type of all items, where they have no `label`."""
    verdicts: tuple[str, ...] = ()
    """The fields, such as "deleted", that say whether a mark stands."""

    @cached_property
    def plain_names(self) -> tuple[str, str, str] | None:
        """The fields with the start, the end and the label, if they need no conversion."""
        offsets = self.offsets
        if (
            offsets
            and offsets.end
            and self.label
            and offsets == Offsets(offsets.start, offsets.end)
        ):
            return offsets.start, offsets.end, self.label
        return None

    def describe(self) -> str:
        offsets = self.offsets
        roles = {"label": self.label, "words": self.quote, "score": self.score}
        if offsets:
            ending = "length" if offsets.is_length else "end"
            roles = {"start": offsets.start, ending: offsets.end} | roles
        named = [f"{role} {excerpt(name)}" for role, name in roles.items() if name]
        return ", ".join([*named, f"counting {offsets.counting}" if offsets else "no offsets"])


@lru_cache(maxsize=256)
def fields_by_name(names: tuple[str, ...]) -> Fields:
    """For a tool whose spans are known to count characters, and for one span unlike the rest."""
    numbers = [name for name in names if not suggests(name, "words") and name != PIECES]
    pairs = _named_pairs(numbers) or ([("1", "2")] if "2" in names else [])
    ranked = sorted((rank, n) for n in names if (rank := label_rank(n)) is not None)
    return Fields(
        Offsets(*pairs[0]) if pairs else None,
        ranked[0][1] if ranked else "3" if "3" in names else None,
        "text" if "text" in names else None,
        _score_field(names),
    )


def _score_field(names: Collection[str]) -> str | None:
    return next((name for name in names if suggests(name, "score")), None)


def _named_pairs(names: Sequence[str]) -> list[tuple[str, str]]:
    """Fields named as a start and an end. Those that count words stand back for any others."""
    ends = [name for name in names if suggests(name, "end") or suggests(name, "length")]
    starts = [name for name in names if suggests(name, "start") and name not in ends]
    starts = starts or [name for name in names if suggests(name, "position") and name not in ends]
    pairs = [(s, e) for s in starts for e in ends if _counts_words(s) == _counts_words(e)]
    pairs = [(s, e) for s, e in pairs if s.rpartition(".")[0] == e.rpartition(".")[0]] or pairs
    pairs.sort(key=lambda p: ("end" not in p[1].lower(), "start" not in p[0].lower(), len(p[0])))
    return [pair for pair in pairs if not _counts_words(pair[0])] or pairs


def _counts_words(name: str) -> bool:
    """Of "tokens.start" only the end tells, but of "tokens.first" the rest."""
    return suggests(name if name.endswith((".first", ".last")) else name.split(".")[-1], "words")


def field_called(asked: str | None, names: Collection[str]) -> str | None:
    """The field that the user means by a name, which may leave out the path to it."""
    wanted = plain_name(asked or "")
    exact = (name for name in names if plain_name(name) == wanted)
    last = (name for name in names if plain_name(name).endswith(f".{wanted}"))
    return next(exact, None) or next(last, None) if asked else None


def first_string(value: Any) -> str | None:
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, str) else None


def quoted(value: Any) -> str | None:
    """A mark's words may be given one by one."""
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        return " ".join(dict.fromkeys(value) if len({*value}) == 1 else value)
    return first_string(value)


def find_label(items: Sequence[Item], names: Sequence[str], options: ReadOptions) -> str | None:
    """The field among `names` with few values. A name settles it where several have."""
    if asked := field_called(options.label_column, {n for item in items for n in item}):
        return asked
    # Some tools say "span" in one field, or number the type in it, and name the type in another.
    telling = [n for n in names if not all(_VAGUE.fullmatch(str(item.get(n))) for item in items)]
    if any(label_rank(name) is not None or plain_name(name) == "name" for name in telling):
        names = telling
    kinds = {name: len({repr(item.get(name)) for item in items}) for name in names}
    few = [name for name in names if kinds[name] < len(items) or len(items) < 4]
    named = sorted(
        (n for n in names if label_rank(n) is not None), key=lambda n: label_rank(n) or 0
    )
    if named:
        varied = [name for name in named if name in few and kinds[name] > 1]
        return varied[0] if varied and (label_rank(named[0]) or named[0] not in few) else named[0]
    names = [name for name in names if not suggests(name, "aside")]
    names = [name for name in names if not name.startswith(KEY)] or names
    names = [n for n in names if not all(_ID.fullmatch(str(i.get(n))) for i in items)] or names
    # A field that differs each time is an id if it has digits, but may be a type if it has none.
    plain = (n for n in names if n.isdecimal() or not any(map(str.isdigit, str(items[0].get(n)))))
    names = [name for name in names if name in few] or list(plain)
    if all(name.startswith(KEY) for name in names):
        names = [name for name in names if kinds[name] > 1] or names[-1:]
    if len(names) > 1:
        fewest = min(names, key=kinds.__getitem__)
        raise Unreadable(
            f"its type may be under any of {excerpt(names, 120)}. ",
            option(f"Take {excerpt(fewest)}", label_column=fewest),
            fits=True,
        )
    return next(iter(names), None)


class Inference:
    """Works out the `Fields` of a sample of items."""

    def __init__(self, sample: Sample, options: ReadOptions, keys: Collection[str] = ()) -> None:
        """`keys` are those of the record around the items."""
        self.sample, self.options = sample, options
        counts = Counter(name for item, _ in sample for name in item if name != PIECES)
        self.names = [str(name) for name, count in counts.items() if 2 * count >= len(sample)]
        self._keys = {*keys, *self.names}
        values = {
            name: [item[name] for item, _ in sample if not is_empty(item.get(name))]
            for name in self.names
        }
        asked = [field_called(n, self.names) for n in (options.start_column, options.end_column)]
        self._asked = asked
        self.numbers = [
            name
            for name, found in values.items()
            if 2 * sum(integer(value) is not None for value in found) >= max(len(found), 1)
            and (name in asked or not (suggests(name, "aside") or is_label_name(name)))
        ]
        self.strings = [
            name
            for name, found in values.items()
            if name not in self.numbers
            and name != _score_field(self.names)
            and (label_rank(name) is not None or any(map(first_string, found)))
        ]
        self.pairs = self._pairs()
        self.quotes = self._quotes()

    def _pairs(self) -> list[tuple[str, str]]:
        """The pairs that names or positions make offsets of."""
        start, end = self._asked
        if start and end:
            return [(start, end)]
        positions = [name for name in self.numbers if name.isdecimal()]
        pairs = _named_pairs(self.numbers)
        return pairs or ([(positions[0], positions[1])] if len(positions) == 2 else [])

    def _quotes(self) -> list[str]:
        """The fields whose values are found in their texts, most often first."""
        asked = field_called(self.options.label_column, self.names)
        shares = {
            name: sum(_is_in(item.get(name), text.text) for item, text in self.sample)
            / len(self.sample)
            for name in self.strings
            if name != asked and not (self.strings == [name] and is_label_name(name))
        }
        found = [name for name, share in shares.items() if share >= 0.6]
        # A label such as "date" may be in the text too, but it is shorter than its quote.
        return sorted(found, key=lambda name: (label_rank(name) is not None, -shares[name]))

    def mentions(self) -> Fields:
        return self._labelled(None, self.quotes[0])

    def spans(self, expected: bool) -> Fields:
        """Where spans are `expected`, damaged ones are left to the span rules."""
        expected = expected or any(self._asked)
        usual = self._usual() if expected else None
        named = "text" if "text" in self.strings else None
        for quote in dict.fromkeys([*self.quotes[:2], *([named] if named else [])]):
            if offsets := self._choose(quote, usual, expected):
                return self._labelled(offsets, quote)
        # Names may mislead, but numbers that give the quoted words do not.
        if self.quotes and (offsets := self._choose(self.quotes[0], None, expected, any_pair=True)):
            return self._labelled(offsets, self.quotes[0])
        # Words that are in the text, but not at these offsets, speak against every reading.
        offsets = self._choose(None, usual, expected) if usual or not self.quotes else None
        if offsets and not (offsets.first and self._may_count_words(offsets)):
            return self._labelled(offsets, named)
        if usual and not self._is_nonsense(usual, named):
            return self._labelled(usual, named)
        if usual and not self.quotes and self._may_count_words(usual):
            raise Unreadable(
                "its offsets seem to count words, not characters. ",
                option("Read them so", offsets="words"),
                ", or ",
                option("with the last word included", offsets="words-inclusive"),
            )
        counting = option("say what they count, such as words-inclusive,", offsets=TO_BE_NAMED)
        raise Unreadable("its offsets do not fit the text. ", NAME_THE_OFFSETS, ", or ", counting)

    def _usual(self) -> Offsets | None:
        """What the names and options say, whatever the values."""
        if not self.pairs:
            return None
        start, end = self.pairs[0]
        is_length = suggests(end, "length")
        if self.options.offsets:
            candidates = countings(start, end, ("characters", "words", "bytes"), is_length)
            asked = (c for c in candidates if c.counting == self.options.offsets)
            return replace(next(asked), is_length=is_length)
        if _counts_words(start) or all(text.is_joined for _, text in self.sample):
            return None
        unit = "bytes" if suggests(start, "bytes") else "characters"
        return Offsets(start, end, unit, is_length=is_length)

    def _candidates(self, quote: str | None, expected: bool, any_pair: bool) -> list[Offsets]:
        listed = any(text.tokens is not None for _, text in self.sample)
        pairs: list[tuple[str, str | None]] = [*self.pairs]
        if any_pair or not pairs:
            pairs += permutations(self.numbers[:_MOST_NUMBERS], 2)
            pairs += [(name, None) for name in self.numbers[:_MOST_NUMBERS] if quote]
        found = []
        for start, end in pairs:
            units = ["characters"]
            if not all(text.text.isascii() for _, text in self.sample):
                units.append("bytes")
            if end and _counts_words(start):
                units = ["words"]
            elif end and (quote or self.options.offsets or (listed and expected)):
                units.append("words")
            length = bool(end and suggests(end, "length"))
            may_be_length = length or not (end and suggests(end, "end"))
            ways = countings(start, end, units, may_be_length)
            found += [way for way in ways if way.is_length or not length]
        asked_start, asked_end = self._asked
        return [
            way
            for way in found
            if self.options.offsets in (None, way.counting)
            and asked_start in (None, way.start)
            and asked_end in (None, way.end)
        ]

    def _examples(self, quote: str | None) -> list[Example]:
        return [
            Example(item, text, quoted(item.get(quote)) if quote else None)
            for item, text in self.sample
            if PIECES not in item
        ] or [Example(item, text, None) for item, text in self.sample]

    def _choose(
        self, quote: str | None, usual: Offsets | None, expected: bool, any_pair: bool = False
    ) -> Offsets | None:
        if usual and self.options.offsets:
            return usual
        examples = self._examples(quote)
        fits = [measure(way, examples) for way in self._candidates(quote, expected, any_pair)]
        close = rivals(fits, examples)
        if not close or not (expected or quote or self._is_past_chance(close[0], examples)):
            return None
        words = [fit for fit in close if fit.offsets.unit == "words"]
        if usual and not words:
            # One span that is off is a slip, which the span rules mend and report.
            own = next((fit for fit in fits if fit.offsets == usual), close[0])
            empty = sum(found is not None and found[0] == found[1] for found in own.ranges)
            lead = close[0].score - own.score
            is_rival = any(own.ranges == fit.ranges for fit in close)
            is_fair = lead <= 0 or (lead < _CLEAR_LEAD and close[0].score < _FLAWED_FIT)
            if len(examples) == 1 or (empty < 2 and (is_rival or is_fair)):
                return usual
        if len(close) == 1:
            return close[0].offsets
        if best := likeliest(close, examples):
            return best.offsets
        if known := self._known_convention(fits, close):
            return known
        raise _ambiguous(close[0], close[1], examples)

    def _is_past_chance(self, fit: Fit, examples: Sequence[Example]) -> bool:
        """Any two numbers, such as prices, fall on the edges of words now and then."""
        edges = {
            edge
            for found, example in zip(fit.ranges, examples, strict=True)
            for edge in found or ()
            if 0 < edge < len(example.text.text.rstrip())
        }
        if fit.score <= 0.9 or len(edges) < min(len(examples) / 4, _ENOUGH_EDGES):
            return False
        if len(edges) >= _ENOUGH_EDGES // (2 if self.pairs else 1):
            return True
        if not self.strings or fit.offsets.counting != "characters":
            return False
        named = {"start_column": fit.offsets.start, "end_column": fit.offsets.end}
        advice = option("Read them as offsets", **named)
        raise Unreadable(f"{excerpt([*named.values()])} fit words. ", advice, fits=True)

    def _known_convention(self, fits: Sequence[Fit], close: Sequence[Fit]) -> Offsets | None:
        results = {fit.ranges for fit in close}
        for inclusive, conventions in ((True, _INCLUSIVE_KEYS), (False, _EXCLUSIVE_KEYS)):
            if any(keys <= self._keys for keys in conventions):
                for way in (fit.offsets for fit in fits if fit.ranges in results):
                    if way.unit == "words" and way.inclusive == inclusive and not way.is_rare:
                        return way
        return None

    def _is_nonsense(self, usual: Offsets, quote: str | None) -> bool:
        """Whether too many spans are off for slips. Those outside the text get their own error."""
        examples = self._examples(None)
        if quote or len(examples) < 2 or (score := measure(usual, examples).score) >= GOOD_FIT:
            return False
        if score >= 0.4 or self._may_count_words(usual):
            return self._may_count_words(usual)
        ranges = [(usual.place(example), example.text) for example in examples]
        return sum(found is not None and text.holds(*found) for found, text in ranges) >= 5

    def _may_count_words(self, offsets: Offsets) -> bool:
        """Whether numbers taken for characters are all small enough to count words."""
        ways = countings(offsets.start, offsets.end, ["words"], False)
        is_open = offsets.unit != "words" and not self.options.offsets
        return is_open and any(measure(way, self._examples(None)).score >= GOOD_FIT for way in ways)

    def _labelled(self, offsets: Offsets | None, quote: str | None) -> Fields:
        names = [name for name in self.strings if name != quote]
        if offsets:  # a range written as "0-9" is a string too
            names = [name for name in names if not offsets.start.startswith(f"{name}.")]
        names = [name for name in names if name not in self.quotes] or names
        label = find_label([item for item, _ in self.sample], names, self.options)
        if self.options.label_column and not field_called(self.options.label_column, self.names):
            asked = excerpt(self.options.label_column)
            cause = f"it has no field {asked} among {excerpt(self.names, 120)}. Correct the name"
            raise Unreadable(cause, fits=True)
        if label is None and not self.options.label:
            raise Unlabelled
        fixed = None if label else self.options.label
        names = [*dict.fromkeys(str(name) for item, _ in self.sample for name in item)]
        verdicts = tuple(n for n in names if suggests(n, "withdrawn") or suggests(n, "confirmed"))
        return Fields(offsets, label, quote, _score_field(self.names), fixed, verdicts)


def _is_in(value: Any, text: str) -> bool:
    """Whether a value quotes a part of the text. It may list several, with commas."""
    words = (first_string(value) or "").strip().removeprefix("##")
    if not any(map(str.isalnum, words)) or (len(words) < 2 and words.isascii()):
        return False
    if words in text:
        return True
    short = "".join(text[:100_000].casefold().split())
    return "".join(words.partition(",")[0].casefold().split()) in short and len(words) > 4


def _ambiguous(one: Fit, other: Fit, examples: Sequence[Example]) -> Unreadable:
    example, *ranges = next(
        row for row in zip(examples, one.ranges, other.ranges, strict=True) if row[1] != row[2]
    )
    choices = []
    for verb, fit, found in zip(("Read", "read"), (one, other), ranges, strict=True):
        way: dict[str, Any] = {"offsets": fit.offsets.counting}
        if (one.offsets.start, one.offsets.end) != (other.offsets.start, other.offsets.end):
            way |= {"start_column": fit.offsets.start, "end_column": fit.offsets.end or False}
        words = example.text.text[slice(*found)] if found else ""
        choices.append(option(f"{verb} it as {excerpt(words)}", **way))
    cause = f"its offsets fit in two ways, as in {excerpt(example.item, 80)}. "
    return Unreadable(cause, choices[0], ", or ", choices[1], fits=True)
