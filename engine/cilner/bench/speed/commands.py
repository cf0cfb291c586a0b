"""`cilner bench speed`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from cilner.cli.options import AsJson
from cilner.cli.output import progress_bar, show, show_json, show_records
from cilner.errors import InputError


class Part(StrEnum):
    PREDICTION = "prediction"
    UPDATES = "updates"


def register(bench: Typer) -> None:
    bench.command()(speed)


def speed(
    file: Annotated[Path, Argument(help="Sentences to tag. For updates, they must be marked.")],
    model: Annotated[
        str, Option(metavar="NAME", help="A Hugging Face tagger, to adopt and to compare with.")
    ] = "dslim/bert-base-NER",
    usual: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="A usual export of any model, to time in place of the tagger's."
        ),
    ] = None,
    fast: Annotated[
        Path | None, Option(metavar="DIR", help="A fast export of the same model, to time too.")
    ] = None,
    small: Annotated[
        Path | None, Option(metavar="DIR", help="A small export of the same model, to time too.")
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help="For the updates.")] = None,
    sentences: Annotated[int, Option(min=1, help="How many to tag, and to learn from.")] = 200,
    cpu_time: Annotated[
        bool, Option("--cpu-time", help="Time prediction by the processor, on a shared machine.")
    ] = False,
    only: Annotated[Part | None, Option(help="Run one half.")] = None,
    as_json: AsJson = False,
) -> None:
    """Time prediction beside its peers, and an update stage by stage."""
    from tempfile import TemporaryDirectory

    from cilner import formats
    from cilner.bench.speed.prediction import compare
    from cilner.bench.speed.updates import time_updates

    documents = [document for document in formats.read(file) if document.text.strip()]
    if not documents:
        raise InputError(f"{file} has no text. Name a file of sentences.")
    named = {"usual": usual, "fast": fast, "small": small}
    exports = {kind: path for kind, path in named.items() if path}
    for kind, path in exports.items():
        if not (path / "meta.json").is_file():
            raise InputError(f"--{kind} {path}: it is no export. Make one with `cilner export`.")
    tables: dict[str, list[dict[str, Any]]] = {}
    with TemporaryDirectory(prefix="cilner-bench-") as folder, progress_bar() as on_progress:
        if only is not Part.UPDATES:
            tables["prediction"] = compare(
                model, documents[:sentences], exports, Path(folder), on_progress, cpu_time=cpu_time
            )
        if only is not Part.PREDICTION:
            tables["updates"], tables["types"] = time_updates(
                documents, sentences, encoder, Path(folder), on_progress
            )
    if as_json:
        show_json(tables)
        return
    for rows in tables.values():
        show_records(rows, as_json=False)
        show("")
