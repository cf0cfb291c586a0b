"""`cilner labelstudio`. Every run of `cilner` imports this, so it only declares the options."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cilner import CilnerError, InputError
from cilner.cli import AsJson, Device, ProjectPath, split_names

Timeout = Annotated[
    float, Option(metavar="SECONDS", min=0.1, help="How long to wait for each answer.")
]
CheckedFor = Annotated[
    str | None,
    Option(metavar="A,B", help="The labels that annotators were looking for, if not all on offer."),
]


def register(app: Typer, bench: Typer) -> None:
    group = Typer(help="Pre-annotate in Label Studio, and learn from it.", no_args_is_help=True)
    for command in (connect, pull, push, serve, status):
        group.command()(command)
    app.add_typer(group, name="labelstudio")
    bench.command("labelstudio")(benchmark)


def connect(
    project: ProjectPath,
    url: Annotated[
        str | None, Option(metavar="ADDRESS", help="Label Studio's. Or set LABEL_STUDIO_URL.")
    ] = None,
    use: Annotated[
        str | None, Option(metavar="ID|TITLE", help="The project there to work with.")
    ] = None,
    create: Annotated[str | None, Option(metavar="TITLE", help="Make a new project there.")] = None,
    list_only: Annotated[bool, Option("--list", help="Only list the projects there.")] = False,
    backend: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Register a running backend, as Label Studio reaches it."),
    ] = None,
    keep_config: Annotated[
        bool, Option("--keep-config", help="Add no types to the labeling config.")
    ] = False,
    token_stdin: Annotated[
        bool,
        Option("--token-stdin", help="Read the token from standard input, and keep it."),
    ] = False,
    timeout: Timeout = 120,
    as_json: AsJson = False,
) -> None:
    """Link a Label Studio project, and add this project's types to its labels.

    The token comes from LABEL_STUDIO_API_KEY or the system keyring. Otherwise it is asked for.
    """
    _require_extra()
    if use and create:
        raise InputError("Give either --use or --create.")
    from cilner_labelstudio.console import connecting

    if list_only:
        return connecting.list_projects(project, url, token_stdin, timeout, as_json)
    return connecting.connect(
        project, url, token_stdin, timeout, as_json, use, create, backend, not keep_config
    )


def pull(
    project: ProjectPath,
    checked_for: CheckedFor = None,
    from_first_use: Annotated[
        bool,
        Option(
            "--from-first-use", help="In earlier annotations, a label counts from its first mark."
        ),
    ] = False,
    snapshot: Annotated[
        bool, Option("--snapshot", help="Fetch one export of the whole project, not pages.")
    ] = False,
    train: Annotated[
        bool | None,
        Option("--train/--no-train", help="Whether to train a first version, if there is none."),
    ] = None,
    timeout: Timeout = 120,
    as_json: AsJson = False,
) -> None:
    """Bring in new tasks and annotations, with edits and deletions."""
    _require_extra()
    if from_first_use and checked_for is not None:
        raise InputError("Give either --checked-for or --from-first-use.")
    from cilner_labelstudio.console import exchanging

    labels = split_names(checked_for)
    exchanging.pull(project, labels, from_first_use, snapshot, train, timeout, as_json)


def push(
    project: ProjectPath,
    count: Annotated[int, Option(metavar="N", min=1, help="How many tasks to send.")] = 100,
    only: Annotated[
        str | None,
        Option("--for", metavar="A,B", help="Ask for these types alone, also on annotated text."),
    ] = None,
    documents: Annotated[
        bool, Option("--documents", help="Send long documents whole, not as passages.")
    ] = False,
    audit: Annotated[
        bool, Option("--audit", help="Send the audit's passages instead, drawing them if need be.")
    ] = False,
    timeout: Timeout = 120,
    as_json: AsJson = False,
) -> None:
    """Send the most useful text to be annotated, with predictions."""
    _require_extra()
    if audit and documents:
        raise InputError("An audit is of passages. Give either --audit or --documents.")
    from cilner_labelstudio.console import exchanging

    exchanging.push(project, count, split_names(only), documents, audit, timeout, as_json)


def serve(
    project: ProjectPath,
    host: Annotated[
        str, Option(help="Any but a loopback address needs CILNER_BACKEND_AUTH=USER:PASSWORD.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 9090,
    allow_no_auth: Annotated[
        bool, Option("--allow-no-auth", help="Serve other machines without a password.")
    ] = False,
    register: Annotated[
        bool, Option("--register", help="Register this address in the connected project.")
    ] = False,
    auto_accept: Annotated[
        bool, Option("--auto-accept", help="Put a candidate live if it passes the next two.")
    ] = False,
    drift_limit: Annotated[
        float, Option(metavar="POINTS", min=0, max=100, help="The most that an old F1 may fall.")
    ] = 5,
    min_f1: Annotated[
        float, Option(metavar="POINTS", min=0, max=100, help="The least F1 of a new type.")
    ] = 70,
    checked_for: CheckedFor = None,
    debounce: Annotated[
        float, Option(metavar="SECONDS", min=0, help="The pause in events before a pull or update.")
    ] = 10,
    time_limit: Annotated[
        float,
        Option(metavar="SECONDS", min=0, help="Answer a bulk request with what is done by then."),
    ] = 80,
    max_megabytes: Annotated[int, Option(metavar="N", min=1, help="The largest request.")] = 64,
    device: Device = None,
    as_json: Annotated[bool, Option("--json", help="Print each event as a JSON line.")] = False,
    as_child: Annotated[bool, Option("--as-child", hidden=True)] = False,
) -> None:
    """Run the ML backend: predict for Label Studio, and learn from it."""
    _require_extra()
    if register and host in ("", "0.0.0.0", "::"):
        raise InputError(
            f"--register: '{host}' is no address that Label Studio can call. Leave the option "
            "out, and then run `cilner labelstudio connect PROJECT --backend ADDRESS`."
        )
    from cilner_labelstudio.backend.app import Limits
    from cilner_labelstudio.backend.gate import Gate
    from cilner_labelstudio.backend.service import Settings
    from cilner_labelstudio.console import serving

    gate = Gate(auto_accept, drift_limit / 100, min_f1 / 100)
    limits = Limits(max_megabytes, time_limit)
    labels = split_names(checked_for)
    settings = Settings(host, port, allow_no_auth, debounce, labels, device, gate, limits)
    serving.serve(project, settings, register, as_json, as_child)


def status(project: ProjectPath, as_json: AsJson = False) -> None:
    """Show the connection, and any version that waits to be accepted."""
    _require_extra()
    from cilner_labelstudio.console import status

    status.show_status(project, as_json)


def benchmark(
    project: Annotated[
        Path | None,
        Argument(
            metavar="[PROJECT]", help="Time the backend with this project's accepted version."
        ),
    ] = None,
    url: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Time pulls from a scratch project on this Label Studio."),
    ] = None,
    tasks: Annotated[
        int | None, Option(metavar="N", min=1, help="By default 2,000 to predict, 10,000 to pull.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Time the Label Studio backend under a bulk request, or a large pull."""
    _require_extra()
    if not (project or url):
        raise InputError("Name a PROJECT to time its backend, or a --url to time pulls.")
    from cilner_labelstudio import bench

    bench.run(project, url, tasks, as_json)


def _require_extra() -> None:
    if not all(map(find_spec, ("fastapi", "httpx", "keyring", "label_studio_sdk", "uvicorn"))):
        raise CilnerError(
            "Working with Label Studio needs more packages. Install cilner again with its "
            '`labelstudio` extra, as in: pip install ".[labelstudio]"'
        )
