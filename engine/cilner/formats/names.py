"""What the name of a column or key suggests. Values decide; a name only guides the search."""

import re
import unicodedata
from functools import lru_cache

TEXT_NAMES = ("text", "sentence", "content", "body", "texts", "sentences", "paragraph", "document")

_UNIT = "(?:char|token|tok|word|span|byte)?"
_HINTS = {
    "start": rf"start|begin|\b{_UNIT}(?:beg|from|first|left)\b|\b[sb]\b",
    "end": rf"\b{_UNIT}(?:end(?:pos|off|ind|idx|char|tok)\w*|ends?|stop|to|last|right|until)\b"
    r"|\be\b",
    "position": r"\b(?:offsets?|pos|position|index|idx)\b",
    "length": r"\b(?:len|length|size)\b",
    "characters": r"char|offset|\bspan\b",
    "words": r"tok|word",
    "bytes": r"byte",
    "score": r"score$",
    "aside": r"\b(?:u?u?id|ids|identifier|user|annotator|author|source|by|\w+ at|time|date"
    r"|timestamp|comments?|notes?|colou?r|status|answer|origin|url|uri|lang|score|confidence)\b",
    "annotation": r"entit|annotations?\b|\b(?:spans?|ents?|ner|mentions?|marks?|slots?|offsets)\b",
    "heading": r"\b(?:title|headline|subject|summary|snippet|query|question)\b",
    "guesses": r"\b(?:pred|preds|predict\w*|suggest\w*|guess\w*)\b",
    "withdrawn": r"^(?:is )?(?:deleted|removed|rejected|discarded|killed|false positive)$",
    "confirmed": r"^(?:is )?(?:correct|accepted|valid)$",
    "tags": r"\b(?:ner|ne|bio|iob2?|entity|tags?|labels?)\b",
    "grammar": r"\b(?:[ux]?pos|chunks?|lemmas?|deps?|morph|mask|ids|langs?)\b",
    "structure": r"^(?:id|checks|checked for|rejected|unsure|sents|tokens|versions)$"
    r"|^answered spans$",
    "links": r"\b(?:rel|relations?|clusters?|coref\w*|events?|arcs|deps?)\b",
    "text": r"\b(?:text|sentence|content|utt\w*)\b",
    "mention": r"entit|mention|surface|phrase|\b(?:span|ent|term)\b",
}
# Best first. "entity" is a type in some tools, and the marked words in others.
_LABELS = (
    r"\blabels?\b",
    r"entity group",
    r"\btypes?\b",
    r"\b(?:tags?|categor\w+|class|classes|kind|ner|taxonomy|slot)\b",
    r"entity|\bent\b",
)


@lru_cache(maxsize=4096)
def _spaced(name: str) -> str:
    """`startOffset` and `start_offset` alike become "start offset"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


@lru_cache(maxsize=4096)
def suggests(name: str, role: str) -> bool:
    return re.search(_HINTS[role], _spaced(name)) is not None


@lru_cache(maxsize=4096)
def label_rank(name: str) -> int | None:
    """How plainly a name says "label", from 0. None if it does not."""
    if any(suggests(name, role) for role in ("aside", "start", "end", "length")):
        return None
    spaced = _spaced(name)
    rank = next((n for n, hint in enumerate(_LABELS) if re.search(hint, spaced)), None)
    return None if rank is None else 2 * rank + (" " in spaced)


def is_label_name(name: str) -> bool:
    """Whether it is "label", "type", "tag" or the like, with nothing added."""
    return label_rank(name) in (0, 4, 6)


@lru_cache(maxsize=4096)
def loose_label(label: str) -> str:
    """The same in any case, in full-width letters, and with a full stop after it."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def plain_name(name: str) -> str:
    return name.strip().casefold()
