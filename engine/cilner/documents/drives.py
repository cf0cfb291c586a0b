"""Telling a network drive, where SQLite's write-ahead log does not work, from a local one."""

from pathlib import PurePath

import psutil

NETWORK_FILE_SYSTEMS = frozenset(
    ("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "afs", "ceph", "gpfs", "lustre")
) | {f"fuse.{name}" for name in ("sshfs", "glusterfs", "rclone")}


def is_on_network(path: PurePath) -> bool:
    if path.drive.startswith("\\\\"):
        return True
    above = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    mount = max(reversed(above), key=lambda m: len(m.mountpoint), default=None)
    return bool(
        mount and (mount.fstype in NETWORK_FILE_SYSTEMS or "remote" in mount.opts.split(","))
    )
