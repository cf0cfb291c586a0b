"""Input that comes through a pipe."""

import gzip
import io
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from cilner.errors import InputError
from cilner.formats import ReadOptions, follow, following, limits, read, read_stream

TEXTS = ReadOptions(texts_only=True)
LINES = b'{"text": "Ann ran.", "id": 1}\n{"text": "Zo\xc3\xab too.", "meta": {"a": 1.0}}\n'


class Trickle(io.RawIOBase):
    """A pipe whose writer pauses after every few bytes, once the first ones are through."""

    def __init__(self, content):
        self.rest, self.step = content, 100

    def read(self, size=-1):
        some, self.rest, self.step = self.rest[: self.step], self.rest[self.step :], 7
        return some


def followed(content, options=TEXTS):
    return [*filter(None, follow(Trickle(content), "input", options, print))]


@pytest.mark.parametrize(
    "content",
    [
        LINES * 5,
        b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n") * 5 + b'{"text": "No line end"}',
        LINES * 2 + b'{\n "text": "Over lines",\n "meta": [\n {"a": 1}\n ]\n}\n' + LINES,
        b"[\n" + b'{"text": "In an array"},\n' * 9 + b'{"text": "Last"}\n]\n',
        "Plain words, and Zoë.\n\nMore of them here\n".encode() * 9,
        "Wide words here.\n".encode("utf-16") * 9,
        b"Ann\tB-PER\nran\tO\n\n" * 20,
        b'id,text\n1,"Two\nlines"\n' + b"2,One line\n" * 20,
        gzip.compress(LINES * 5),
        b"",
    ],
    ids=range(10),
)
def test_a_pipe_gives_what_a_file_does(content):
    assert followed(content) == list(read_stream(io.BytesIO(content), "input", TEXTS))


@pytest.mark.parametrize("bad", [b'{"text": "cut\n', b'{"words": 1}\n', b'{"text": "\xe9"}\n'])
def test_a_bad_line_is_given_its_number_in_the_whole(bad):
    with pytest.raises(InputError, match="input, line 21: "):
        followed(LINES * 10 + bad + LINES)


@pytest.mark.parametrize("line", [b"Ann ran.\n", b'{"text": "Ann ran."}\n'])
def test_a_line_is_given_before_the_next_is_written(line, monkeypatch):
    monkeypatch.setattr(following, "FIRST_PAUSE_SECONDS", 0)
    ends = os.pipe()
    with (
        os.fdopen(ends[0], "rb") as pipe,
        ThreadPoolExecutor() as aside,
        os.fdopen(ends[1], "wb", 0) as feed,
    ):
        arrivals = follow(pipe, "input", TEXTS, print)
        for _ in range(3):
            feed.write(line)
            document, pause = aside.submit(lambda: (next(arrivals), next(arrivals))).result(60)
            assert (document.text, pause) == ("Ann ran.", None)


def test_lines_to_predict_on_have_no_size_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "FILE_BYTES", 200)
    (file := tmp_path / "large.jsonl").write_bytes(LINES * 10)
    assert len(followed(LINES * 10)) == len(list(read(file, TEXTS))) == 20
    with pytest.raises(InputError, match="over the limit"):
        list(read(file))
