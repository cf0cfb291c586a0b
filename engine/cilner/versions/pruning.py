"""Freeing the disk of old versions' weights. Marks, history and drift reports stay."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass

from cilner.documents.database import Database
from cilner.errors import InputError, ProjectError
from cilner.model.bundle import PARTS
from cilner.versions.history import Version, Versions

USUALLY_KEPT = 2


@dataclass(frozen=True, slots=True)
class Pruning:
    pruned: tuple[int, ...]
    kept: tuple[int, ...]
    freed_bytes: int


def prune(
    database: Database, named: Collection[int | str], keep: int | None, dry_run: bool
) -> Pruning:
    if named and keep is not None:
        raise InputError("Name the versions to prune, or give --keep, but not both.")
    if keep is not None and keep < 0:
        raise InputError(f"--keep {keep}: give a number of versions, 0 or more.")
    versions = Versions(database)
    with (
        nullcontext() if dry_run else versions.one_writer(),
        database.reading() if dry_run else database.writing(),
    ):
        whole = [version for version in versions if version.status != "pruned"]
        if named:
            chosen = _named(versions, named)
        else:
            chosen = _old(whole, USUALLY_KEPT if keep is None else keep)
        pruned = [version for version in whole if version in chosen]
        kept = [version for version in whole if version not in chosen]
        freed = {path for version in pruned for path in versions.files(version)}
        freed -= {path for version in kept for path in versions.files(version)}
        size = sum(p.stat().st_size for p in freed if p.parent.name == PARTS and p.is_file())
        if not dry_run:
            versions.give_up_weights(pruned)
    return Pruning(tuple(v.number for v in pruned), tuple(v.number for v in kept), size)


def _named(versions: Versions, numbers: Collection[int | str]) -> list[Version]:
    chosen = [versions[number] for number in numbers]
    for version in chosen:
        if version.status == "accepted":
            raise ProjectError(
                f"Version {version.number} is in use, so nothing was pruned. "
                "Accept another version first, or leave this one out."
            )
    return chosen


def _old(versions: list[Version], keep: int) -> list[Version]:
    """All but the accepted version, the newest, and `keep` more: its parent, then the newer."""
    wanted = [version for version in versions if version.status != "discarded"]
    accepted = [version for version in wanted if version.status == "accepted"]
    certain, parents = [*accepted, *wanted[-1:]], {version.parent for version in accepted}
    others = [version for version in wanted if version not in certain]
    others.sort(key=lambda version: (version.number in parents, version.number), reverse=True)
    return [version for version in versions if version not in (*certain, *others[:keep])]
