"""Arguments and options that several commands share."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from cilner.formats import ReadOptions

ProjectPath = Annotated[Path, Argument(metavar="PROJECT", help="The project's folder.")]
AsJson = Annotated[bool, Option("--json", help="Print the report as JSON.")]
VersionName = Annotated[
    str | None, Option("--version", metavar="N", help="Use this version, not the accepted one.")
]
Device = Annotated[
    str | None, Option(metavar="D", help="cuda, mps or cpu. By default the fastest one present.")
]
CheckedFor = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help="The types that the text was checked for. By default, those marked in it.",
    ),
]
Nested = Annotated[bool, Option("--nested", help="Keep entities that lie inside others.")]

Format = Annotated[str | None, Option(metavar="F", help="The file's format, if not recognised.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The file's encoding, if not UTF-8.")]
TextColumn = Annotated[str | None, Option(metavar="NAME", help="The column or key with the text.")]
TagNames = Annotated[str | None, Option(metavar="O,B-X", help="What integer ner_tags stand for.")]
Split = Annotated[
    str | None,
    Option(metavar="UNIT", help="What a document is in plain text: line, paragraph or file."),
]

Compact = Annotated[
    bool, Option("--compact", help="In a table, give a text only on its document's first row.")
]


def checked_output(path: Path | None) -> Path | None:
    """The callback of an option that names a file or folder to write."""
    from cilner.outputs import check_output

    return path and check_output(path)


def split_names(names: str | None) -> tuple[str, ...] | None:
    """As in CSV, a name that holds a comma may be put in double quotes."""
    if names is None:
        return None
    rows = csv.reader(names.splitlines(), skipinitialspace=True)
    return tuple(filter(None, (name.strip() for row in rows for name in row)))


def read_options(
    format: str | None,
    encoding: str | None,
    text_column: str | None = None,
    tag_names: str | None = None,
    split: str | None = None,
    *,
    texts_only: bool = False,
) -> "ReadOptions":
    from cilner.formats import ReadOptions

    return ReadOptions(
        format=format,
        encoding=encoding,
        text_column=text_column,
        tag_names=split_names(tag_names),
        split=split,
        texts_only=texts_only,
    )
