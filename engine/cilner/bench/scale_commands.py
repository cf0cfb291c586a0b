"""`cilner bench gpu`, `cilner bench scale` and `cilner bench mentions`."""

from collections.abc import Iterable
from typing import Annotated, Any

from typer import Option, Typer

from cilner.cli.options import AsJson, Device, split_names
from cilner.cli.output import say, show, show_json, show_table
from cilner.errors import CilnerError

Encoder = Annotated[
    str | None, Option(metavar="NAME", help="A Hub name or folder. By default, untrained ones.")
]


def register(bench: Typer) -> None:
    bench.command()(gpu)
    bench.command()(scale)
    bench.command()(mentions)


def gpu(
    encoder: Encoder = None,
    device: Device = None,
    sentences: Annotated[int, Option(min=20, help="How many an update learns from.")] = 90,
    as_json: AsJson = False,
) -> None:
    """Check the GPU's answers and its recovery from a full memory, and time it beside the CPU."""
    from cilner.bench.gpu import run
    from cilner.doctor import examine

    machine = examine(device)
    if device is None and machine.device == "cpu":
        raise CilnerError(
            f"There is no GPU to try: {machine.reason}. `cilner doctor` says more, and "
            "--device cpu runs what needs none."
        )
    rows = _gather(run(device, encoder, sentences))
    checks = [row for row in rows if "check" in row]
    timings = [row for row in rows if "check" not in row]
    if as_json:
        show_json({"machine": machine.to_json(), "checks": checks, "timings": timings})
    else:
        show(f"{machine.summary}, beside {machine.threads} CPU threads.", "bold")
        show_table(
            ("check", "outcome", "detail"),
            ([c["check"], c["outcome"], c["detail"]] for c in checks),
        )
        columns = ("encoder", "device", "update_seconds", "words_a_second", "gpu_peak_mb")
        show_table(columns, ([row.get(key) for key in columns] for row in timings), range(2, 5))
    if failed := sum(row["outcome"] == "failed" for row in rows):
        raise CilnerError(f"{failed} of {len(rows)} steps failed, as the report says.")


def scale(
    encoder: Encoder = None,
    only: Annotated[
        str | None, Option(metavar="A,B", help="Run the cases whose names hold one of these.")
    ] = None,
    share: Annotated[
        float, Option(min=0.001, max=10, help="Multiply every size by this, as for a quick look.")
    ] = 1,
    as_json: AsJson = False,
) -> None:
    """Compare time and memory at the usual size and at ten times that, and time --help."""
    from cilner.bench.scale import run

    rows = _gather(run(encoder, split_names(only) or (), share))
    if as_json:
        show_json(rows)
        return
    columns = (
        "case",
        "size",
        "cpu_seconds",
        "input_ratio",
        "time_ratio",
        "peak_mb",
        "memory_ratio",
    )
    show_table(columns, ([row.get(key) for key in columns] for row in rows), range(1, 7))


def mentions(
    documents: Annotated[int, Option(min=0, help="The project's size. 0 skips it.")] = 100_000,
    rules: Annotated[int, Option(min=0, help="How many rules. 0 skips them.")] = 50_000,
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="The encoder that predicts beside the rules.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure `cilner mentions` on a large project, and what rules add to prediction's time."""
    from cilner.bench.mentions import run

    rows = _gather(run(documents, rules, encoder))
    if as_json:
        show_json(rows)
        return
    columns = ("case", "size", "cpu_seconds", "peak_mb", "share")
    show_table(columns, ([row.get(key) for key in columns] for row in rows), range(1, 5))
    show("A share is of the time that predicting takes without rules.")


def _gather(results: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Says each row at once, so that a crash later on loses nothing."""
    rows = []
    for row in results:
        say(", ".join(f"{key}: {value}" for key, value in row.items() if value is not None))
        rows.append(row)
    return rows
