"""What the accepted version has not read, type by type."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.versions.history import Versions


@dataclass(frozen=True, slots=True)
class Backlog:
    revision: int
    """What was said after it is pending."""
    behind: Mapping[str, int]
    """An earlier revision for each type that the version lacks, or that its update passed over."""
    outdated: Sequence[str]
    """The types that it knows in a meaning which they no longer have."""

    def since(self, name: str) -> int:
        return self.behind.get(name, self.revision)


def find_backlog(database: Database) -> Backlog:
    versions, types = Versions(database), list(Types(database))
    if not (accepted := versions.accepted):
        return Backlog(0, {}, ())
    read = versions.read_until(accepted)
    return Backlog(
        accepted.revision,
        {t.name: read.get(t.id, 0) for t in types if read.get(t.id, 0) < accepted.revision},
        [t.name for t in types if t.id in read and not versions.has_learnt(t, accepted)],
    )


def pending_marks(database: Database) -> dict[str, int]:
    """For each type in use, how many training marks wait. If its meaning has changed, all do."""
    with database.reading():
        backlog, names = find_backlog(database), [t.name for t in Types(database).active()]
        groups = defaultdict(list)
        counts: dict[str, int] = {}
        for name in names:
            groups[0 if name in backlog.outdated else backlog.since(name)].append(name)
        for revision, group in groups.items():
            counts |= Documents(database).count_marks(after=revision, held_out=False, of=group)
    return {name: counts[name] for name in names if name in counts}
