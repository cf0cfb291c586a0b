"""The set-up script's choices, on machines that are acted out. Nothing is installed."""

import importlib.util
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "packaging" / "bootstrap.py"
PYTORCH = "https://download.pytorch.org/whl/"
PLAIN = "Available versions: 2.13.0, 2.12.1"


class Machine:
    """Answers the script's questions, and notes the commands that it runs."""

    def __init__(self, root):
        spec = importlib.util.spec_from_file_location("bootstrap", SCRIPT)
        self.script = script = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(script)
        script.ROOT, script.VENV, script.run, script.ask = root, root / ".venv", self.run, self.ask
        script.sys = SimpleNamespace(**{**vars(sys), "platform": "linux"})
        (root / "pyproject.toml").write_text("[project]")
        self.indexes, self.card, self.failing, self.commands = {None: PLAIN}, None, None, []

    def run(self, command, cwd=None, aside=False):
        line = " ".join(map(str, command[2:])).replace(" --disable-pip-version-check", "")
        if command[2] == "venv":
            line = "venv"
            self.script.venv_python().parent.mkdir(parents=True)
            self.script.venv_python().touch()
        self.commands.append(line)
        return int(self.failing is not None and self.failing in line)

    def ask(self, command):
        if command[0] == "nvidia-smi":
            return self.card and self.card[len(command) > 1]
        if "index" in command:
            named = "--index-url" in command
            return self.indexes.get(command[command.index("--index-url") + 1] if named else None)
        if "show" in command:
            return "torch" if any("--editable" in line for line in self.commands) else None
        return "pip"

    def main(self, *arguments):
        done = len(self.commands)
        self.status = self.script.main(list(arguments))
        return self.commands[done:]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def card(driver, capability):
    banner = f"| NVIDIA-SMI 570.1  Driver Version: 570.1  CUDA Version: {driver} |"
    return banner, f"GPU-1a2b, NVIDIA Card, 16384, {capability}\n"


@pytest.mark.parametrize(
    ("platform", "gpu", "configured", "pytorch_has", "installed"),
    [
        ("linux", None, "2.13.0+cpu, 2.9.1+cpu", "cpu", "torch==2.13.0+cpu"),
        ("linux", None, "2.1.0+cpu", "cpu", f"--index-url {PYTORCH}cpu torch==2.12.0+cpu"),
        ("linux", None, "", None, None),
        ("linux", card(13.0, 9.0), "2.13.0+cpu", "cu130", None),
        ("linux", card(13.0, 6.1), "", "cu126", f"--index-url {PYTORCH}cu126 torch==2.12.0+cu126"),
        ("linux", card(12.8, 8.6), "", "cu126", f"--index-url {PYTORCH}cu126 torch==2.12.0+cu126"),
        ("linux", card(11.4, 8.6), "2.13.0+cpu", None, "torch==2.13.0+cpu"),
        ("win32", card(13.1, 8.9), "", "cu130", f"--index-url {PYTORCH}cu130 torch==2.12.0+cu130"),
        ("win32", None, "", "cpu", None),
        ("darwin", None, "", "cpu", None),
    ],
)
def test_the_build_of_torch_suits_the_machine(
    machine, platform, gpu, configured, pytorch_has, installed
):
    machine.script.sys.platform, machine.card = platform, gpu
    machine.indexes = {
        None: f"{PLAIN}, {configured}",
        f"{PYTORCH}{pytorch_has}": f"Available versions: 2.12.0+{pytorch_has}, 2.9.0+{pytorch_has}",
    }
    torch = [f"pip install {installed}"] if installed else []
    assert machine.main("install") == ["venv", *torch, "pip install --editable .[dev]"]


def test_arguments_and_status_pass_on_and_nothing_is_done_twice(machine, tmp_path):
    assert machine.main("--no-window") == [
        "venv",
        "pip install --editable .[all]",
        "cilner demo --no-window",
    ]
    assert machine.main() == ["cilner demo"]
    machine.failing = "pytest"
    install, tests = machine.main("test", "-x")
    assert install == "pip install --editable .[dev]"
    assert tests.startswith("pytest --numprocesses") and tests.endswith(" -x")
    assert machine.status == 1
    assert machine.main("install") + machine.main() == ["cilner demo"]
    (tmp_path / "pyproject.toml").write_text("[project]\nname = 'changed'")
    assert machine.main("install") == ["pip install --editable .[dev]"]


def test_a_failed_install_is_explained_and_tried_again(machine):
    machine.failing = "--editable"
    with pytest.raises(machine.script.SetUpError, match="run this again"):
        machine.main()
    machine.failing = None
    assert machine.main() == ["pip install --editable .[all]", "cilner demo"]


def test_an_old_python_is_told_so(machine):
    machine.script.sys.version_info = (3, 9, 18)
    with pytest.raises(machine.script.SetUpError, match=r"3\.11 or newer, and .* is 3\.9"):
        machine.main()
    assert not machine.commands
