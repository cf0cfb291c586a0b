import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from cilner.bench import operations

NOBODY = 65534


@pytest.fixture(scope="session")
def scene_snapshot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CILNER_HOME", str(folder / "user"))
        operations.set_the_scene(folder / "scene", folder / "encoder")
    return folder / "scene"


@pytest.fixture
def scene(scene_snapshot):
    """A project with version 2 of 3 accepted, an export and a file. Any user can reach it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield shutil.copytree(scene_snapshot, Path(name).resolve() / "scene")


@pytest.fixture
def full_disk():
    """In its block, this process can write nothing past so many bytes of any file."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limit(size):
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    return limit


@pytest.fixture
def read_only():
    """In its block, this process may read a folder but not write there, even if it is root's."""
    if not hasattr(os, "geteuid"):
        pytest.skip("Windows has no read-only folders")

    @contextmanager
    def protect(folder):
        paths, user = [folder, *folder.rglob("*")], os.geteuid()
        for path in paths:
            path.chmod(0o555 if path.is_dir() else 0o444)
        try:
            if user == 0:
                os.seteuid(NOBODY)
            yield
        finally:
            os.seteuid(user)
            for path in filter(Path.exists, paths):
                path.chmod(0o755 if path.is_dir() else 0o644)

    return protect
