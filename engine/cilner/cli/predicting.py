"""The commands that use a version: predict and evaluate."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import groupby, tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import cilner
from cilner.cli import options
from cilner.cli.drift import show_evaluation
from cilner.cli.options import AsJson, Nested, ProjectPath, VersionName
from cilner.cli.output import progress_bar, say, show_json, warn
from cilner.data import Document, Span
from cilner.errors import InputError

if TYPE_CHECKING:
    from cilner.formats import ReadOptions


def register(app: Typer) -> None:
    for command in (predict, evaluate):
        app.command()(command)


def predict(
    project: ProjectPath,
    file: Annotated[Path | None, Argument(help="By default, standard input.")] = None,
    version: VersionName = None,
    nested: Nested = False,
    device: options.Device = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    split: options.Split = None,
    output: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write here: .jsonl, .json, .csv, .tsv, .xlsx or .parquet."),
    ] = None,
    compact: options.Compact = False,
    ray: Annotated[
        str | None, Option(metavar="local|auto|HOST:PORT", help="Share the work out on Ray.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="With --ray. By default one a GPU, or a core.")
    ] = None,
) -> None:
    """Print one JSON line of entities for each document."""
    from cilner import formats
    from cilner.formats.rows import output_format
    from cilner.formats.writing import HOLDING_GUESSES

    if workers and ray is None:
        raise InputError("--workers counts Ray's workers. Add --ray local, or leave it out.")
    if output and file and output.resolve() == file.resolve():
        raise InputError(f"--output {output}: that is the input, and its marks would be lost.")
    kind = output_format(output, HOLDING_GUESSES) if output else "jsonl"
    opened = cilner.Project(project)
    how = options.read_options(format, encoding, split, text_column, texts_only=True)
    results = sys.stdout.buffer
    with ExitStack() as stack:
        if ray is None:
            tag = partial(opened.tagger(version, device=device).predict, nested=nested)
            bursts = _bursts(_read(file, how))
        else:
            from cilner.cluster import on_ray

            bundle = opened.bundle(version)
            tag = partial(stack.enter_context(on_ray(ray, bundle, device, workers)), nested=nested)
            # Workers take long to start, so a pause in the input is no reason to run them.
            bursts = iter([filter(None, _read(file, how))])
        if output:
            documents = (document for burst in bursts for document in _tagged(burst, tag))
            formats.write(documents, output, kind, lambda note: say(str(note)), compact=compact)
            return
        for burst in bursts:
            formats.write(_tagged(burst, tag), results)
            results.flush()


def _read(file: Path | None, how: "ReadOptions") -> Iterator[Document | None]:
    from cilner import formats

    def tell(note: object) -> None:
        say(str(note))

    if file is None or str(file) == "-":
        if sys.stdin.isatty():
            say("Type a document on each line, then end the input with Ctrl-D (Ctrl-Z on Windows).")
        yield from formats.follow(sys.stdin.buffer, "standard input", how, tell)
    elif file.is_fifo():
        with file.open("rb") as pipe:
            yield from formats.follow(pipe, str(file), how, tell)
    else:
        yield from formats.read(file, how, tell)


def _bursts(arrivals: Iterable[Document | None]) -> Iterator[Iterator[Document]]:
    """The documents between two pauses. Each burst is answered before more input is awaited."""
    return (filter(None, burst) for _, burst in groupby(arrivals, key=bool))


def _tagged(
    source: Iterable[Document], tag: Callable[[Iterable[str]], Iterator[list[Span]]]
) -> Iterator[Document]:
    documents, texts = tee(source)
    for spans, document in zip(tag(document.text for document in texts), documents, strict=True):
        yield Document(document.text, tuple(spans), id=document.id, meta=document.meta)


@options.reads_marks
def evaluate(
    project: ProjectPath,
    file: Annotated[Path | None, Argument(help="By default, the held-out documents.")] = None,
    version: VersionName = None,
    checked_for: options.CheckedFor = None,
    nested: Nested = False,
    as_json: AsJson = False,
    *,
    how: "ReadOptions",
) -> None:
    """Print precision, recall and F1 for each type."""
    with progress_bar() as on_progress:
        result = cilner.Project(project).evaluate(
            *([file] if file else []),
            version=version,
            checked_for=options.split_names(checked_for),
            nested=nested,
            options=how,
            on_note=lambda note: say(str(note)),
            on_progress=on_progress,
        )
    if as_json:
        show_json(result.to_json())
    else:
        show_evaluation(result, file)
    if result.unknown:
        warn(f"Left out, as the version has not learnt them: {', '.join(result.unknown)}.")
