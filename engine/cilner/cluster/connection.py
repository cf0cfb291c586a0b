"""Joins a Ray cluster, or starts one that never reaches past this machine."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from secrets import token_hex
from typing import Any
from unittest.mock import DEFAULT, patch

from cilner.errors import CilnerError, InputError

LOCAL = "local"
_LOCAL_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Else each process learns its address by way of a public one, and listens there.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # A token, made for the run and written nowhere, keeps this machine's other users out.
    "RAY_AUTH_MODE": "token",
    # Else any other busy program starves the workers.
    "RAY_worker_niceness": "0",
}
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def connected(address: str, cores: int | None = None) -> Iterator[None]:
    """`address` is "local", "auto" or HOST:PORT. Only a Ray that was started here is stopped."""
    if not (find_spec("ray") and find_spec("pyarrow")):
        raise InputError(
            "--ray needs more packages. Install cilner again with its `ray` extra, as in: "
            'pip install ".[ray]"'
        )
    if address not in (LOCAL, "auto"):
        _require_listener(address)
    with _started(cores) if address == LOCAL else _joined(address):
        yield


@contextmanager
def _started(cores: int | None) -> Iterator[None]:
    with patch.dict(os.environ, _LOCAL_SETTINGS, RAY_AUTH_TOKEN=token_hex()):
        import ray

        # With the dashboard and usage statistics off, Ray's API server still asks the clouds'
        # metadata addresses where it is. No setting stops that, and nothing here needs the server.
        no_server = patch("ray._private.services.start_api_server", return_value=("", None))
        # Nor is there anything to scale, or a log to forward, and they would slow the start.
        node = "ray._private.node.Node"
        no_monitors = patch.multiple(node, start_monitor=DEFAULT, start_log_monitor=DEFAULT)
        with no_server, no_monitors, patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
            try:
                ray.init(LOCAL, num_cpus=cores, include_dashboard=False, **_QUIET)
            except Exception as error:
                raise CilnerError(
                    f"--ray local: Ray did not start ({_first_line(error)}). It gives up on a "
                    "very busy machine. Try again, or leave --ray out."
                ) from error
        with _leaving():
            yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address, **_QUIET)
    except Exception as error:
        raise _unreachable(address, error) from error
    with _leaving():
        yield


@contextmanager
def _leaving() -> Iterator[None]:
    import ray

    try:
        yield
    finally:
        ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(
            f"--ray {address}: use local, auto, or the head's HOST:PORT. Ray Data does not work "
            "through ray:// addresses, so run this on one of the cluster's machines."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise _unreachable(address, error) from error


def _unreachable(address: str, error: Exception) -> InputError:
    return InputError(
        f"--ray {address}: that cluster cannot be joined ({_first_line(error)}). Check it with "
        "`ray status` on one of its machines, or use --ray local."
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
