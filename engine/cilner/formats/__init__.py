"""Reads and writes people's files. docs/formats.md describes each format and rule."""

from cilner.formats.following import follow
from cilner.formats.options import SPLITS, Note, OnNote, ReadOptions
from cilner.formats.reading import READABLE, detect, read, read_stream
from cilner.formats.rules import repair
from cilner.formats.shapes.native import to_json
from cilner.formats.writing import WRITABLE, write

__all__ = [
    "READABLE",
    "SPLITS",
    "WRITABLE",
    "Note",
    "OnNote",
    "ReadOptions",
    "detect",
    "follow",
    "read",
    "read_stream",
    "repair",
    "to_json",
    "write",
]
