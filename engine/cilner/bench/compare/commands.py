"""`cilner bench compare` and `report`, and the two short forms, `steps` and `two-steps`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cilner.bench.compare.options import SPACY_EPOCHS, Options
from cilner.cli.options import AsJson, Device, Nested, checked_output, split_names
from cilner.cli.output import show, show_json, show_records
from cilner.errors import InputError

if TYPE_CHECKING:
    from cilner.bench.compare.summary import Table

Work = Annotated[
    Path,
    Option(metavar="DIR", help="For the results. Run again to resume.", callback=checked_output),
]
Encoder = Annotated[str | None, Option(metavar="NAME", help="As for init.")]
Lang = Annotated[str, Option(metavar="CODE", help="As for init.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**62, help="The random seed.")]
Jobs = Annotated[int, Option(metavar="N", min=1, help="How many runs at once.")]
Train = Annotated[Path | None, Option(metavar="FILE", help="The marked text to cut steps from.")]
Test = Annotated[Path | None, Option(metavar="FILE", help="The marked text to score on.")]
HoldBack = Annotated[
    int | None, Option(metavar="N", min=1, help="Score on N sentences kept from the training file.")
]
Sentences = Annotated[int | None, Option(metavar="N", min=1, help="At most N sentences a step.")]
Scored = Annotated[int | None, Option(metavar="N", min=1, help="Score on at most N sentences.")]


def register(bench: Typer) -> None:
    for command in (compare, report, steps, two_steps):
        bench.command()(command)
    bench.command(hidden=True)(compare_one)


def compare(
    corpus: Annotated[
        Path, Argument(help="A folder with a train and a test file, or with ready-cut steps.")
    ],
    work: Work,
    rows: Annotated[
        str,
        Option(
            metavar="ROW,ROW",
            help="Each is METHOD[:MEMORY][/SWITCH][@ORDER], or a set: methods, ablations, spacy.",
        ),
    ] = "default,joint",
    order: Annotated[
        str,
        Option(
            metavar="A,B", help="own for the folder's steps.json, a .json file, or a paper's order."
        ),
    ] = "own",
    seeds: Annotated[str, Option(metavar="0,1", help="Each row runs once with each.")] = "0",
    protocol: Annotated[
        str, Option(metavar="filter|split", help="How a step gets its sentences.")
    ] = "filter",
    test_protocol: Annotated[
        str, Option(metavar="all|filter", help="filter scores only sentences with a learnt type.")
    ] = "all",
    train: Train = None,
    test: Test = None,
    hold_back: HoldBack = None,
    steps: Annotated[int | None, Option(metavar="N", min=1, help="Only the first N steps.")] = None,
    sentences: Sentences = None,
    scored: Scored = None,
    last_only: Annotated[bool, Option("--last-only", help="Score only the last step.")] = False,
    nested: Nested = False,
    lang: Lang = "en",
    encoder: Encoder = None,
    spacy_pipeline: Annotated[
        str | None, Option(metavar="NAME", help="Pretrained weights for the spaCy rows.")
    ] = None,
    spacy_epochs: Annotated[
        int, Option(metavar="N", min=1, help="For the spaCy rows.")
    ] = SPACY_EPOCHS,
    device: Device = None,
    jobs: Jobs = 1,
    results: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="By default results.json in the --work folder.",
            callback=checked_output,
        ),
    ] = None,
    keep: Annotated[bool, Option("--keep", help="Keep each finished run's project.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and list the runs only.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare ways of adding types, step after step."""
    from cilner.bench.compare.benchmark import Benchmark
    from cilner.bench.compare.corpus import Corpus
    from cilner.bench.compare.orders import find_orders
    from cilner.bench.compare.progress import require_finished, run_with_progress
    from cilner.bench.compare.summary import summarise

    source = Corpus(
        corpus,
        train,
        test,
        hold_back,
        protocol,
        test_protocol,
        steps,
        sentences,
        scored,
        nested,
        lang,
    )
    found = (find_orders(name, corpus) for name in split_names(order) or ())
    sequences = [source.sequence(*pair) for orders in found for pair in orders.items()]
    options = Options(encoder, device, jobs, last_only, keep, spacy_pipeline, spacy_epochs)
    names = split_names(rows) or ()
    benchmark = Benchmark(sequences, names, _parse_seeds(seeds), options, work, results)
    if dry_run:
        listed = (
            {"row": r.row, "order": r.sequence.order, "seed": r.seed, "steps_done": r.steps_done}
            for r in benchmark.runs()
        )
        show_records(listed, as_json)
        return
    runs = run_with_progress(benchmark, work)
    _show_report(summarise(runs), as_json)
    require_finished(runs)


