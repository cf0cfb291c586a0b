"""The project's versions, and which one is accepted."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from cilner.atomic import atomic_folder, atomic_write
from cilner.documents.database import Database, now
from cilner.documents.types import EntityType, Types
from cilner.documents.undoing import TypeChanges
from cilner.errors import BusyError, ProjectError
from cilner.messages import Flag, Message, Remedy
from cilner.model.bundle import PARTS, Bundle, damaged
from cilner.versions import records

Status = Literal["accepted", "candidate", "earlier", "discarded", "pruned"]

_TRAIN = Remedy("Train one", "update")


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    parent: int | None
    status: Status
    """A candidate has never been accepted; an earlier version once was.

    A pruned version has lost its weights. Its place in the history and its drift report remain.
    """
    types: tuple[str, ...]
    revision: int
    """It has read the marks up to this revision of the project."""
    method: str
    created_at: str
    accepted_at: str | None
    accepted_by: str | None
    """The word "person", or the name of the automation that accepted it."""
    details: Mapping[str, Any]
    """The settings and counts of the update that made it."""

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return {"version": fields.pop("number"), **fields.pop("details"), **fields}


class Versions:
    """Iterating gives every version, oldest first."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._project = database.path.parent
        self.folder = self._project / "versions"

    def __iter__(self) -> Iterator[Version]:
        return self._read("true")

    def _read(self, where: str) -> Iterator[Version]:
        with self._database.reading() as db:
            accepted = self._database.get("accepted")
            names = {t.id: t.name for t in Types(self._database).active()}
            rows = list(db.table("versions").rows_where(where, order_by="number"))
        for row in rows:
            status: Status = "earlier" if row["accepted_at"] else "candidate"
            if row.pop("discarded"):
                status = "discarded"
            if row.pop("files") == "[]":
                status = "pruned"
            row["status"] = "accepted" if row["number"] == accepted else status
            row["types"] = tuple(names[i] for i in json.loads(row.pop("type_ids")) if i in names)
            details = json.loads(row["details"])
            details["warnings"] = [
                warning if isinstance(warning, str) else Message.from_json(warning)
                for warning in details.get("warnings", ())
            ]
            yield Version(**{**row, "details": details})

    def __getitem__(self, number: int | str) -> Version:
        """The version called 3, "3" or "v3"."""
        versions = {str(version.number): version for version in self}
        if found := versions.get(str(number).lower().removeprefix("v")):
            return found
        remedy = f"Use one of: {', '.join(versions)}" if versions else _TRAIN
        raise ProjectError(Message(f"{self._project} has no version {number}. ", remedy, "."))

    @property
    def accepted(self) -> Version | None:
        is_accepted = "number = (select value from settings where key = 'accepted')"
        return next(self._read(is_accepted), None)

    @property
    def learnt_revision(self) -> int:
        """Marks made after this revision are pending."""
        return accepted.revision if (accepted := self.accepted) else 0

    def has_learnt(self, entity_type: EntityType, version: Version | None = None) -> bool:
        """Whether a version, by default the accepted one, knows a type in its present meaning."""
        version = version or self.accepted
        return (
            version is not None
            and entity_type.id in self.read_until(version)
            and entity_type.redefined <= version.revision
            and entity_type.id not in version.details.get("outdated", ())
            and entity_type.id not in TypeChanges(self._database).undone_since(version.revision)
        )

    def read_until(self, version: Version) -> dict[int, int]:
        """By the id of each of its types, the revision up to which a version has read the marks.

        That is the version's own, unless the type was retired or kept as it was.
        """
        own = version.details.get("read_until", {})
        ids = self._database.column(
            "select value from versions, json_each(type_ids) where number = ?", [version.number]
        )
        return {type_id: own.get(str(type_id), version.revision) for type_id in ids}

    def newest(self) -> Version:
        if kept := [version for version in self if version.status not in ("discarded", "pruned")]:
            return kept[-1]
        raise ProjectError(Message(f"{self._project} has no version yet. ", _TRAIN, "."))

    def resolve(self, number: int | str | None) -> Version:
        """The named version, or for None the accepted one."""
        if number is not None:
            return self[number]
        if accepted := self.accepted:
            return accepted
        newest = self.newest().number
        raise ProjectError(
            Message(
                f"{self._project} has no accepted version. ",
                Remedy(f"Accept version {newest}", "accept"),
                ", or name it (",
                Flag("version", newest),
                ").",
            )
        )

    def accept(self, number: int | str | None = None, *, by: str = "person") -> Version:
        """Makes a version, by default the newest, the one that predicts and is built on."""
        version = self.newest() if number is None else self[number]
        self._require_weights(version)
        self.verify(version)
        with self._database.writing() as db:
            self._require_weights(self[version.number])
            changes = {"accepted_at": now(), "accepted_by": by, "discarded": False}
            db.table("versions").update(version.number, changes)
            self._database.set("accepted", version.number)
        return self[version.number]

    def rollback(self, number: int | str | None = None) -> Version:
        """Accepts the accepted version's parent, or the named version. Nothing is deleted."""
        if number is None:
            accepted = self.resolve(None)
            if (number := accepted.parent) is None:
                raise ProjectError(
                    Message(
                        f"Version {accepted.number} of {self._project} has no parent to go back "
                        "to. ",
                        Remedy("Find another version to accept", "versions"),
                        ".",
                    )
                )
            if self[number].status == "pruned":
                raise self._was_pruned(
                    f"Version {number}, the parent of the accepted version {accepted.number},"
                )
        return self.accept(number)

    def discard(self, number: int | str) -> Version:
        """Sets a version aside. Accepting it by number undoes that."""
        with self._database.writing() as db:
            version = self[number]
            if version.status == "accepted":
                raise ProjectError(
                    f"Version {version.number} is in use. Roll back before discarding it."
                )
            db.table("versions").update(version.number, {"discarded": True})
        return self[number]

    def bundle(self, version: Version) -> Bundle:
        """A version's model, with its types as they are called, coloured and retired today."""
        stored = Bundle.read(self._folder_of(version.number), self.folder / PARTS)
        types = {entity_type.id: entity_type for entity_type in Types(self._database)}
        rows = tuple(
            replace(
                row,
                name=t.name,
                parent=t.parent,
                retired=t.retired,
                colour=t.colour,
                description=t.description,
            )
            for row in stored.manifest.rows
            for t in [types.get(row.type_id) or removed_type(row.type_id)]
        )
        parts = stored.parts
        if version.status == "pruned":
            parts = _PrunedParts(parts, self._was_pruned(f"Version {version.number}"))
        return Bundle(replace(stored.manifest, rows=rows), parts)

    def files(self, version: Version) -> dict[Path, str]:
        """Each file of a version, with how its SHA-256 must begin."""
        folder = self._folder_of(version.number)
        own = dict.fromkeys((path.name for path in folder.glob("*.json")), "")
        own |= records.checksums(self._database, version.number)
        parts = self._database.column(
            "select value from versions, json_each(files) where number = ?", [version.number]
        )
        return {
            **{folder / Path(name).name: digest for name, digest in own.items()},
            **{self.folder / PARTS / Path(name).name: name.partition("-")[0] for name in parts},
        }

    def verify(self, version: Version, sound: set[Path] | None = None) -> None:
        """Raises a ModelError that names the first damaged file. Those in `sound` are not read."""
        sound = set() if sound is None else sound
        for path, digest in self.files(version).items():
            place = f"{path}, a part of version {version.number},"
            try:
                if path not in sound and not records.checksum(path).startswith(digest):
                    raise damaged(place, "its content has changed since it was written")
            except OSError as error:
                raise damaged(place, f"it cannot be read ({error.strerror})") from error
            sound.add(path)
        self.bundle(version)

    def give_up_weights(self, versions: Iterable[Version]) -> None:
        """Call this as the `one_writer`, which then deletes the parts that no version shares."""
        with self._database.writing() as db:
            for version in versions:
                db.table("versions").update(version.number, {"files": "[]"})

    def read_json(self, version: Version, name: str) -> Any:
        path = self._folder_of(version.number) / name
        try:
            return json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise damaged(path, "it is missing or is not JSON") from error

    def rewrite_json(self, version: Version, name: str, content: Any) -> None:
        """Call this as the `one_writer`. A kill at any point leaves the version sound."""
        path = self._folder_of(version.number) / name
        records.set_checksum(self._database, version.number, name, "")
        with atomic_write(path) as file:
            file.write(json.dumps(content).encode())
        records.set_checksum(self._database, version.number, name, records.checksum(path))

    @contextmanager
    def one_writer(self) -> Iterator[None]:
        """Held by whoever adds or deletes versions. The system frees it if the holder is killed."""
        lock = FileLock(self._project / "update.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise BusyError(
                f"{self._project}: another update is running, and a project takes one at a time. "
                "Wait for it to finish, or cancel it."
            ) from error
        try:
            self._sweep()
            yield
        finally:
            try:
                # A failure here must not hide the work's own outcome. The next writer sweeps too.
                with suppress(OSError, ProjectError):
                    self._sweep()
            finally:
                lock.release()

    def next_number(self) -> int:
        last = self._database.column("select seq from sqlite_sequence where name = 'versions'")
        return int(last[0]) + 1 if last else 1

    def write_files(self, bundle: Bundle, reports: Mapping[str, Any]) -> None:
        """The first half of adding a version. Until `register`, these files count as leftovers."""
        self.folder.mkdir(exist_ok=True)
        with atomic_folder(self._folder_of(bundle.manifest.version)) as folder:
            bundle.write(folder, self.folder / PARTS)
            for name, report in reports.items():
                (folder / name).write_text(json.dumps(report), encoding="utf-8")

    def register(
        self,
        bundle: Bundle,
        parent: Version | None,
        revision: int,
        method: str,
        details: Mapping[str, Any],
    ) -> Version:
        number = bundle.manifest.version
        row = {
            "number": number,
            "parent": parent and parent.number,
            "revision": revision,
            "created_at": now(),
            "method": method,
            "type_ids": json.dumps([row.type_id for row in bundle.manifest.rows]),
            "details": json.dumps(self._to_store(details, parent, revision)),
            "files": json.dumps(sorted(map(bundle.manifest.file_of, bundle.parts))),
        }
        with self._database.writing() as db:
            db.table("versions").insert(row)
            records.save_checksums(self._database, number, self._folder_of(number))
            records.save_trained(self._database, number, parent.revision if parent else 0, revision)
        return self[number]

    def _to_store(
        self, details: Mapping[str, Any], parent: Version | None, revision: int
    ) -> dict[str, Any]:
        # A version that is made with no training has read what its parent has.
        inherited = ("read_until", "outdated", "withdrawn")
        stored = {k: v for k, v in (parent.details if parent else {}).items() if k in inherited}
        stored |= details
        warnings = list(stored.get("warnings", ()))
        if stored.pop("entries", 0) > records.count_entries(self._database, revision):
            warnings.append(
                "Marks or text were withdrawn while this update ran, and it may have learnt from "
                "them. To be rid of them, update again from the version before."
            )
        return stored | {"warnings": [Message(warning).to_json() for warning in warnings]}

    def _require_weights(self, version: Version) -> None:
        if version.status == "pruned":
            raise self._was_pruned(f"Version {version.number}")

    def _was_pruned(self, subject: str) -> ProjectError:
        kept = ", ".join(str(version.number) for version in self if version.status != "pruned")
        return ProjectError(
            f"{self._project}: {subject} was pruned, so its weights are gone. "
            f"Name a version that was kept ({kept}), or open a backup that has it."
        )

    def _folder_of(self, number: int) -> Path:
        return self.folder / f"v{number}"

    def _sweep(self) -> None:
        """Deletes what an interrupted update left: folders and parts that no version owns."""
        folders = {self._folder_of(n) for n in self._database.column("select number from versions")}
        for folder in {*self.folder.glob("v[0-9]*"), *self.folder.glob(".*.tmp")} - folders:
            shutil.rmtree(folder, ignore_errors=True)
        for unfinished in self.folder.glob("v[0-9]*/.*.tmp"):
            unfinished.unlink()
        used = set(self._database.column("select value from versions, json_each(files)"))
        for part in self.folder.glob(f"{PARTS}/*"):
            if part.name not in used:
                part.unlink()


def removed_type(type_id: int) -> EntityType:
    """Stands in for a type that left the project while an update was learning it."""
    return EntityType(type_id, f"removed type {type_id}", "", "", None, (), None, True, 0)


class _PrunedParts(Mapping[str, bytes]):
    def __init__(self, names: Iterable[str], error: ProjectError) -> None:
        self._names, self._error = tuple(names), error

    def __getitem__(self, name: str) -> bytes:
        raise self._error

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
