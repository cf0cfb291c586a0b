"""`cilner app` and its benchmarks. Every run of `cilner` imports this, so it loads no Qt."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import cilner
from cilner.cli import AsJson


def register(app: Typer, bench: Typer) -> None:
    app.command("app")(open_window)
    bench.command("app")(bench_window)
    bench.command("entities")(bench_entities)


def open_window(
    project: Annotated[
        Path | None, Argument(metavar="[PROJECT]", help="The project to open.")
    ] = None,
) -> None:
    """Open the window."""
    from cilner_desktop.requirements import require_qt

    if project:
        cilner.Project(project).close()
    require_qt()
    from cilner_desktop.application import run

    if code := run(project):
        raise Exit(code)


def bench_window(
    documents: Annotated[int, Option(min=100, help="The size of the project.")] = 100_000,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="The encoder for the update.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Time the window on a large project, also during an import and an update."""
    from cilner_desktop.bench import run_benchmark

    run_benchmark(documents, encoder, as_json)


def bench_entities(
    documents: Annotated[int, Option(min=100, help="The size of the project.")] = 100_000,
    as_json: AsJson = False,
) -> None:
    """Time the Entities page on a large project that has been predicted."""
    from cilner_desktop.bench.run import run_entities_benchmark

    run_entities_benchmark(documents, as_json)
