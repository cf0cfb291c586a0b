"""Making a project's folder."""

import re
import uuid
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.errors import InputError, ProjectError, explain_disk_errors
from cilner.model.bundle import Bundle
from cilner.model.hub import default_encoder, locate_encoder
from cilner.outputs import DATABASE as DATABASE
from cilner.rules.store import Rules
from cilner.rules.tagger import rules_in, without_rules
from cilner.versions.adoption import adopt_bundle


def start_project(folder: Path, encoder: str | None, lang: str | None, adopt: str | None) -> None:
    """All that can be refused is settled before anything is written."""
    if (folder / DATABASE).exists():
        raise ProjectError(f"{folder} is a project already. Use it, or name another folder.")
    if (folder / "versions").exists():
        raise ProjectError(f"{folder} holds a 'versions' folder, as a project must. Name another.")
    lang = lang and _language_code(lang)
    encoder = encoder and locate_encoder(encoder)
    first = None
    if adopt is not None:
        from cilner.adopt.origin import load_origin

        first = load_origin(adopt, lang, encoder)
    lang = first.manifest.lang if first else lang or "en"
    encoder = first.manifest.encoder if first else encoder or default_encoder(lang)
    settings = {"id": uuid.uuid4().hex, "lang": lang, "encoder": encoder}
    with explain_disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if first is None:
            Database.create(folder / DATABASE, settings)
            return
        # The database moves in last, so the folder is no project until its version is whole.
        with TemporaryDirectory(dir=folder, prefix=".adopting-") as name:
            draft = Path(name)
            Database.create(draft / DATABASE, settings)
            with closing(Database.open(draft / DATABASE)) as database:
                _adopt(database, first)
            for member in ("versions", DATABASE):
                (draft / member).rename(folder / member)


def _adopt(database: Database, bundle: Bundle) -> None:
    """An export's rules become the project's, and are no part of its version."""
    adopt_bundle(database, without_rules(bundle))
    rules, types = rules_in(bundle), Types(database)
    for label in dict.fromkeys(rule.label for rule in rules):
        if not types.find(label):
            types.add(label)
    Rules(database).add(*rules)


def _language_code(lang: str) -> str:
    if code := re.fullmatch(r"([a-z]{2,3})([-_]\w+)*", lang.lower()):
        return code[1]
    raise InputError(f"--lang {lang}: use a language code, such as en, de or zh.")
