"""Arguments and options that several commands share."""

import csv
from collections.abc import Callable
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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


def _mapping(help: str) -> Any:
    return Option(metavar="NAME", help=help, rich_help_panel="Where the file has what")


def read_options(
    format: Format = None,
    encoding: Encoding = None,
    split: Split = None,
    text_column: Annotated[str | None, _mapping("The column or key with the text.")] = None,
    id_column: Annotated[str | None, _mapping("The column or key with the id.")] = None,
    span_columns: Annotated[
        str | None, _mapping("The columns, keys or layers with the marks, as A,B.")
    ] = None,
    start_column: Annotated[str | None, _mapping("The field with a mark's start.")] = None,
    end_column: Annotated[str | None, _mapping("The field with a mark's end.")] = None,
    label_column: Annotated[str | None, _mapping("The field with a mark's type.")] = None,
    offsets: Annotated[
        str | None,
        _mapping("What offsets count: characters, words or bytes. Add -inclusive, then -from-1."),
    ] = None,
    label: Annotated[str | None, _mapping("The type of marks that have none.")] = None,
    tag_names: Annotated[
        str | None, _mapping("What numbered tags stand for, as O,B-X,I-X.")
    ] = None,
    texts_only: Annotated[bool, Option("--texts-only", help="Ignore all annotation.")] = False,
) -> "ReadOptions":
    flags: dict[str, Any] = dict(locals())
    from cilner.formats import ReadOptions

    flags.update(tag_names=split_names(tag_names), span_columns=split_names(span_columns))
    return ReadOptions(**flags)


def reads_marks(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the flags of `read_options`, in place of its parameter `how`."""
    flags = signature(read_options).parameters
    parameters = [p for p in signature(command).parameters.values() if p.name != "how"]
    parameters += flags.values()

    def run(**given: Any) -> None:
        command(how=read_options(**{name: given.pop(name) for name in flags}), **given)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return run
