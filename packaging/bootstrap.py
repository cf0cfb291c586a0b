"""Sets up .venv in this checkout, with the right build of torch, and runs cilner in it.

    python packaging/bootstrap.py [ARGUMENTS]         run the demo, as in: --no-window
    python packaging/bootstrap.py test [ARGUMENTS]    run the tests
    python packaging/bootstrap.py install             only install, with the development tools

It needs Python 3.11 or newer, and nothing else. What is already set up is not done again.
"""

# Annotations are quoted so that an old Python gets as far as being told that it is too old.

import hashlib
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
OLDEST_PYTHON = (3, 11)
OLDEST_TORCH = (2, 6)
# The build that a plain `pip install torch` gives. Elsewhere it is one for the CPU.
PLAIN_BUILD = {"linux": "cu130"}


class SetUpError(Exception):
    """A step failed. The message says what to do."""


def main(arguments: "list[str]") -> int:
    if sys.version_info[:2] < OLDEST_PYTHON:
        raise SetUpError(
            f"cilner needs Python 3.11 or newer, and {sys.executable} is "
            f"{sys.version_info[0]}.{sys.version_info[1]}. Install a newer one from python.org, "
            "and run this with it."
        )
    command, rest = arguments[:1], arguments[1:]
    if command in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    if command == ["install"]:
        if rest:
            raise SetUpError(f"install takes no arguments, and was given {' '.join(rest)}.")
        set_up("dev")
        say(f"Ready. The command is {venv_python().with_name('cilner')}")
        return 0
    if command == ["test"]:
        set_up("dev")
        workers = ["--numprocesses=logical", "--maxprocesses=4"]
        in_parallel = [*workers, "--dist=loadfile", "--no-loadscope-reorder"]
        return run([venv_python(), "-m", "pytest", *in_parallel, *rest], cwd=ROOT)
    set_up("all")
    return run([venv_python(), "-m", "cilner", "demo", *arguments])


def set_up(extra: str) -> None:
    """Installs the checkout with this extra, unless that was done for the same pyproject.toml."""
    stamp = VENV / "cilner-installed.txt"
    state = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    enough = (f"{extra} {state}", f"dev {state}")
    if venv_python().exists() and stamp.is_file() and stamp.read_text() in enough:
        return
    make_venv()
    if ask(pip("show", "torch")) is None:
        install_torch()
    say(f"Installing cilner[{extra}]")
    if run(pip("install", "--editable", f".[{extra}]"), cwd=ROOT, aside=True):
        raise SetUpError(
            "pip could not install cilner, for the reason above. "
            "Check the network and the free disk space, and run this again."
        )
    stamp.write_text(f"{extra} {state}")


def make_venv() -> None:
    """An environment that exists is kept, and given pip if it has none."""
    if not venv_python().exists():
        say(f"Making {VENV}")
        run([sys.executable, "-m", "venv", VENV], aside=True)
    if ask(pip("--version")) is None and ask([venv_python(), "-m", "ensurepip"]) is None:
        raise SetUpError(
            f"{VENV} has no working Python with pip. Delete that folder, and run this again. "
            "On Debian or Ubuntu, first: sudo apt install python3-venv"
        )


def install_torch() -> None:
    """Installs a build that suits this machine, or leaves it to cilner's plain requirement."""
    # What `cilner doctor` knows of cards and builds needs nothing that is not installed yet.
    sys.path.append(str(ROOT / "engine"))
    from cilner.model.runtime.nvidia import TORCH_INDEX, read_cards

    cards = read_cards(ask)
    builds = (cards and cards[0].builds) or ["cpu"]
    if builds[0] == PLAIN_BUILD.get(sys.platform, "cpu"):
        return
    say(f"Looking for the {builds[0]} build of torch")
    for build in builds:
        pytorch_index = ["--index-url", TORCH_INDEX + build]
        for source in ([], pytorch_index):
            version = newest_torch(build, source)
            if version and not run(pip("install", *source, f"torch=={version}"), aside=True):
                return
    if builds == ["cpu"]:
        say("No CPU build of torch is in reach. The usual one works too, but takes several GB.")
    else:
        say("No torch for this graphics card is in reach. The usual one may use only the CPU.")


def newest_torch(build: str, source: "list[str]") -> "str | None":
    """The newest version of that build which pip finds, with these further options."""
    listing = ask(pip("index", "versions", "torch", *source, "--timeout", "10", "--retries", "1"))
    versions = {
        tuple(map(int, found[1].split("."))): found[0]
        for found in re.finditer(rf"\b(\d+\.\d+\.\d+)\+{build}\b", listing or "")
    }
    return versions[max(versions)] if versions and max(versions) >= OLDEST_TORCH else None


def venv_python() -> Path:
    return VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def pip(*arguments: str) -> "list[str | Path]":
    return [venv_python(), "-m", "pip", "--disable-pip-version-check", *arguments]


def run(command: "list[str | Path]", cwd: "Path | None" = None, *, aside: bool = False) -> int:
    """The command's exit status. With `aside`, what it prints goes to standard error."""
    with subprocess.Popen(command, cwd=cwd, stdout=sys.stderr if aside else None) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            # The command had the Ctrl-C too, and is given the time to clean up.
            process.wait()
            raise


def ask(command: "Sequence[str | Path]") -> "str | None":
    """What the command prints, or None if it is missing, fails or hangs."""
    try:
        answer = subprocess.run(command, capture_output=True, check=True, timeout=120)
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.decode(errors="replace")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (SetUpError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
