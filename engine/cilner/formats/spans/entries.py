"""Finds a record's text, or the list of words that stands for it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from cilner.formats.names import TEXT_NAMES, plain_name, suggests
from cilner.formats.options import TO_BE_NAMED, option
from cilner.formats.record import excerpt
from cilner.formats.shapes.fields import Context, Json
from cilner.formats.spans.items import as_data
from cilner.formats.spans.offsets import Text
from cilner.formats.tagging import tag_share

_WORD_KEYS = re.compile(r"(?:.*[_ ])?(?:tok(?:en)?s?|words?|orth|form)|tokeni[sz]ed.*", re.I)
_WORD_FIELDS = ("text", "word", "token", "orth", "form", "1")
_BRACKET = re.compile(r"[\[<{]")
_LISTED = re.compile(r"[\[{(]|[^\W\d][\w-]*[:=] ?\S.*(?:[|;]|$)")


class Entry(NamedTuple):
    """A record, with its text found."""

    context: Context
    fields: Json
    key: str
    """Where the text, or else the words, are."""
    text: Text
    words_key: str | None = None


def entry_of(fields: Json, context: Context, key: str | None = None) -> Entry:
    """`key` is a table's text column, whose cells may each hold a list of words."""
    text = fields.get(key or context.options.text_column or "text")
    if type(text) is str and len(fields) <= 3 and "spans" in fields and "tokens" not in fields:
        return Entry(context, fields, key or context.options.text_column or "text", Text(text))
    key = key or _named_text(fields, context)
    if key is not None and not isinstance(fields[key], str):
        named: Sequence[str] = [key]
    else:
        named = [name for name in fields if _is_word_key(name) and name != key]
    for name in named if key or named else _unnamed_words(fields):
        if found := _words(fields, name):
            fields, words, words_key = found
            if key is None or key == name:
                key = _prose_key(fields, words) or words_key
            text = fields[key] if key != words_key else None
            return Entry(context, fields, key, Text(text, words), words_key)
    key = key or _prose_key(fields)
    if key is None or not isinstance(fields[key], str):
        raise _no_text(fields, context)
    return Entry(context, fields, key, Text(fields[key]))


def text_key(fields: Json, context: Context) -> str:
    """The key of a record that must have a text, not only words."""
    key = _named_text(fields, context) or _prose_key(fields)
    if key is None or not isinstance(fields[key], str):
        raise _no_text(fields, context)
    return key


def lifted(fields: Json, text_column: str | None) -> Json:
    """Makes a record's own the keys of the object that holds its text, such as "fields"."""
    wanted = {plain_name(text_column)} if text_column else {*TEXT_NAMES, "tokens"}

    def has_text(value: Any) -> bool:
        keys = value if isinstance(value, dict) else ()
        return any(plain_name(str(k)) in wanted and isinstance(value[k], str | list) for k in keys)

    inner = [key for key, value in fields.items() if key != "meta" and has_text(value)]
    if len(inner) != 1 or has_text(fields):
        return fields
    # Beside a text, a list called "text" quotes it.
    beside = [value for value in fields.values() if isinstance(value, str)]
    if isinstance(fields[inner[0]].get("text"), list) and any(holds_prose([v]) for v in beside):
        return fields
    return {key: value for key, value in fields.items() if key != inner[0]} | dict(fields[inner[0]])


def is_unnamed(record: Any) -> bool:
    """Whether no key has a usual name for a text or its words."""
    return isinstance(record, dict) and not any(
        plain_name(str(key)) in (*TEXT_NAMES, "data") or _is_word_key(key) for key in record
    )


def shared_text_key(records: Sequence[Json]) -> str | None:
    """The one key that holds prose. One record is not enough to tell: its text may be short."""
    keys = [key for key in records[0] if all(isinstance(each.get(key), str) for each in records)]
    found = likeliest_prose({key: [each[key] for each in records] for key in keys})
    found = [key for key in found if suggests(str(key), "text")] or found
    return found[0] if len(found) == 1 else None


def holds_prose(cells: Sequence[str]) -> bool:
    """Whether these are sentences, and not names, numbers, lists or runs of tags."""
    cells = [cell for cell in cells if cell.strip()]
    # Some scripts have no spaces, so letters beyond Latin and Cyrillic count as words.
    words = sum(len(re.findall(r"[^\W\d]+(?= )|[\u0e00-\ud7ff]", cell[:500])) for cell in cells)
    return words >= 2 * len(cells) > 0 and tag_share(" ".join(cells[:20])[:5000].split()) < 0.5


