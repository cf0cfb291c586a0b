"""Reads a pipe as it arrives, where its format has a document on each line."""

import io
import json
import select
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from shutil import copyfileobj
from typing import IO

from cilner.data import Document
from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.options import OnNote, ReadOptions
from cilner.formats.reading import checked_options, read_stream
from cilner.formats.recognise import recognise
from cilner.formats.source import SAMPLE_BYTES, Source, is_compressed

PAUSE_SECONDS = 0.05
# Longer at first: a format is told more surely from several lines than from one.
FIRST_PAUSE_SECONDS = 1.0
_BLOCK_BYTES = 2**20


def follow(
    stream: IO[bytes], name: str, options: ReadOptions, on_note: OnNote
) -> Iterator[Document | None]:
    """The texts of a stream, with a None wherever its writer pauses and may await an answer.

    JSON Lines and plain lines are read a block at a time. Any other format is read to its end.
    """
    options = checked_options(replace(options, texts_only=True))
    if stream.seekable():
        yield from read_stream(stream, name, options, on_note)
        return
    pipe, line = _Pipe(stream), 1
    pipe.fill(SAMPLE_BYTES, PAUSE_SECONDS if options.format else FIRST_PAUSE_SECONDS)
    if not pipe.ended and (by_line := _line_options(bytes(pipe.pending), name, options)):
        options = by_line
        while not pipe.ended and len(pipe.pending) <= limits.RECORD_CHARACTERS:
            if block := pipe.take_lines(whole_json=options.format == "jsonl"):
                yield from read_stream(io.BytesIO(block), name, options, on_note, line)
                line += block.count(b"\n")
            if not pipe.is_ready(PAUSE_SECONDS):
                yield None
            pipe.fill(2 * len(pipe.pending) + _BLOCK_BYTES, 0)
    with tempfile.SpooledTemporaryFile(16 * _BLOCK_BYTES) as rest:
        rest.write(pipe.pending)
        if not pipe.ended:
            copyfileobj(stream, rest)
        rest.seek(0)
        yield from read_stream(rest, name, options, on_note, line)


class _Pipe:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.pending = bytearray()
        self.ended = False

    def fill(self, size: int, patience: float) -> None:
        """Waits for a line end. Then reads on, up to `size`, until the writer pauses."""
        read = getattr(self._stream, "read1", self._stream.read)
        has_line = False
        while not has_line or (len(self.pending) < size and self.is_ready(patience)):
            more = read(_BLOCK_BYTES)
            self.pending += more
            self.ended = not more
            if self.ended or len(self.pending) > limits.RECORD_CHARACTERS:
                return
            has_line = has_line or b"\n" in more

    def is_ready(self, patience: float) -> bool:
        try:
            return bool(select.select([self._stream], [], [], patience)[0])
        except (OSError, ValueError):
            return False  # Windows cannot tell for a pipe

    def take_lines(self, *, whole_json: bool) -> bytes:
        """The whole lines so far, unless they end inside a JSON value of several lines."""
        block = bytes(self.pending[: self.pending.rfind(b"\n") + 1])
        if whole_json and not _is_record(block.rstrip().rpartition(b"\n")[2]):
            return b""
        del self.pending[: len(block)]
        return block


def _line_options(head: bytes, name: str, options: ReadOptions) -> ReadOptions | None:
    """The format and encoding for every block, if input that begins so can be cut at line ends."""
    try:
        source = Source(io.BytesIO(head[: head.rfind(b"\n") + 1]), name, options.encoding)
        if is_compressed(head) or b"\n".decode(source.encoding, "replace") != "\n":
            return None
        found = recognise(source, options)
    except InputError:
        return None  # the whole of it will tell
    is_lines = {
        "text": options.split in (None, "line") and source.sample.strip(),
        "jsonl": _is_record(head.lstrip().partition(b"\n")[0]),
    }
    return replace(options, format=found, encoding=source.encoding) if is_lines.get(found) else None


def _is_record(line: bytes) -> bool:
    text = line.decode(errors="replace").lstrip("\ufeff")
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return text.startswith(("{", '"'))
