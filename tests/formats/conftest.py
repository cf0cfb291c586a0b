import json

import pytest

from cilner.formats import ReadOptions, read


@pytest.fixture
def notes():
    return []


@pytest.fixture
def load(tmp_path, notes):
    """Saves content (bytes, text, or a list of JSON lines) under a name, and reads it."""

    def load(content, name="input", **options):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read(path, ReadOptions(**options), notes.append))

    return load


@pytest.fixture
def marks(load):
    """Like `load`, giving each text with the words and label of its spans."""

    def marks(*args, **options):
        return [
            (d.text, [(d.text[s.start : s.end], s.label) for s in d.spans])
            for d in load(*args, **options)
        ]

    return marks
