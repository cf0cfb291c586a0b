"""Streams the records of a JSON file, each with its line: JSON Lines, an array, or a mixture."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import IO, Any

from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.options import AS_PLAIN_TEXT
from cilner.formats.source import Source
from cilner.messages import Message

_CHUNK = 2**18
_LONGEST_TOKEN = 16
_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_PAIR = re.compile(r'\[\s*"(?:[^"\\]++|\\.)*+"\s*,\s*[{\[]')
_JSON = re.compile(r"""\s*(?:\{\s*["'}]|\[\s*(?:\{\s*["}]|\[\s*(?:\{\s*|\[\s*)?"|"|null|\]\s*$))""")
_PYTHON = re.compile(r"""\s*(?:\w+\s*=\s*(?=\[\s*[(\[]))?(?=\[\s*[(\[]\s*["'])""")
_DECODER = json.JSONDecoder(parse_constant=lambda name: None)


def looks_like_json(sample: str) -> bool:
    if _JSON.match(sample) or _PYTHON.match(sample):
        return True
    # A damaged first line does not make prose of the rest.
    lines = sample.split("\n", 20)[:20]
    return sum(line.startswith('{"') for line in lines) >= len(list(filter(None, lines))) / 2 > 0


def json_records(source: Source) -> Iterator[tuple[str, Any]]:
    """Each record with its place. The members of an outermost array are records."""
    if _PYTHON.match(source.sample) and not _JSON.match(source.sample):
        yield from _python_records(source)
        return
    with source.decoded() as stream:
        scanner = _Scanner(stream, source)
        while character := scanner.peek():
            if character != "[" or scanner.at_pair():
                yield source.place(scanner.line), scanner.value(alone=True)
                continue
            scanner.step()
            number = 0
            while (character := scanner.peek()) != "]":
                if not character:
                    raise scanner.error(scanner.line, "the file ends before its closing ]")
                number += 1
                yield f"{source.place(scanner.line)}, record {number}", scanner.value(alone=False)
            scanner.step()


class _Scanner:
    """Feeds the standard decoder one value at a time. Unlike ijson, this knows line numbers."""

    def __init__(self, stream: IO[str], source: Source) -> None:
        self._stream, self._source = stream, source
        self._buffer, self._at = "", 0
        self.line = 1

    def peek(self) -> str:
        """The first character of the next value, or nothing at the end."""
        while True:
            gap = _GAP.match(self._buffer, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def step(self) -> None:
        self._at += 1

    def at_pair(self) -> bool:
        if len(self._buffer) - self._at < _CHUNK:
            self._fill()
        return _PAIR.match(self._buffer, self._at) is not None

    def value(self, alone: bool) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self._buffer) - _LONGEST_TOKEN
                line = self._line_of(error.pos, alone)
                if not ((near_end or "Unterminated" in error.msg) and self._fill()):
                    raise self.error(line, error.msg.removesuffix(" at")) from None
            except RecursionError:
                raise limits.too_deep(self._source.place(self.line)) from None
            except ValueError:
                raise self.error(self.line, "a number is too long") from None
            else:
                self._advance(end)
                return value

    def error(self, line: int, cause: str) -> InputError:
        message = f"{self._source.place(line)}: this is not valid JSON ({cause}). "
        return InputError(Message(message, "Correct the line, or ", AS_PLAIN_TEXT, "."))

    def _line_of(self, position: int, alone: bool) -> int:
        # A JSON line that was cut short fails only on the next line, which is not at fault.
        if alone and self._buffer[self._at + 1 : self._at + 2] not in "\r\n":
            return self.line
        return self.line + self._buffer.count("\n", self._at, position)

    def _advance(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _fill(self) -> bool:
        pending = len(self._buffer) - self._at
        if pending > limits.RECORD_CHARACTERS:
            raise limits.too_long(self._source.place(self.line))
        more = self._stream.read(min(max(_CHUNK, pending), limits.RECORD_CHARACTERS + 1 - pending))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


def _python_records(source: Source) -> Iterator[tuple[str, Any]]:
    """`TRAIN_DATA = [("text", {"entities": [...]})]`, as spaCy's tutorials have it. Never run."""
    limits.check_size(source.name, source.size, limits.PYTHON_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):
            statement = ast.parse(source.text().lstrip(" \t")).body[0]
        records = [
            (source.place(node.lineno), ast.literal_eval(node))
            for node in statement.value.elts  # type: ignore[attr-defined]
        ]
    except (
        SyntaxError,
        ValueError,
        TypeError,
        AttributeError,
        RecursionError,
        MemoryError,
    ) as error:
        place = source.place(getattr(error, "lineno", None) or 1)
        cause = f"{place}: this is not a plain Python list. Save it as JSON, or "
        raise InputError(Message(cause, AS_PLAIN_TEXT, ".")) from None
    yield from records
