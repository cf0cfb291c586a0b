"""A version's drift report, rebuilt from the predictions that were saved with it."""

import json
from dataclasses import replace

from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.drift.report import DriftReport
from cilner.drift.sample import Observation, observations_from_json
from cilner.errors import ModelError
from cilner.model.tagger import Tagger
from cilner.versions.history import Version, Versions

SAMPLE = "sample.json"


def read_observations(database: Database, version: Version) -> list[Observation]:
    names = {entity_type.id: entity_type.name for entity_type in Types(database).active()}
    return observations_from_json(Versions(database).read_json(version, SAMPLE), names)


def drop_removed_passages(database: Database, version: Version) -> None:
    """Takes the text of removed documents out of a version's sample. A damaged one is emptied."""
    versions = Versions(database)
    try:
        sample = versions.read_json(version, SAMPLE)
        ids = json.dumps([record["document"] for record in sample])
    except (ModelError, KeyError, TypeError):
        if any(path.name == SAMPLE and path.exists() for path in versions.files(version)):
            versions.rewrite_json(version, SAMPLE, [])
        return
    there = "select id from documents where id in (select value from json_each(?))"
    kept = set(database.column(there, [ids]))
    if any(record["document"] not in kept for record in sample):
        versions.rewrite_json(version, SAMPLE, [r for r in sample if r["document"] in kept])


def report_drift(
    database: Database, version: Version, against: Version | None, limit: float | None
) -> DriftReport:
    """Against the parent this loads no model. Any other version must read the sample."""
    from cilner.drift.compare import DEFAULT_LIMIT, compare

    versions = Versions(database)
    observations = read_observations(database, version)
    if against is None and version.parent is not None:
        against = versions[version.parent]
    bundle = versions.bundle(against) if against else None
    if against and bundle and against.number != version.parent:
        found = Tagger.from_bundle(bundle).predict(o.passage.content.text for o in observations)
        observations = [replace(o, before=old) for o, old in zip(observations, found, strict=True)]
    first, last = sorted((version.revision, against.revision if against else version.revision))
    return compare(
        observations,
        versions.bundle(version).manifest,
        bundle.manifest if bundle else None,
        DEFAULT_LIMIT if limit is None else limit,
        [t.name for t in Types(database).active() if first < t.redefined <= last],
    )
