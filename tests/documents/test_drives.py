"""Projects on network drives, and older ones on drives that cannot be written."""

import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from cilner import Document, Project
from cilner.documents.connection import to_uri
from cilner.documents.drives import is_on_network


def mount(monkeypatch, *mounts):
    listed = [
        SimpleNamespace(mountpoint=str(at), fstype=kind, opts=opts) for at, kind, opts in mounts
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)


def journal_mode(path):
    with closing(sqlite3.connect(path / "project.db")) as connection:
        return connection.execute("pragma journal_mode").fetchone()[0]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PurePosixPath("/home/anna/p"), True),
        (PurePosixPath("/home/local/p"), False),
        (PurePosixPath("/homework/p"), False),
        (PureWindowsPath("Z:/p"), True),
        (PureWindowsPath("C:/p"), False),
        (PureWindowsPath("//server/share/p"), True),
    ],
)
def test_a_network_drive_is_told_by_the_nearest_mount(monkeypatch, path, expected):
    mount(
        monkeypatch,
        ("/", "ext4", "rw"),
        ("/home", "nfs4", "rw"),
        ("/home/local", "xfs", "rw"),
        ("C:\\", "NTFS", "rw,fixed"),
        ("Z:\\", "NTFS", "rw,remote"),
    )
    assert is_on_network(path) == expected


def test_a_project_on_a_network_drive_does_without_the_write_ahead_log(project, monkeypatch):
    project.import_documents("a", [Document("Here")])
    project.close()
    with monkeypatch.context() as patch:
        mount(patch, (project.path, "cifs", "rw"))
        with Project(project.path) as remote:
            remote.import_documents("b", [Document("There")])
            remote.remove("a", erase=True)
            assert journal_mode(project.path) == "delete"
    with Project(project.path) as local:
        assert [document.text for document in local.dump()] == ["There"]
        assert journal_mode(project.path) == "wal"


def test_sqlite_accepts_the_uri_of_a_unc_path(tmp_path):
    assert to_uri(PureWindowsPath(r"\\server\share\a b.db")) == "file:////server/share/a%20b.db"
    assert to_uri(PureWindowsPath(r"C:\a.db")) == "file:///C:/a.db"
    # With a second slash before it, a POSIX path is spelt as a share is.
    share = PureWindowsPath(f"/{tmp_path.as_posix()}/a.db")
    if not tmp_path.drive:
        sqlite3.connect(to_uri(share), uri=True).close()
        assert (tmp_path / "a.db").exists()
