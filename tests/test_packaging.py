"""The bundle's recipe. Building one takes minutes, so docs/install.md says how it is tried."""

import configparser
import importlib
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[1] / "packaging"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGING)
    return importlib.import_module


def test_the_bundle_takes_what_cilner_needs_and_no_tools(script):
    names = script("contents").required_distributions("cilner[all]").keys()
    assert {"cilner", "openpyxl", "thinc", "pyside6-essentials", "label-studio-sdk"} <= names
    assert not {"pytest", "mypy", "hypothesis", "pyinstaller"} & names
    assert "pyside6-essentials" not in script("contents").required_distributions("cilner")


def test_the_copied_packages_run_alone_with_their_data_and_entry_points(script, tmp_path):
    contents = script("contents")
    needed = contents.required_distributions("typer") | contents.required_distributions("regex")
    contents.copy_packages([*needed.values(), metadata.distribution("cilner")], tmp_path)
    for path in tmp_path.rglob("*.py"):
        os.utime(path, (0, 0))  # as an archive may do
    command = [sys.executable, "-SBvm", "cilner", "bench", "--help"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert {"labelstudio", "app"} <= set(result.stdout.split())
    assert "bytecode is stale for 'typer" not in result.stderr and "typer" in result.stderr
    for data in (
        "cilner/demo/text/step-1.txt",
        "cilner/drift/templates/page.css",
        "cilner_desktop/icons/app.svg",
    ):
        assert (tmp_path / data).is_file()
    assert not [*tmp_path.glob("*.pth"), *tmp_path.rglob("direct_url.json")]


def test_the_notices_name_every_package_and_give_qts_terms(script, tmp_path):
    distributions = script("contents").required_distributions("cilner[desktop]")
    script("notices").write_notices(tmp_path / "notices", distributions, [tmp_path / "libodd.so"])
    text = (tmp_path / "notices").read_text("utf-8")
    del distributions["cilner"]
    assert all(f"\n{found.name} {found.version}: " in text for found in distributions.values())
    assert "GNU LESSER GENERAL PUBLIC LICENSE\n                       Version 3" in text
    assert "You may replace them" in text and "libodd.so (system library)" in text


@pytest.mark.skipif(sys.platform != "linux", reason="the others always have a display")
def test_a_double_click_opens_the_window(script, monkeypatch):
    arguments_for = script("launcher").arguments_for
    for name in ("WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DISPLAY", ":0")
    assert (arguments_for([]), arguments_for(["check", "p"])) == (["app"], ["check", "p"])
    monkeypatch.delenv("DISPLAY")
    assert arguments_for([]) == ["--help"]
    with pytest.raises(SystemExit, match="no display"):
        arguments_for(["app"])


@pytest.mark.skipif(sys.platform != "linux", reason="it is a Linux desktop's menu")
def test_the_menu_entry_comes_and_goes(tmp_path):
    app, home = shutil.copytree(PACKAGING / "linux", tmp_path / "100% $app"), tmp_path / "home"
    for name in ("cilner", "cilner.png"):
        (app / name).touch()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    subprocess.run([app / "add-to-menu.sh"], env=environment, check=True)
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(home / ".local/share/applications/cilner.desktop")
    assert entry["Desktop Entry"]["Exec"] == rf'"{tmp_path}/100%% \\$app/cilner" app'
    assert (home / ".local/bin/cilner").resolve() == app / "cilner"
    subprocess.run([app / "add-to-menu.sh", "--remove"], env=environment, check=True)
    assert all(path.is_dir() for path in home.rglob("*"))
