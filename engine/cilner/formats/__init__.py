"""Reads and writes people's files. docs/formats.md describes each format and rule."""

from cilner.formats.following import follow
from cilner.formats.jsonstream import json_records as json_records
from cilner.formats.locate import Locator as Locator
from cilner.formats.options import (
    DEFAULT_OPTIONS as DEFAULT_OPTIONS,
    OFFSETS as OFFSETS,
    SPLITS,
    TO_BE_NAMED as TO_BE_NAMED,
    Note,
    OnNote,
    ReadOptions,
)
from cilner.formats.previewing import Preview as Preview
from cilner.formats.previewing import preview as preview
from cilner.formats.reading import READABLE, detect, read, read_stream
from cilner.formats.reading import read_for_scoring as read_for_scoring
from cilner.formats.rows import ROW_FORMATS as ROW_FORMATS
from cilner.formats.rows import output_format as output_format
from cilner.formats.rows import write_rows as write_rows
from cilner.formats.rules import repair
from cilner.formats.shapes.fields import Context as Context
from cilner.formats.shapes.labelstudio import read_task as read_task
from cilner.formats.shapes.native import to_json
from cilner.formats.source import Source as Source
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
