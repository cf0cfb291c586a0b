import subprocess
import sys

import pytest

from cilner_desktop import requirements

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def test_the_commands_load_no_qt_and_the_window_no_torch():
    program = """
import sys
from cilner.cli import build_app
build_app()
assert "PySide6" not in sys.modules
import cilner_desktop.application
assert not {"torch", "spacy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_without_qt_the_extra_is_named(cli, monkeypatch):
    monkeypatch.setattr(requirements, "find_spec", lambda name: None)
    assert "cilner[desktop]" in cli("app", fails=True).output


def test_a_missing_project_is_reported_before_any_window(cli, tmp_path):
    assert "not a cilner project" in cli("app", tmp_path / "nothing", fails=True).output


@on_linux
def test_without_a_display_it_says_so(cli, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in cli("app", fails=True).output


@on_linux
def test_a_qt_that_would_abort_is_explained(cli, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "no-such-plugin")
    assert "Qt cannot start" in cli("app", fails=True).output