def report(
    results: Annotated[list[Path], Argument(metavar="FILE...", help="Each a results.json.")],
    rows: Annotated[
        str | None, Option(metavar="ROW,ROW", help="Only these rows or sets, in this order.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Also write the report and its plots here.", callback=checked_output
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make one report from the results of comparisons. Nothing is trained."""
    from cilner.bench.compare.report import write_report
    from cilner.bench.compare.results import merge
    from cilner.bench.compare.rows import rows_of
    from cilner.bench.compare.summary import summarise

    tables = list(summarise(merge(results)))
    if names := [str(row) for text in split_names(rows) or () for row in rows_of(text)]:
        narrowed = (table.only(list(dict.fromkeys(names))) for table in tables)
        tables = [table for table in narrowed if table.lines or table.unfinished]
    if not tables:
        raise InputError(f"{results[0]}: there is no run to report. Check the files, and --rows.")
    if out:
        write_report(tables, out)
    _show_report(tables, as_json)


def steps(
    corpus: Annotated[
        Path, Argument(help="A folder with steps.json, step00.conll and so on, and test.conll.")
    ],
    work: Work,
    memory: Annotated[str, Option(metavar="all|none|N", help="As for update.")] = "all",
    encoder: Encoder = None,
    seed: Seed = 0,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Add types step after step, then score them all."""
    from cilner.bench.compare.short_forms import many_steps

    options = Options(encoder, device, last_only=True, keep=True)
    show_records(many_steps(corpus, work, memory, seed, options), as_json)


def two_steps(
    domain: Annotated[Path, Argument(help="A folder with a dev and a test file.")],
    work: Work,
    method: Annotated[
        list[str] | None,
        Option(metavar="ROW", help="As in compare's --rows. By default default:all,default:none."),
    ] = None,
    types: Annotated[
        str | None, Option(metavar="A,B", help="Old types, then new. By default the six commonest.")
    ] = None,
    train: Train = None,
    test: Test = None,
    hold_back: HoldBack = None,
    sentences: Sentences = None,
    scored: Scored = None,
    nested: Nested = False,
    lang: Lang = "en",
    encoder: Encoder = None,
    seed: Seed = 0,
    device: Device = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Learn types in two steps, beside learning them at once."""
    from cilner.bench.compare import short_forms
    from cilner.bench.compare.corpus import Corpus, find_file
    from cilner.bench.compare.progress import require_finished

    train = train or find_file(domain, "dev", "train") or domain
    source = Corpus(
        domain, train, test, hold_back, "split", "all", None, sentences, scored, nested, lang
    )
    rows = split_names(",".join(method or ())) or ("default:all", "default:none")
    options = Options(encoder, device, jobs)
    runs = short_forms.two_steps(source, work, split_names(types), rows, seed, options)
    show_records(short_forms.old_and_new(runs), as_json)
    require_finished(runs)


def compare_one(job: Path) -> None:
    """The process of one run."""
    from cilner.bench.compare.child import run_job
    from cilner.bench.compare.job import Job

    run_job(Job.from_json(job.read_text("utf-8")))


def _parse_seeds(text: str) -> list[int]:
    words = split_names(text) or ()
    if not all(word.isdecimal() and len(word) < 19 for word in words):
        raise InputError(f"--seeds {text}: list whole numbers, such as 0,1,2.")
    return list(map(int, words))


def _show_report(tables: "Iterable[Table]", as_json: bool) -> None:
    from cilner.bench.compare.report import to_json, to_markdown

    if as_json:
        show_json(to_json(tables))
    else:
        show(to_markdown(tables))
