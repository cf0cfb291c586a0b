"""A project's first version, when it comes from a model that exists."""

from dataclasses import replace

from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.model.bundle import Bundle
from cilner.versions.history import Versions
from cilner.versions.reports import SAMPLE


def adopt_bundle(database: Database, bundle: Bundle) -> None:
    """Gives a new project the bundle's types, and the bundle as its accepted version."""
    types, versions = Types(database), Versions(database)
    with versions.one_writer(), database.writing():
        rows = []
        for row in bundle.manifest.rows:
            known = types.find(row.name)
            added = known or types.add(
                row.name, description=row.description, colour=row.colour or None
            )
            rows.append(replace(row, type_id=added.id))
        for row in rows:
            types.edit(row.name, parent=row.parent)
            if row.retired:
                types.retire(row.name)
        first = Bundle(
            replace(bundle.manifest, version=versions.next_number(), rows=tuple(rows)), bundle.parts
        )
        versions.write_files(first, {SAMPLE: []})
        details = {"new_types": first.manifest.labels, "relearnt": [], "warnings": []}
        versions.accept(versions.register(first, None, 0, "adopted", details).number)
