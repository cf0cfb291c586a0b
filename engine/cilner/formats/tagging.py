"""The ways in which files spell tags, each turned into O, B-PER and the like."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from cilner.errors import InputError
from cilner.formats.names import loose_label
from cilner.formats.options import NAME_THE_TYPE, TO_BE_NAMED, ReadOptions, option
from cilner.formats.record import excerpt
from cilner.messages import Message
from cilner.text.tags import OUTSIDE, split_tag

_SUFFIXED = re.compile(r"(.+)[-_:./]([BIMLEUS])")
_PREFIXED = re.compile(r"([BI])(?:(?<=B)egin|(?<=I)nside)?[-_:./](.+)", re.IGNORECASE)
_ROLE_NAMES = {
    name: role
    for role, names in {
        "B": "b beg begin beginning start",
        "I": "i m in inside inner mid middle cont continue",
        "L": "l e last end",
        "U": "u s unit single",
    }.items()
    for name in names.split()
}
_ROLE = f"(?P<role>(?i:{'|'.join(_ROLE_NAMES)}))"
# Types such as start_date and BRAND fit these too, so all of a file's tags must bear one out.
_RARE_STYLES = {
    "named prefix": re.compile(rf"{_ROLE}[-–_:./ ]+(?P<label>.+)"),
    "named suffix": re.compile(rf"(?P<label>.+?)[-–_:./ (]+{_ROLE}\)?"),
    "joined prefix": re.compile(r"(?P<role>[BILEUS])(?P<label>[^\W_].*)"),
}
_NO_ENTITY = {"", "o", "_", "-", "other", "others", "none", "out", "outside", "na", "n/a", "null"}


@dataclass(frozen=True, slots=True)
class Spelling:
    outside: str = OUTSIDE
    """What the file has for "no entity"."""
    style: str = "prefix"
    """prefix (B-PER), loose (b-PER), suffix (PER-B), bare (PER), untyped (B), or a rare one."""

    def standard(self, tag: str) -> str:
        return _standard(self.outside, self.style, tag)

    def named(self, tag: str, options: ReadOptions, place: str) -> str:
        """A standard tag, with the names that only the user can give."""
        if tag.isdecimal() and (options.tag_names or tag != "0"):
            return _numbered(tag, options, place)
        if tag == "0":
            return OUTSIDE
        if self.style != "untyped" or not (role := _bare_role(tag)):
            return self.standard(tag)
        if not options.label:
            cause = f"{place}: tags such as {tag} say where entities are, but not what they are. "
            raise InputError(Message(cause, NAME_THE_TYPE, "."))
        return f"{role}-{options.label}"


def _bare_role(tag: str) -> str | None:
    return _ROLE_NAMES.get(tag.rstrip("-").casefold())


@lru_cache(maxsize=4096)
def _standard(outside: str, style: str, tag: str) -> str:
    if loose_label(tag) in (loose_label(outside), "o"):
        return OUTSIDE
    if style == "untyped" and (role := _bare_role(tag)):
        return f"{role}-?"
    if style in _RARE_STYLES and (match := _RARE_STYLES[style].fullmatch(tag)):
        return f"{_bare_role(match['role'])}-{match['label']}"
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
    roles = set(map(_bare_role, kinds))
    if None not in roles and (roles >= {"B", "I"} or (is_tagged and not kinds.isdisjoint("BI"))):
        return Spelling(outside, "untyped")
    if is_tagged and (rare := _rare_style(kinds)):
        return Spelling(outside, rare)
    styles = {
        "prefix": {tag for tag in kinds if split_tag(tag)[0]},
        "loose": {tag for tag in kinds if _PREFIXED.fullmatch(tag)},
        "suffix": {tag for tag in kinds if _SUFFIXED.fullmatch(tag)},
    }
    if not is_tagged:  # codes such as SHIRT-L are no tags
        ends = {tag[-1] for tag in styles["suffix"]} | {tag[0] for tag in styles["loose"]}
        styles = styles if ends >= {"B", "I"} else {"prefix": styles["prefix"]}
    fitting = (
        name for name, fit in styles.items() if 2 * sum(counts[t] for t in fit) >= len(labels)
    )
    return Spelling(outside, next(fitting, "bare") if labels else "bare")


def _rare_style(tags: set[str]) -> str | None:
    """The style that fits every tag, and gives one type both a beginning and a continuation."""
    if any(split_tag(tag)[0] for tag in tags):
        return None
    for style, pattern in _RARE_STYLES.items():
        if all(map(pattern.fullmatch, tags)):
            found = {_standard(OUTSIDE, style, tag) for tag in tags}
            roles = "IL" if any(tag[0] == "U" for tag in found) else "I"
            if any(tag[0] in roles and f"B{tag[1:]}" in found for tag in found):
                return style
    return None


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
