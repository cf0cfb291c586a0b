"""The ways in which files spell tags, each turned into O, B-PER and the like."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from cilner.errors import InputError
from cilner.formats.options import NAME_THE_TYPE, TO_BE_NAMED, ReadOptions, option
from cilner.formats.record import excerpt
from cilner.messages import Message
from cilner.text.tags import OUTSIDE, split_tag

_ROLES = frozenset("BIMLEUS")
_SUFFIXED = re.compile(r"(.+)[-_:./]([BIMLEUS])")
_PREFIXED = re.compile(r"([BI])(?:(?<=B)egin|(?<=I)nside)?[-_:./](.+)", re.IGNORECASE)
_NO_ENTITY = {"", "o", "_", "-", "other", "others", "none", "out", "outside", "na", "n/a", "null"}


@dataclass(frozen=True, slots=True)
class Spelling:
    outside: str = OUTSIDE
    """What the file has for "no entity"."""
    style: str = "prefix"
    """prefix (B-PER), loose (b-PER or B:PER), suffix (PER-B), bare (PER) or untyped (B)."""

    def standard(self, tag: str) -> str:
        return _standard(self.outside, self.style, tag)

    def named(self, tag: str, options: ReadOptions, place: str) -> str:
        """A standard tag, with the names that only the user can give."""
        if tag.isdecimal() and (options.tag_names or tag != "0"):
            return _numbered(tag, options, place)
        if tag == "0":
            return OUTSIDE
        if self.style != "untyped" or tag not in _ROLES:
            return self.standard(tag)
        if not options.label:
            cause = f"{place}: tags such as {tag} say where entities are, but not what they are. "
            raise InputError(Message(cause, NAME_THE_TYPE, "."))
        return f"{tag}-{options.label}"


@lru_cache(maxsize=4096)
def _standard(outside: str, style: str, tag: str) -> str:
    if tag in (outside, "o"):
        return OUTSIDE
    if style == "untyped" and tag in _ROLES:
        return f"{tag}-?"
    if style == "suffix" and (match := _SUFFIXED.fullmatch(tag)):
        return f"{match[2]}-{match[1]}"
    if style in ("prefix", "loose") and (match := _PREFIXED.fullmatch(tag)):
        return f"{match[1].upper()}-{match[2]}"
    return tag


def find_spelling(tags: Iterable[str]) -> Spelling:
    """A label such as OTHER means "no entity" only where there is no O, and it is the commonest."""
    counts = Counter(tags)
    outside = OUTSIDE
    if counts and OUTSIDE not in counts:
        commonest = counts.most_common(1)[0][1]
        usual = (t for t, n in counts.most_common(3) if 2 * n >= commonest)
        nothing = _NO_ENTITY | ({"0"} if any(split_tag(tag)[0] for tag in counts) else set())
        outside = next((tag for tag in usual if tag.casefold() in nothing), OUTSIDE)
    labels = [tag for tag in counts.elements() if tag not in (outside, "_", "-", "0", "o")]
    kinds = set(labels)
    is_tagged = outside in counts
    if kinds <= _ROLES and (kinds >= {"B", "I"} or (is_tagged and not kinds.isdisjoint("BI"))):
        return Spelling(outside, "untyped")
    styles = {
        "prefix": {tag for tag in kinds if split_tag(tag)[0]},
        "loose": {tag for tag in kinds if _PREFIXED.fullmatch(tag)},
        "suffix": {tag for tag in kinds if _SUFFIXED.fullmatch(tag)},
    }
    if not is_tagged:  # codes such as SHIRT-L are no tags
        roles = {tag[-1] for tag in styles["suffix"]} | {tag[0] for tag in styles["loose"]}
        styles = styles if roles >= {"B", "I"} else {"prefix": styles["prefix"]}
    fitting = (
        name for name, fit in styles.items() if 2 * sum(counts[t] for t in fit) >= len(labels)
    )
    return Spelling(outside, next(fitting, "bare") if labels else "bare")


def tag_share(tags: Iterable[str]) -> float:
    """The share that are O or have a role, in whichever spelling fits them."""
    counts = Counter(tags)
    spelling = find_spelling(counts.elements())
    if spelling.outside != OUTSIDE and spelling.style == "bare":
        return 0  # any column may be full of "none"
    known = (n for tag, n in counts.items() if split_tag(spelling.standard(tag))[0])
    return sum(known) / max(counts.total(), 1)


def _numbered(number: str, options: ReadOptions, place: str) -> str:
    names = options.tag_names
    if not (names and len(number) < 9 and int(number) < len(names)):
        raise InputError(
            Message(
                f"{place}: the tag {excerpt(number)} is a number without a name. ",
                option("List all tags in order, as in O,B-PER,I-PER,", tag_names=TO_BE_NAMED),
                ".",
            )
        )
    tag = names[int(number)]
    return tag if tag.isdecimal() else _spelling_of(names).named(tag, options, place)


@lru_cache(maxsize=8)
def _spelling_of(names: tuple[str, ...]) -> Spelling:
    return find_spelling(names)
