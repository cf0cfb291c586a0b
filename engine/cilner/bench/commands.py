"""`cilner bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cilner.bench import scale_commands
from cilner.bench.audit.commands import audit
from cilner.bench.compare import commands as comparing
from cilner.bench.field.commands import field
from cilner.bench.speed import commands as speed_commands
from cilner.cli.options import AsJson, Device, split_names
from cilner.cli.output import progress_bar, show, show_json, show_records, show_table
from cilner.errors import CilnerError, InputError
from cilner.model.hub import ENGLISH_ENCODER


def register(bench: Typer) -> None:
    comparing.register(bench)
    bench.command()(adopt)
    bench.command()(correct)
    bench.command()(field)
    bench.command()(queue)
    bench.command()(audit)
    bench.command("import")(importing)
    bench.command()(faults)
    speed_commands.register(bench)
    scale_commands.register(bench)


def adopt(
    model: Annotated[str, Argument(help="As for init --from.")],
    tasks: Annotated[
        list[Path],
        Argument(metavar="FOLDER/TYPE...", help="A type in a folder's train.conll and test.conll."),
    ],
    general: Annotated[Path, Option(metavar="FILE", help="Other text, to measure agreement on.")],
    sentences: Annotated[int, Option(min=1, help="How many to learn from.")] = 50,
    scored: Annotated[int, Option(min=1, help="How many to score on.")] = 300,
    as_json: AsJson = False,
) -> None:
    """Add one type at a time to an adopted model, from a few sentences."""
    from cilner.bench.adopting import add_types

    pairs = [(task.parent, task.name) for task in tasks]
    with progress_bar() as on_progress:
        rows = list(add_types(model, pairs, general, (sentences, scored), on_progress))
    show_records(rows, as_json)


def correct(
    model: Annotated[str, Argument(help="As for init --from.")],
    train: Annotated[Path, Argument(help="Marked sentences, to correct the model with.")],
    test: Annotated[Path, Argument(help="Marked sentences of the same kind, to score on.")],
    original: Annotated[
        Path, Option(metavar="FILE", help="Text like the model's own, to measure agreement on.")
    ],
    pairs: Annotated[
        str | None,
        Option("--as", metavar="A=B,C=D", help="The model's type for each label, as person*=PER."),
    ] = None,
    sentences: Annotated[int, Option(min=1, help="How many to correct.")] = 100,
    scored: Annotated[int, Option(min=1, help="How many to score on.")] = 600,
    runs: Annotated[int, Option(min=1, help="How many seeds to try.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Correct an adopted model's own types, from a few sentences."""
    from cilner.bench.correcting import Corpus, correct_types

    names = {}
    for pair in split_names(pairs) or ():
        pattern, _, name = pair.rpartition("=")
        if not pattern:
            raise InputError(f"--as {pair}: give a label and the model's type, as person=PER.")
        names[pattern] = name
    corpus = Corpus(train, test, original, names)
    with progress_bar() as on_progress:
        rows = list(correct_types(model, corpus, (sentences, scored), range(runs), on_progress))
    show_records(rows, as_json)


def queue(
    file: Annotated[Path, Argument(help="A file in which every entity of the types is marked.")],
    types: Annotated[
        str | None, Option(metavar="A,B", help="The types to mark. By default three rare ones.")
    ] = None,
    queued: Annotated[int, Option(min=1, help="Passages to take from the queue.")] = 100,
    random: Annotated[int, Option(min=1, help="Passages to take at random.")] = 300,
    terms: Annotated[int, Option(min=0, help="Example terms for each type.")] = 3,
    runs: Annotated[int, Option(min=1, help="How many seeds to average over.")] = 5,
    encoder: Annotated[str, Option(metavar="NAME", help="A Hub name or folder.")] = ENGLISH_ENCODER,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Compare marking from the queue with marking at random, for a simulated annotator."""
    from cilner.bench.queue import Settings, run

    settings = Settings(split_names(types) or (), queued, random, terms)
    with progress_bar() as on_progress:
        report = run(file, settings, range(runs), encoder, device, on_progress)
    if as_json:
        show_json(report)
        return
    ways = report["queue"], report["random"]
    rows = []
    for label in report["types"]:
        figures = [way["types"][label] for way in ways]
        rows.append([label, *(x for f in figures for x in (f["marks"], f"{f['f1']:.1%}"))])
    rows.append(["all", *(x for way in ways for x in (None, f"{way['f1']:.1%}"))])
    show_table(["type", "queue: marks", "F1", "random: marks", "F1"], rows, numbers=range(1, 5))
    show(f"{ways[0]['passages']} passages from the queue, and {ways[1]['passages']} at random.")


def importing(
    documents: Annotated[
        list[int] | None, Option(metavar="N", min=1, help="A size to try. By default 100,000.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Time `cilner check` too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Time the import of a large file of made-up sentences."""
    from cilner.bench.importing import run

    show_records(run(documents or [100_000], check=check), as_json)


def faults(
    kills: Annotated[int, Option(min=1, help="How many, over all the operations.")] = 200,
    seed: Annotated[int, Option(metavar="N", help="The random seed.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Kill cilner at random moments, and verify that nothing is lost."""
    from cilner.bench.faults import run

    with progress_bar() as on_progress:
        report = run(kills, seed, on_progress)
    show_records(report.rows(), as_json)
    if report.problems:
        raise CilnerError("Some kills did harm:\n  " + "\n  ".join(report.problems))
