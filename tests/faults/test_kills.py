import json
import os
import subprocess
from pathlib import Path

import pytest

from cilner import Project
from cilner.background import cilner_command
from cilner.bench.operations import EXPORT, OPERATIONS, PROJECT
from cilner.scratch import scratch_folder


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the benchmark forks")
def test_seeded_kills_lose_nothing():
    """In a process of its own, as it is not safe to fork one that has run Qt or a server."""
    command = [*cilner_command(), "bench", "faults", "--kills", "14", "--seed", "1", "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    rows = json.loads(result.stdout)
    found = {
        row["operation"]: (row["as before"] + row["as after"], row["failures"]) for row in rows
    }
    assert found == dict.fromkeys(OPERATIONS, (2, 0))


def test_an_export_clears_only_what_nobody_is_working_in(scene):
    abandoned = scene / ".cilner-scratch-0123abcd" / "new"
    with scratch_folder(scene) as busy, Project(scene / PROJECT) as project:
        abandoned.mkdir(parents=True)
        project.export(scene / EXPORT)
        assert busy.is_dir() and not abandoned.parent.exists()
    assert not [*scene.glob(".*")]


def test_an_export_into_the_working_folder_can_follow_one_cut_short(scene, monkeypatch):
    """After any of its renames, the folder must be one that the next export will take."""
    monkeypatch.chdir(scene / EXPORT)
    rename, seen = Path.rename, []

    def rename_and_look(source, target):
        rename(source, target)
        seen.append({path.name for path in Path.cwd().glob("[!.]*")})

    monkeypatch.setattr(Path, "rename", rename_and_look)
    with Project(scene / PROJECT) as project:
        project.export(".")
    assert set() in seen
    assert all("cilner-files.txt" in names for names in seen if names)
