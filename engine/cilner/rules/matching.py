"""Finding the phrases of rules in a text, and applying them to a model's spans."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import regex

from cilner.data import Span
from cilner.text.words import UNSPACED

Action = Literal["always", "never"]
RULE_SCORE = 1.0

# Unlike `split_words`, letters and digits stay together, so that a rule for "k" leaves "k2" alone.
# The two kana length marks belong to no script, and soft hyphens and joiners end no word.
_SPACED = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}\u30fc\uff70]]"
_WORD = regex.compile(
    rf"{_SPACED}+(?:[\xad\u200c\u200d]+{_SPACED}+)*|[^\s\p{{Cf}}]\p{{M}}*", regex.VERSION1
)
_PLAIN_FORMS = str.maketrans("‘’‐‑", "''--", "\xad")


@dataclass(frozen=True, slots=True)
class Rule:
    """A phrase that is always, or never, an entity of the type `label`."""

    action: Action
    label: str
    phrase: str
    match_case: bool = False

    @property
    def key(self) -> str:
        """The phrase's words. The spaces between them play no part in matching."""
        return " ".join(split_phrase(self.phrase, self.match_case))


class RuleMatch(Span):
    """A candidate that an "always" rule made. It wins over any of the model's."""

    __slots__ = ()


def normalise(text: str) -> str:
    """The text with single spaces, composed accents, and plain apostrophes and hyphens."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)
    return " ".join(text.split())


def fold(text: str) -> str:
    """`normalise`, without regard to case. The Turkish dotted capital I counts as a plain one."""
    return normalise(text).replace("İ", "i").casefold()


def split_phrase(phrase: str, match_case: bool = False) -> list[str]:
    """A phrase's words and punctuation. In scripts without spaces, each character is a word."""
    return _WORD.findall(normalise(phrase) if match_case else fold(phrase))


def _is_same_case(phrase: str, text: str) -> bool:
    return phrase == text or split_phrase(phrase, True) == split_phrase(text, True)


class RuleSet:
    """Rules, oldest first, indexed so that the time to match does not grow with their number."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self.labels = tuple(dict.fromkeys(r.label for r in self.rules if r.action == "always"))
        """The types that these rules can add."""
        self._by_phrase: dict[str, list[Rule]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        # For one phrase, a rule that matches case comes first, and then the newer one.
        for rule in sorted(self.rules, key=lambda rule: rule.match_case)[::-1]:
            if words := split_phrase(rule.phrase):
                self._by_phrase[" ".join(words)].append(rule)
                self._lengths[words[0]].add(len(words))

    def __len__(self) -> int:
        return len(self.rules)

    def find(self, text: str) -> Iterator[tuple[int, int, Rule]]:
        """Where each rule's phrase stands as whole words. At one place, the stronger is first."""
        if self._lengths.keys().isdisjoint(split_phrase(text)):
            return
        places = list(_WORD.finditer(text))
        words = [fold(place[0]) for place in places]
        for first, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                if first + length > len(words):
                    continue
                start, end = places[first].start(), places[first + length - 1].end()
                for rule in self._by_phrase.get(" ".join(words[first : first + length]), ()):
                    if not rule.match_case or _is_same_case(rule.phrase, text[start:end]):
                        yield start, end, rule

    def apply(self, text: str, candidates: Iterable[Span]) -> list[Span]:
        """Adds a span for each "always" phrase, and drops a type's spans in its "never" phrases."""
        actions: dict[tuple[int, int, str], Action] = {}
        for start, end, rule in self.find(text):
            actions.setdefault((start, end, rule.label), rule.action)
        if not actions:
            return list(candidates)
        # For each offset inside a "never" phrase, where the longest such phrase ends.
        barred: dict[tuple[int, str], int] = {}
        for (start, end, label), action in actions.items():
            if action == "never":
                for offset in range(start, end):
                    barred[offset, label] = max(end, barred.get((offset, label), 0))
        added = [RuleMatch(*key, RULE_SCORE) for key, act in actions.items() if act == "always"]
        guessed = (span for span in candidates if span.key not in actions)
        return [s for s in (*added, *guessed) if s.end > barred.get((s.start, s.label), 0)]
