"""The one entry to a project, under every front end."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cilner import formats
from cilner.backup import Backup, back_up
from cilner.check import CheckReport, check_project
from cilner.data import Document, Span
from cilner.documents.collection import Documents
from cilner.documents.comments import Comments
from cilner.documents.database import Database
from cilner.documents.editor import Editor
from cilner.documents.guesses import Guesses
from cilner.documents.importing import ImportReport, ImportSettings, import_sources
from cilner.documents.reshaping import Reshaping
from cilner.documents.sources import EDITOR, Removal, SourceSummary, list_sources, remove_source
from cilner.documents.types import Types
from cilner.drift.evaluation import evaluate_files, evaluate_held_out
from cilner.drift.report import DriftReport
from cilner.drift.scoring import Evaluation
from cilner.erasing import erase_leftovers, erase_source
from cilner.errors import InputError, ProjectError, explain_disk_errors
from cilner.formats.options import DEFAULT_OPTIONS, OnNote, ReadOptions, ignore_note
from cilner.mentions.collection import Mentions
from cilner.mentions.predictions import Predictions
from cilner.model.bundle import Bundle
from cilner.model.runtime.memory import on_cpu_if_need_be
from cilner.model.tagger import Tagger
from cilner.outputs import check_output
from cilner.progress import OnProgress, ignore_progress
from cilner.rules.store import Rules
from cilner.rules.tagger import apply_rules, bundle_rules
from cilner.starting import DATABASE as DATABASE
from cilner.starting import start_project
from cilner.update.pending import pending_marks
from cilner.update.plan import UpdateSettings
from cilner.update.run import UpdateResult, run_update
from cilner.versions.history import Version, Versions
from cilner.versions.pruning import Pruning, prune
from cilner.versions.reports import report_drift

if TYPE_CHECKING:
    from cilner.audit import Audit

AnyPath = str | PathLike[str]


class Project:
    """A folder of marked text and of the versions learnt from it.

    Several threads and processes may have one project open. A `version` is its number, and
    None means the accepted one.
    """

    def __init__(self, path: AnyPath) -> None:
        """Opens a project that exists."""
        self.path = Path(path).expanduser().resolve()
        if not (self.path / DATABASE).is_file():
            cause = f"it has no {DATABASE}" if self.path.is_dir() else "there is no such folder"
            raise ProjectError(
                f"{path} is not a cilner project: {cause}. "
                "Check the path, or start a project there with `cilner init`."
            )
        self._database = Database.open(self.path / DATABASE)
        self.types = Types(self._database)
        self.documents = Documents(self._database)
        self.editor = Editor(self._database)
        self.comments = Comments(self._database)
        self.reshaping = Reshaping(self._database)
        self.guesses = Guesses(self._database)
        self.versions = Versions(self._database)
        self.rules = Rules(self._database)
        self.predictions = Predictions(self._database, self.rules, self.tagger)
        self.mentions = Mentions(self._database, self.predictions)
        self._tagger: tuple[str | None, Tagger] | None = None

    @classmethod
    def create(
        cls,
        path: AnyPath,
        *,
        encoder: str | None = None,
        lang: str | None = None,
        adopt: AnyPath | None = None,
    ) -> Self:
        """Starts a project in a folder, which is made if need be.

        `adopt` names a Hugging Face tagger, a spaCy pipeline or a cilner export, which becomes the
        first version. The language is by default that model's, or else English.
        """
        folder = Path(path).expanduser()
        start_project(folder, encoder, lang, None if adopt is None else str(adopt))
        return cls(folder)

    @cached_property
    def audit(self) -> "Audit":
        """How good each type is on the whole corpus. It loads numpy, so it is made on demand."""
        from cilner.audit import Audit

        return Audit(self._database, self.predictions)

    @property
    def encoder(self) -> str:
        return str(self._database.get("encoder"))

    @property
    def lang(self) -> str:
        return str(self._database.get("lang"))

    @property
    def revision(self) -> int:
        """Rises whenever a document, mark or check comes or goes."""
        return int(self._database.get("revision"))

    def import_files(
        self,
        *paths: AnyPath,
        checked_for: Sequence[str] | None = None,
        test: bool = False,
        replace: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        on_note: OnNote = ignore_note,
        on_progress: OnProgress = ignore_progress,
    ) -> list[ImportReport]:
        """Adds the documents of all these files, or of none if one is bad.

        Without `checked_for`, a file counts as checked for the types marked in it. `test` holds
        its documents out. `replace` withdraws what the same path brought before.
        """
        files = {str(Path(p).resolve()): formats.read(Path(p), options, on_note) for p in paths}
        settings = ImportSettings("file", checked_for, test, replace, self.versions.learnt_revision)
        with explain_disk_errors(self.path):
            return import_sources(self._database, files, settings, on_progress)

    def import_documents(
        self,
        source: str,
        documents: Iterable[Document],
        *,
        kind: str = "code",
        checked_for: Sequence[str] | None = None,
        test: bool = False,
        replace: bool = False,
        on_note: OnNote = ignore_note,
        on_progress: OnProgress = ignore_progress,
    ) -> ImportReport:
        """Like `import_files`. A document replaces the source's earlier one with the same `ref`."""
        if source == EDITOR:
            raise InputError(f"The source '{EDITOR}' is kept for the window. Choose another name.")
        repaired = (
            formats.repair(document, f"{source}, document {document.ref or number}", on_note)
            for number, document in enumerate(documents, 1)
        )
        settings = ImportSettings(kind, checked_for, test, replace, self.versions.learnt_revision)
        with explain_disk_errors(self.path):
            return import_sources(self._database, {source: repaired}, settings, on_progress)[0]

    def sources(self) -> list[SourceSummary]:
        return list_sources(self._database)

    def remove(
        self, source: AnyPath, *, refs: Collection[str] | None = None, erase: bool = False
    ) -> Removal:
        """Withdraws what a source brought, or only its documents with these `refs`.

        `erase` leaves no copy of its text in the folder, and so takes the editor's marks on it too.
        """
        if erase:
            with explain_disk_errors(self.path):
                return erase_source(self._database, str(source), refs)
        return remove_source(self._database, str(source), self.versions.learnt_revision, refs)

    def dump(self) -> Iterator[Document]:
        """Every document with people's marks, in import order."""
        return self.documents.dump()

    def pending(self) -> dict[str, int]:
        """How many marks of each type in use the accepted version has not learnt."""
        return pending_marks(self._database)

    def update(
        self,
        *,
        method: str = "default",
        memory: str | int | None = None,
        relearn: Collection[str] = (),
        without: Collection[str] = (),
        settings: Mapping[str, str | float] | None = None,
        seed: int = 0,
        device: str | None = None,
        accept: bool = False,
        on_progress: OnProgress = ignore_progress,
    ) -> UpdateResult:
        """Learns what was marked since the accepted version, and saves a candidate.

        `memory` is "all", "none" or a number of exemplars a type. `without` switches off parts of
        the method, such as "relabel", and `settings` changes others, such as {"effort": 0.5}.
        An update that fails or is cancelled leaves nothing.
        """
        asked = UpdateSettings.parse(method, memory, relearn, without, seed, device, settings)
        self._tagger = None
        with explain_disk_errors(self.path):
            version = on_cpu_if_need_be(
                lambda on: run_update(self._database, replace(asked, device=on), on_progress),
                device,
            )
        if accept:
            version = self.accept(version.number)
        return UpdateResult(version, self.drift(version.number))

    def drift(
        self,
        version: int | str | None = None,
        *,
        against: int | str | None = None,
        limit: float | None = None,
        audit: bool = True,
    ) -> DriftReport:
        """The newest version, or the named one, against its parent or `against`.

        `limit` is the fall in F1, from 0 to 1, past which a type is warned of. With `audit`, the
        report also holds the audit's estimates, if the version has been run over the corpus.
        """
        chosen = self.versions.newest() if version is None else self.versions[version]
        other = None if against is None else self.versions[against]
        report = report_drift(self._database, chosen, other, limit)
        known = self.audit.known(chosen.number, report.parent) if audit else None
        return replace(report, rules=len(self.rules), audit=known)

    def accept(self, version: int | str | None = None, *, by: str = "person") -> Version:
        """Puts the newest version, or the named one, in use."""
        return self.versions.accept(version, by=by)

    def rollback(self, version: int | str | None = None) -> Version:
        """Puts the accepted version's parent, or the named version, back in use."""
        return self.versions.rollback(version)

    def bundle(self, version: int | str | None = None) -> Bundle:
        """A version and the project's rules as data, to be loaded somewhere else."""
        stored = self.versions.bundle(self.versions.resolve(version))
        return bundle_rules(stored, self.rules.compile())

    def tagger(
        self, version: int | str | None = None, *, device: str | None = None, rules: bool = True
    ) -> Tagger:
        """A version, loaded, under the project's rules as they are now unless `rules` is False.

        The last one asked for is kept, so asking again is cheap.
        """
        bundle = self.versions.bundle(self.versions.resolve(version))
        loaded = self._tagger
        if not loaded or (loaded[0], loaded[1].manifest) != (device, bundle.manifest):
            tagger = on_cpu_if_need_be(partial(Tagger.from_bundle, bundle), device)
            loaded = self._tagger = device, tagger
        return apply_rules(loaded[1], self.rules.compile() if rules else None)

    def predict(
        self, texts: Iterable[str], *, version: int | str | None = None, nested: bool = False
    ) -> Iterator[list[Span]]:
        """The entities of each text, in order. They do not overlap unless `nested`."""
        return self.tagger(version).predict(texts, nested=nested)

    def evaluate(
        self,
        *paths: AnyPath,
        version: int | str | None = None,
        checked_for: Sequence[str] | None = None,
        nested: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        on_note: OnNote = ignore_note,
        on_progress: OnProgress = ignore_progress,
    ) -> Evaluation:
        """Scores a version on these files, or with none on the project's held-out documents.

        In that case, the result also holds the audit's estimates for the whole corpus.
        """
        if checked_for is not None:
            checked_for = [
                (self.types.resolve(name) or self.types[name]).name
                for name in self.types.rejoin(checked_for)
            ]
        if paths:
            all_checked = checked_for is not None
            read = (formats.read_for_scoring(Path(p), options, on_note, all_checked) for p in paths)
            files = [list(self.types.in_present_names(documents)) for documents in read]
            scored = evaluate_files(self.tagger(version), files, checked_for, nested, on_progress)
        else:
            tagger = self.tagger(version)
            audit = self.audit.estimate(version=tagger.version, on_progress=on_progress)
            scored = evaluate_held_out(tagger, self.documents, audit, nested, on_progress)
        return replace(scored, rules=len(self.rules))

    def export(
        self,
        folder: AnyPath,
        *,
        version: int | str | None = None,
        wheel: bool = False,
        fast: bool = False,
        small: bool = False,
        student: str | None = None,
        agreement: float | None = None,
        on_progress: OnProgress = ignore_progress,
    ) -> Path:
        """Writes a self-contained spaCy pipeline, with a `wheel` of it inside if asked.

        A `fast` one is the quickest form of the version whose entities still match the version's
        own at an F1 of `agreement`, from 0 to 100, on the project's text. A `small` one is a new
        model over the encoder `student`, taught on that text, and refused if it agrees less.
        Neither needs torch.
        """
        from cilner.export.pipeline import export_pipeline

        place, chosen = check_output(folder), self.versions.resolve(version)
        return export_pipeline(
            self,
            chosen,
            place,
            wheel=wheel,
            fast=fast,
            small=small,
            student=student,
            agreement=agreement,
            on_progress=on_progress,
        )

    def check(self, *, on_progress: OnProgress = ignore_progress) -> CheckReport:
        """Looks for damage, thin types, doubtful marks and leaks. It changes nothing."""
        return check_project(self._database, on_progress)

    def backup(
        self, folder: AnyPath | None = None, *, on_progress: OnProgress = ignore_progress
    ) -> Backup:
        """Copies the project into a new folder, by default a dated one beside it."""
        place = None if folder is None else check_output(folder)
        return back_up(self._database, place, on_progress)

    def prune(
        self, *versions: int | str, keep: int | None = None, dry_run: bool = False
    ) -> Pruning:
        """Deletes the weights of these versions, or else of the old ones.

        Those are all but the accepted version, the newest, and `keep` more, by default two.
        It also erases what is left of the text of removed documents.
        """
        with explain_disk_errors(self.path):
            pruning = prune(self._database, versions, keep, dry_run)
            if not dry_run:
                erase_leftovers(self._database)
        return pruning

    def transaction(self) -> AbstractContextManager[object]:
        """A block whose changes to the project are all kept, or none."""
        return self._database.writing()

    def recall(self, key: str, default: Any = None) -> Any:
        """What a front end saved with `remember`."""
        return self._database.get(f"front-end/{key}", default)

    def remember(self, key: str, value: Any) -> None:
        """Saves a front end's own JSON data with the project. Never a secret."""
        self._database.set(f"front-end/{key}", value)

    def close(self) -> None:
        self._tagger = None
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
