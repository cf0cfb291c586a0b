"""`cilner bench gpu` and `cilner bench scale`."""

from typing import Annotated

from typer import Option, Typer

from cilner.cli.options import AsJson, Device
from cilner.cli.output import say, show, show_json, show_table
from cilner.errors import CilnerError

Encoder = Annotated[
    str | None, Option(metavar="NAME", help="A Hub name or folder. By default, untrained ones.")
]


def register(bench: Typer) -> None:
    bench.command()(gpu)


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
    rows = []
    for row in run(device, encoder, sentences):
        # Said at once, so that a crash later on loses nothing.
        say(", ".join(f"{key}: {value}" for key, value in row.items() if value is not None))
        rows.append(row)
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
