"""Flattens whatever a record holds under one key into items: one flat dict for each mark."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from cilner.formats import limits
from cilner.formats.names import is_label_name, label_rank, suggests
from cilner.formats.spans.listings import Listing

Item = dict[str, Any]
"""Fields by name, by dotted path, or by position from "1". Only strings stay in lists."""

KEY = "key"
"""Starts the name of a field that holds a key of the objects around a mark."""
PIECES = "separate pieces"
"""The field that holds all ranges of an item with several."""

_CONTAINERS = (dict, list, tuple)
_POSITIONS = tuple(map(str, range(1, 33)))
_NOTHING = {"", "-", "_", "[]", "{}", "none", "null", "nan", "na", "n/a"}
_LONGEST_LITERAL = 2**20
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_ARRAY = re.compile(rf"\[\s*+(?:(?:{_QUOTED}|-?\d++)\s*+)++\]")
_TRIPLE = r"(?:\d+[\s,:–-]+\d+[\s,:)\]]+[^\W\d][\w./-]*+|[^\W\d][\w./-]*+[\s,:(\[]+\d+[\s,:–-]+\d+)"
_TRIPLES = re.compile(rf"[\s(\[]*+(?:{_TRIPLE}[\s,()\[\]]*+)++")
_RANGE = re.compile(r"(?<![\w.])(\d+)(?:\s*(?:[,:~–-]|\.\.)\s*|\s+)(\d+)(?![\w.])")
_APOSTROPHE = re.compile(r"(?<=\w)'(?=\w|\s\w)")
_CONSTANTS = {"true": "True", "false": "False", "null": "None", "nan": "None"}
_CONSTANT = re.compile(rf"(?<=': )(?:{'|'.join(_CONSTANTS)})(?=[,}}])")
_PUNCTUATION = " \t,:=-()[]'\""
_NUMPY_NOISE = re.compile(
    rf"({_QUOTED})|(?<=[)\]}}])(\s+)(?=[(\[{{])|\bnp\.\w++|\barray\b|,\s*+dtype=[\w'<]++"
)


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 9 and value.strip().casefold() in _NOTHING
    return value is None or (isinstance(value, _CONTAINERS) and not value)


def as_data(value: Any) -> Any:
    """Data frames save a list in a cell as JSON, or as Python or numpy prints it. Never run."""
    if not isinstance(value, str) or (cell := value.strip())[:1] not in ("[", "{", "("):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    if len(cell) > _LONGEST_LITERAL:
        return value
    if _NUMPY_ARRAY.fullmatch(cell):  # Python would join neighbouring strings
        cell = f"[{','.join(re.findall(_QUOTED + r'|-?[0-9]+', cell))}]"
    cell = _NUMPY_NOISE.sub(lambda match: match[1] or ("," if match[2] else ""), cell)
    cell = _CONSTANT.sub(lambda match: _CONSTANTS[match[0]], cell)
    # A list put together by hand leaves the apostrophe of 'O'Dea' unescaped.
    for literal in dict.fromkeys([cell, _APOSTROPHE.sub(r"\\'", cell)]):
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            data = ast.literal_eval(literal)
            return sorted(data) if isinstance(data, set) else data
    return value


def integer(value: Any) -> int | None:
    """Data frames and spreadsheets turn 5 into 5.0 or "5"."""
    if type(value) is int:
        return value
    try:
        number = float(value) if isinstance(value, str | float) else None
    except ValueError:
        return None
    return int(number) if number is not None and number.is_integer() else None


def items_in(value: Any, style: Listing | None = None, flat: bool = True) -> list[Item]:
    """Strings are taken to list offsets, as "0-9 PER; ...", or else mentions in a `style`.

    Unless items are known to be `flat`, their strings are searched for ranges such as "0-9".
    """
    value = as_data(value)
    if type(value) is list and flat:
        # Nearly all files hold flat objects or triples, which need no walk.
        found = [_flat(member) for member in value]
        if None not in found:
            return found  # type: ignore[return-value]
    elif isinstance(value, dict) and _is_columnar(value):
        value = [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return list(_Walk(style).items(value, {}, 0, False))


def has_numbers(item: Item) -> bool:
    return any(integer(value) is not None for value in item.values())


def row_item(record: Item) -> Item:
    """The fields of a record that is itself one mark."""
    own: Item = {}
    _gather(record, "", own, {}, 0)
    return own


def _flat(member: Any) -> Item | None:
    if type(member) is dict and len(member) > 1:
        for field in member.values():
            if isinstance(field, _CONTAINERS):
                return None
        return member
    if type(member) is list and len(member) == 3 and type(member[2]) is str:
        start, end, label = member
        if type(start) is int and type(end) is int:
            return {"1": start, "2": end, "3": label}
    return None


def _is_columnar(value: Item) -> bool:
    """Arrow stores a list of objects as an object of lists."""
    columns = value.values()
    return (
        len(value) > 1
        and all(isinstance(column, list) for column in columns)
        and len(set(map(len, columns))) == 1
        and any(label_rank(str(key)) is not None or suggests(str(key), "start") for key in value)
    )


def _are_numbers(value: Any) -> bool:
    is_list = isinstance(value, list | tuple)
    return is_list and bool(value) and all(type(member) in (int, float) for member in value)


def _range(path: str, numbers: Any) -> Item:
    """A start and an end, or the indices of all of a mark's words."""
    if len(numbers) > 2 and any(b - a != 1 for a, b in pairwise(numbers)):
        return {f"{path}{at}": number for at, number in zip(_POSITIONS, numbers, strict=False)}
    return {f"{path}first": numbers[0], f"{path}last": numbers[-1]}