def likeliest_prose(columns: Mapping[Any, Sequence[str]]) -> list[Any]:
    """The columns that hold prose. Of several, lists of entities and marked copies stand back."""
    wordy = [name for name, cells in columns.items() if holds_prose(cells)]

    def is_listing(name: Any) -> bool:
        cells = columns[name]
        others = [columns[other] for other in wordy if other != name]
        quoted = (all(c in o != c for c, o in zip(cells, t, strict=True) if c) for t in others)
        return all(_LISTED.match(cell) for cell in cells if cell.strip()) or any(quoted)

    def is_copy(name: Any) -> bool:
        others = (columns[other] for other in wordy if other != name)
        return any(_are_marked_copies(columns[name], texts) for texts in others)

    return [n for n in wordy if not is_listing(n) and not is_copy(n)] if len(wordy) > 1 else wordy


def _are_marked_copies(cells: Sequence[str], texts: Sequence[str]) -> bool:
    changed = [(c[:2000], t[:200]) for c, t in zip(cells, texts, strict=True) if c != t]
    return bool(changed) and all(
        len(_BRACKET.findall(cell)) > len(_BRACKET.findall(text))
        and all(word in cell for word in re.findall(r"\w+", text))
        for cell, text in changed
    )


def _named_text(fields: Json, context: Context) -> str | None:
    asked = context.options.text_column
    if isinstance(fields.get(asked or "text"), str):
        return asked or "text"
    names = (asked.casefold(),) if asked else (*TEXT_NAMES, "data", "$undefined$")
    keys = {plain_name(str(key)): key for key in reversed(fields)}
    found = [keys[name] for name in names if name in keys]
    strings = [key for key in found if isinstance(fields[key], str)]
    lists = [key for key in found if isinstance(fields[key], list)]
    if asked and not found:
        raise _no_text(fields, context)
    if (
        not (strings or lists)
        and (asked or "text" in fields)
        and not any(map(_is_word_key, fields))
    ):
        raise _no_text(fields, context)
    if strings or asked or not any(map(_is_word_key, fields)):
        return next(iter([*strings, *lists]), None)
    return None


def _prose_key(fields: Json, words: Sequence[str] | None = None) -> str | None:
    strings = {key: value for key, value in fields.items() if isinstance(value, str)}
    if words is not None:
        letters = "".join(words)
        same = (k for k, v in strings.items() if len(words) > 1 and "".join(v.split()) == letters)
        return next(same, None)
    found = likeliest_prose({key: [value] for key, value in strings.items()})
    if not found and len(fields) > 1:  # a short text, beside its annotation
        found = [key for key in strings if not suggests(str(key), "aside")]
        found = found if any(isinstance(value, list) for value in fields.values()) else []
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=4096)
def _is_word_key(name: Any) -> bool:
    return _WORD_KEYS.fullmatch(str(name)) is not None


def _unnamed_words(fields: Json) -> list[str]:
    """With no text, the words are the list of strings that is most varied."""
    if any(isinstance(value, str) and holds_prose([value]) for value in fields.values()):
        return []
    lists = {
        key: value
        for key, value in fields.items()
        if isinstance(value, list) and value and all(isinstance(each, str) for each in value)
        if not any(suggests(str(key), role) for role in ("tags", "grammar", "annotation"))
    }
    return sorted(lists, key=lambda key: (tag_share(lists[key]) > 0.5, -len(set(lists[key]))))


def _words(fields: Json, key: str) -> tuple[Json, list[str], str] | None:
    """The record, its words and their key. Words that are objects become a key for each field."""
    value = as_data(fields[key])
    if not isinstance(value, list | tuple):
        return None
    kinds = set(map(type, value))
    if kinds <= {str}:
        return fields, list(value), key
    if kinds <= {list, tuple}:
        flat = [word for member in value for word in member]
        is_tagged = {*map(len, value)} in ({2}, {3}, {4}) and tag_share(str(m[-1]) for m in value)
        if not is_tagged:  # sentences
            return (fields, flat, key) if all(isinstance(word, str) for word in flat) else None
        value = [dict(zip("1234", member, strict=False)) for member in value]
    elif kinds != {dict}:
        return None
    name = next((name for name in _WORD_FIELDS if isinstance(value[0].get(name), str)), None)
    if name is None or not all(isinstance(word.get(name), str) for word in value):
        return None
    names = dict.fromkeys(field for word in value for field in word)
    spread = {f"{key}.{field}": [word.get(field) for word in value] for field in names}
    rest = {other: member for other, member in fields.items() if other != key}
    return rest | spread, spread[f"{key}.{name}"], f"{key}.{name}"


def _no_text(fields: Json, context: Context) -> Exception:
    key = context.options.text_column or "text"
    if key in fields:
        return context.error(f"{excerpt(key)} is {excerpt(fields[key])}. Make it a string.")
    return context.error(
        f"the record has no {excerpt(key)} among its keys {excerpt(list(fields), 200)}. ",
        option("Name the key that holds the text", text_column=TO_BE_NAMED),
        ".",
    )
