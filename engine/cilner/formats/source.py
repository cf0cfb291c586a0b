"""From bytes to lines: compression, encodings and size limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import PurePath
from typing import IO, Any

from cilner.errors import CilnerError, InputError
from cilner.formats import limits
from cilner.formats.options import option
from cilner.formats.record import excerpt
from cilner.messages import Flag, Message

SAMPLE_BYTES = 2**17

_CHUNK = 2**20
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = ["cp1252", "cp1251", "gb18030", "cp932", "cp949"]
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


class Source:
    """One input, which can be read from its start any number of times."""

    def __init__(
        self, file: IO[bytes], name: str, encoding: str | None, first_line: int = 1
    ) -> None:
        """`first_line` is its first line's number, if it is a later part of a stream."""
        self.name = name
        self._lines_before = first_line - 1
        self.size = file.seek(0, io.SEEK_END)
        self._file = file
        self.head = self.rewound().read(SAMPLE_BYTES)
        self._given = encoding and _checked_encoding(encoding)

    @cached_property
    def encoding(self) -> str:
        """UTF-16 and UTF-32 are recognised. A code page is never certain, so it must be given."""
        head = self.head
        if self.size > len(head):  # cut it before an ASCII character, and not within another
            cuts = (n for n in range(len(head) - 4, 0, -4) if head[n : n + 2].isascii())
            head = head[: next(cuts, None)]
        is_marked = head.startswith(_MARKS) or b"\0" in head
        found = (is_marked and _likeliest(head, _UNICODE)) or self._given or "utf_8"
        return "utf-8-sig" if found == "utf_8" else found

    def rewound(self) -> IO[bytes]:
        self._file.seek(0)
        return self._file

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Lets a second reading run while the first is under way."""
        position = self._file.tell()
        yield
        self._file.seek(position)

    @property
    def suffix(self) -> str:
        return PurePath(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower())).suffix

    @cached_property
    def sample(self) -> str:
        """The first lines, to recognise the format by."""
        text = self.head.decode(self.encoding, errors="replace").lstrip("\ufeff")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        whole_lines = text.rpartition("\n")[0]
        return whole_lines if self.size > SAMPLE_BYTES and whole_lines.strip() else text

    def place(self, line: int) -> str:
        return f"{self.name}, line {self._lines_before + line}"

    @contextmanager
    def decoded(self) -> Iterator[IO[str]]:
        """The content as text, with line ends as they are."""
        stream = io.TextIOWrapper(self.rewound(), self.encoding, newline="")
        try:
            yield stream
        except UnicodeError:
            raise self._encoding_error() from None
        finally:
            if not stream.closed:
                stream.detach()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number and its line end."""
        limit = limits.RECORD_CHARACTERS
        with self.decoded() as stream:
            number = 0
            while line := stream.readline(limit + 1):
                number += 1
                if len(line) > limit:
                    raise limits.too_long(self.place(number))
                # Files that were joined end to end keep each one's byte-order mark.
                yield number, line.lstrip("\ufeff")

    def text(self) -> str:
        with self.decoded() as stream:
            text = stream.read(limits.RECORD_CHARACTERS + 1)
        if len(text) > limits.RECORD_CHARACTERS:
            raise limits.too_long(self.name)
        return text

    def _encoding_error(self) -> InputError:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        file, number, line = self.rewound(), 1, b""
        with suppress(UnicodeError):
            while line := file.readline(_CHUNK):
                number += decoder.decode(line).count("\n")
        tried = self.encoding.removesuffix("-sig").replace("_", "-").upper()
        likely = (
            _likeliest(line + b"".join(file.readlines(SAMPLE_BYTES)), _CODE_PAGES) or _CODE_PAGES[0]
        )
        cause = f"{self.place(number)}: this is not {tried} text. Save it as UTF-8, or "
        return InputError(Message(cause, option("try its likely encoding", encoding=likely), "."))


@contextmanager
def open_source(
    stream: IO[bytes], name: str, encoding: str | None, first_line: int = 1
) -> Iterator[Source]:
    """Pipes and compressed files go through a temporary file, so that they can be read twice."""
    with ExitStack() as stack:
        if not stream.seekable() or stream.tell():
            stream = stack.enter_context(_spooled(stream, name))
        magic = stream.read(10)
        stream.seek(0)
        for pattern, decompress in _COMPRESSIONS.items():
            if re.match(pattern, magic):
                try:
                    stream = stack.enter_context(_spooled(decompress(stream), name))
                except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                    raise InputError(
                        f"{name}: cannot be decompressed ({error}). Get a whole copy of it."
                    ) from None
        yield Source(stream, name, encoding, first_line)


def is_compressed(head: bytes) -> bool:
    return any(re.match(pattern, head) for pattern in _COMPRESSIONS)


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Wraps a library's parser, which may raise anything at all on a damaged file."""
    try:
        yield
    except CilnerError:
        raise
    except Exception as error:
        raise InputError(
            f"{name}: it cannot be read as a {kind} file ({excerpt(error, 100)}). "
            "It may be damaged or cut short: save or copy it again."
        ) from error


@contextmanager
def _spooled(stream: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(16 * _CHUNK) as copy:
        while chunk := stream.read(_CHUNK):
            copy.write(chunk)
            limits.check_size(name, copy.tell(), limits.FILE_BYTES)
        copy.seek(0)
        yield copy


def _likeliest(content: bytes, encodings: list[str]) -> str | None:
    from charset_normalizer import from_bytes

    best = from_bytes(content, cp_isolation=encodings, preemptive_behaviour=False).best()
    return best.encoding if best else None


def _checked_encoding(name: str) -> str:
    try:
        b"text".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise InputError(
            Message(
                Flag("encoding", name),
                " is not a known encoding. Common ones are utf-8, cp1252, cp1251, gb18030 and "
                "shift_jis.",
            )
        ) from None
    return name