class _Walk:
    def __init__(self, style: Listing | None) -> None:
        self._split = style.items if style else _listed_offsets

    def items(self, value: Any, above: Item, depth: int, listed: bool) -> Iterator[Item]:
        """`above` is what the objects around a value say. `listed`: it is a member of a list."""
        if is_empty(value) or depth > limits.NESTING:
            return
        if isinstance(value, str):
            value = value.replace(";", "-") if re.fullmatch(r"\d+;\d+", value) else value
            pieces = [{"1": value}] if above and not _RANGE.fullmatch(value) else self._split(value)
            yield from (above | piece for piece in pieces)
        elif _are_numbers(value):
            yield above | _range("", value)
        elif isinstance(value, dict) and self._is_map(value, listed):
            for key, member in value.items():
                keyed = above | {f"{KEY} {depth + 1}": str(key)}
                yield from self.items(member, keyed, depth + 1, False)
        elif isinstance(value, dict):
            yield from self._object(value, above, depth)
        elif not isinstance(value, list | tuple):
            yield above | {"1": value}
        elif self._is_tuple(value, listed):
            yield from self._object(dict(zip(_POSITIONS, value, strict=False)), above, depth)
        else:
            for member in value:
                yield from self.items(member, above, depth + 1, True)

    def _is_map(self, value: Item, listed: bool) -> bool:
        """Whether its keys are data, as in {"PER": [[0, 3]]}, and not the names of fields."""
        return (len(value) == 1 or not listed) and not any(
            type(member) in (int, float) or (isinstance(member, str) and is_label_name(str(key)))
            for key, member in value.items()
        )

    def _is_tuple(self, value: Any, listed: bool) -> bool:
        scalars = [member for member in value if not isinstance(member, _CONTAINERS)]
        are_strings = len(scalars) == len(value) and all(isinstance(s, str) for s in scalars)
        return (listed and len(value) > 1) if are_strings else any(s is not None for s in scalars)

    def _object(self, value: Item, above: Item, depth: int) -> Iterator[Item]:
        own = dict(above)
        lists: Item = {}
        _gather(value, "", own, lists, depth)
        numbers = [n for n, v in own.items() if type(v) is int and not suggests(n, "aside")]
        inner = []
        for path, members in lists.items() if len(numbers) < 2 else ():
            found = list(self.items(members, {}, depth + 1, False))
            if all(map(_are_numbers, members)) and len(found) > 1:
                found = [found[0] | {PIECES: [(m[0], m[-1]) for m in members]}]
            inner += [
                own | {n if n == PIECES else f"{path}.{n}": v for n, v in item.items()}
                for item in found
            ]
        yield from inner or [own]


def _gather(value: Item, prefix: str, own: Item, lists: Item, depth: int) -> None:
    """Sorts an object's fields into its `own` and the `lists` of further objects."""
    for key, member in value.items():
        path = f"{prefix}{key}"
        if isinstance(member, str):
            own[path] = member
            if len(member) < 24 and (match := _RANGE.fullmatch(member.strip("()[] "))):
                own |= _range(f"{path}.", [int(number) for number in match.groups()])
        elif isinstance(member, dict) and depth < limits.NESTING:
            _gather(member, f"{path}.", own, lists, depth + 1)
        elif not isinstance(member, list | tuple):
            own[path] = member
        elif _are_numbers(member):
            own |= _range(f"{path}.", member)
        elif not any(isinstance(each, _CONTAINERS) for each in member):
            own[path] = list(member)
        elif is_label_name(path) and [*map(type, member)] == [dict] and depth < limits.NESTING:
            _gather(member[0], f"{path}.", own, lists, depth + 1)
        elif label_rank(path) is not None and all(map(_are_strings, member)):
            own[path] = [branch[-1] for branch in member]  # paths through a taxonomy
        else:
            lists[path] = member


def _are_strings(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(s, str) for s in value)


def _pieces(listing: str) -> list[str]:
    return [piece.strip() for piece in re.split(r"[|;\n]", listing) if piece.strip()]


def _listed_offsets(listing: str) -> Iterator[Item]:
    for piece in _pieces(listing):
        for part in re.findall(_TRIPLE, piece) if _TRIPLES.fullmatch(piece) else [piece]:
            ranges = list(_RANGE.finditer(part))
            if len(ranges) != 1:
                yield {"1": part}
                continue
            around = part[: ranges[0].start()], part[ranges[0].end() :]
            words = [
                w.strip(_PUNCTUATION)
                for side in around
                for w in re.split(r"[:\t]|\((?=[^)]*$)", side)
            ]
            item = _range("", [int(number[:18]) for number in ranges[0].groups()])
            yield item | dict(zip(_POSITIONS, filter(None, words), strict=False))
