"""What a version finds in the project's documents, stored so that each is read only once."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from cilner.data import Span
from cilner.documents.collection import PAGE
from cilner.documents.database import Database
from cilner.errors import ProjectError
from cilner.model.bundle import Manifest
from cilner.model.tagger import NO_FAMILY, Tagger, in_chunks
from cilner.progress import OnProgress, Stage, ignore_progress
from cilner.rules.matching import RuleSet
from cilner.rules.store import Rules
from cilner.rules.tagger import apply_rules
from cilner.versions.history import Versions

FLOOR = 0.005
"""Spans are stored down to this score, so that near misses can be found and thresholds moved."""
PASSES_KEPT = 3


@dataclass(frozen=True, slots=True)
class Prediction:
    document_id: int
    text: str
    spans: list[Span]
    """What `predict` gives for the text."""
    candidates: list[Span]
    """Every span that scored `FLOOR` or more, before thresholds and decoding."""


class Predictions:
    """A pass is one model's candidates for each document.

    Type names, thresholds and rules are applied when it is read. So a rename or a rule costs no
    new pass, and versions that differ only in their thresholds share one.
    """

    def __init__(
        self, database: Database, rules: Rules, load_tagger: Callable[..., Tagger]
    ) -> None:
        self._database = database
        self._versions = Versions(database)
        self._rules = rules
        self._load_tagger = load_tagger

    def missing(self, version: int | str | None = None) -> list[int]:
        """The ids of the documents that a version has not read yet."""
        return self._database.column(
            """select id from documents where not exists
            (select 1 from predictions where document_id = id and pass_id = ?) order by id""",
            [self._find_pass(self._manifest(version))],
        )

    def run(
        self,
        version: int | str | None = None,
        *,
        document_ids: Iterable[int] | None = None,
        device: str | None = None,
        tagger: Tagger | None = None,
        at_once: int = PAGE,
        on_progress: OnProgress = ignore_progress,
    ) -> int:
        """Reads the missing documents, or those of them that are named, and returns how many.

        Work is saved as it goes, so a run that was stopped resumes. With nothing to read, no
        model is loaded. `tagger` is the version without rules, for a caller that has it loaded.
        Progress is reported after at most `at_once` documents.
        """
        number = self._versions.resolve(version).number
        missing = self.missing(number)
        if document_ids is not None:
            missing = sorted(set(missing).intersection(document_ids))
        if not missing:
            return 0
        stage = Stage(on_progress, "Finding mentions", len(missing))
        tagger = tagger or self._load_tagger(number, device=device, rules=False)
        pass_id = self._start_pass(tagger.manifest)
        type_ids = {row.name: row.type_id for row in tagger.manifest.rows}
        for page in in_pages(missing, at_once):
            texts = self._texts(page)
            ids = iter(texts)
            for chunk in in_chunks(texts.values()):
                found = [
                    [(span.start, span.end, type_ids[span.label], span.score) for span in spans]
                    for spans in tagger.candidates(chunk, FLOOR)
                ]
                self._save(pass_id, zip(islice(ids, len(chunk)), found, strict=True))
                stage.advance(len(chunk))
        return len(missing)

    def read(
        self,
        version: int | str | None = None,
        *,
        document_ids: Iterable[int] | None = None,
        rules: bool = True,
    ) -> Iterator[Prediction]:
        """The stored predictions, in import order or that of `document_ids`. It loads no model.

        A document that is gone, or that `run` has not read, is passed over.
        """
        manifest = self._manifest(version)
        pass_id = self._find_pass(manifest)
        names = {row.type_id: row.name for row in manifest.rows if not row.retired}
        rule_set = self._rules.compile() if rules else None
        decoder = apply_rules(Tagger(manifest, None), rule_set)
        if document_ids is None:
            document_ids = self._database.column("select id from documents order by id")
        for page in in_pages(document_ids):
            for document_id, text, stored in self._database.rows(
                """select d.id, text, candidates from json_each(?) wanted
                cross join documents d on d.id = wanted.value
                cross join predictions on document_id = d.id and pass_id = ?""",
                [json.dumps(page), pass_id],
            ):
                candidates = [
                    Span(start, end, names[type_id], score)
                    for start, end, type_id, score in json.loads(stored)
                    if type_id in names
                ]
                if rule_set:
                    candidates = rule_set.apply(text, candidates)
                yield Prediction(document_id, text, decoder.decode(candidates), candidates)

    def decoder(self, rules: RuleSet) -> Tagger:
        """Decodes candidates as the accepted version does, or with none as the rules alone do."""
        empty = Manifest(NO_FAMILY, 0, "", "", ())
        manifest = self._manifest(None) if self._versions.accepted else empty
        return apply_rules(Tagger(manifest, None), rules)

    def _manifest(self, version: int | str | None) -> Manifest:
        return self._versions.bundle(self._versions.resolve(version)).manifest

    def _texts(self, document_ids: list[int]) -> dict[int, str]:
        return dict(
            self._database.rows(
                "select id, text from documents where id in (select value from json_each(?))",
                [json.dumps(document_ids)],
            )
        )

    def _find_pass(self, manifest: Manifest) -> int | None:
        """A pass that was made before a type was retired still serves, but not the reverse."""
        wanted = _floors(manifest)
        for pass_id, floors in self._database.rows(
            "select id, floors from passes where model = ? order by id", [_fingerprint(manifest)]
        ):
            held = json.loads(floors)
            if all(held.get(type_id, 2) <= floor for type_id, floor in wanted.items()):
                return int(pass_id)
        return None

    def _start_pass(self, manifest: Manifest) -> int:
        """Finds or adds the pass, and deletes the least recently run of the others."""
        with self._database.writing() as db:
            pass_id = self._find_pass(manifest)
            floors = json.dumps(_floors(manifest))
            if pass_id is None:
                row = {"model": _fingerprint(manifest), "floors": floors}
                pass_id = int(db.table("passes").insert(row).last_rowid or 0)
            # What is added now lacks any type that has been retired since the pass began.
            db.execute(
                """update passes set floors = ?, used = (select max(used) + 1 from passes)
                where id = ?""",
                [floors, pass_id],
            )
            accepted = self._versions.accepted
            in_use = accepted and self._find_pass(self._manifest(accepted.number))
            db.execute(
                """delete from passes where id is not ?
                and id not in (select id from passes order by used desc limit ?)""",
                [in_use, PASSES_KEPT],
            )
        return pass_id

    def _save(self, pass_id: int, found: Iterable[tuple[int, object]]) -> None:
        with self._database.writing() as db:
            if not self._database.column("select 1 from passes where id = ?", [pass_id]):
                raise ProjectError(
                    f"{self._database.path.parent}: other versions were run over the documents "
                    "meanwhile, and took this one's place. Try again."
                )
            db.conn.executemany(
                "insert or ignore into predictions select id, ?, ? from documents where id = ?",
                [(pass_id, json.dumps(spans, separators=(",", ":")), id_) for id_, spans in found],
            )


def _fingerprint(manifest: Manifest) -> str:
    """A hash of all that a version's candidates depend on."""
    rows = [(row.type_id, row.adopted, bool(row.adopted and row.retired)) for row in manifest.rows]
    described = [manifest.family, sorted(manifest.parts.items()), rows]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def _floors(manifest: Manifest) -> dict[str, float]:
    """The lowest score that is stored for each type, by its id."""
    return {str(row.type_id): min(FLOOR, row.threshold) for row in manifest.rows if not row.retired}


def in_pages(ids: Iterable[int], size: int = PAGE) -> Iterator[list[int]]:
    remaining = iter(ids)
    while page := list(islice(remaining, size)):
        yield page
