"""A command as the job of a `cilner.background.Worker`: what it would print goes to the parent."""

import io
import os
import sys
from collections.abc import Mapping, Sequence

from cilner.background import OnEvent
from cilner.cli import build_app, output


def run_command(
    arguments: Sequence[str], environment: Mapping[str, str], typed: str, send: OnEvent
) -> None:
    """Sends each JSON result as it is, a warning as a `Message`, and a remark as a `Progress`.

    `typed` is its standard input. It changes the process, so give it a worker of its own.
    """
    os.environ.update(environment)
    sys.stdin = io.StringIO(typed)
    output.forward_to = send
    build_app()(list(arguments), standalone_mode=False)
