import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import spacy

from cilner import Project
from cilner.background import cilner_command
from cilner.bench.operations import EXPORT, OPERATIONS, PROJECT
from cilner.scratch import SCRATCH, scratch_folder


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


@pytest.mark.parametrize("swap", ["at once", "in the working folder"])
def test_an_export_is_whole_after_every_rename(scene, tmp_path, monkeypatch, swap):
    """What a kill would leave must load, and must be a folder that the next export will take."""
    export, copies = scene / EXPORT, []
    monkeypatch.chdir(export if swap == "in the working folder" else tmp_path)

    def and_copy(move):
        def moved(source, target):
            move(source, target)
            if export in (source, target) or (
                export in target.parents and SCRATCH not in str(target)
            ):
                copy = tmp_path / f"copy-{len(copies)}"
                copies.append(shutil.copytree(export, copy, ignore=shutil.ignore_patterns(".*")))

        return moved

    with Project(scene / PROJECT) as project:
        with monkeypatch.context() as patch:
            for name in ("rename", "replace"):
                patch.setattr(Path, name, and_copy(getattr(Path, name)))
            project.export(export)
        versions = [spacy.load(c).get_pipe("cilner").tagger.version for c in (*copies, export)]
        assert versions == sorted(versions) and versions[-1] == 2
        if swap != "at once":
            assert versions[0] == 1
            project.export(copies[versions.index(2)])
