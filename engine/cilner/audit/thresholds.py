"""A version that differs from its parent only in its thresholds. It takes no training."""

from collections.abc import Mapping
from dataclasses import replace

from cilner.audit.evidence import LOWEST_THRESHOLD, with_thresholds
from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.drift.sample import observations_to_json
from cilner.errors import InputError
from cilner.messages import Message, Remedy
from cilner.model.bundle import Bundle
from cilner.model.tagger import Tagger
from cilner.versions.history import Version, Versions
from cilner.versions.reports import SAMPLE, read_observations

METHOD = "thresholds"


def save_thresholds(
    database: Database, parent: Version, thresholds: Mapping[str, float]
) -> Version:
    """Saves a candidate that shares its parent's weights."""
    versions = Versions(database)
    with versions.one_writer():
        bundle = versions.bundle(parent)
        before = Tagger(bundle.manifest, None)
        for label, threshold in thresholds.items():
            if not min(LOWEST_THRESHOLD, before.thresholds[label]) <= threshold <= 1:
                raise InputError(
                    f"{threshold:g} cannot be the threshold of {label}. "
                    f"Give a score from {LOWEST_THRESHOLD} to 1."
                )
        changed = {k: v for k, v in thresholds.items() if v != before.thresholds[k]}
        if not changed:
            raise InputError(
                f"Version {parent.number} has that threshold already. Nothing was changed."
            )
        manifest = replace(
            with_thresholds(bundle.manifest, changed), version=versions.next_number()
        )
        after = Tagger(manifest, None)
        for label in (label for label in changed if after.thresholds[label] != changed[label]):
            raise InputError(
                Message(
                    f"The adopted model decides what is {label}, so it has no threshold. First ",
                    Remedy("learn it afresh", "update", {"relearn": [label]}),
                    ".",
                )
            )
        observations = [
            replace(o, before=before.decode(o.candidates), after=after.decode(o.candidates))
            for o in read_observations(database, parent)
        ]
        type_ids = {entity_type.name: entity_type.id for entity_type in Types(database)}
        made = Bundle(manifest, bundle.parts)
        versions.write_files(made, {SAMPLE: observations_to_json(observations, type_ids)})
        details = {
            "new_types": [],
            "relearnt": [],
            "warnings": [],
            "thresholds": {k: [before.thresholds[k], v] for k, v in changed.items()},
        }
        return versions.register(made, parent, parent.revision, METHOD, details)
