"""A project's audit: drawing passages, and what the checked ones say of the whole corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cilner.audit import design
from cilner.audit.advice import advise
from cilner.audit.curve import Curve, trace_curve
from cilner.audit.estimator import Sample, enlarge, estimate
from cilner.audit.evidence import Bools, Findings, Floats, kinds_of, tally
from cilner.audit.frame import Frame, find_scope, is_settled
from cilner.audit.records import AuditPassage, Records, Scope
from cilner.audit.summary import difference, summarise
from cilner.audit.thresholds import save_thresholds
from cilner.data import Document
from cilner.documents.collection import Documents
from cilner.documents.database import Database
from cilner.documents.types import Types
from cilner.drift.estimates import Advice, AuditReport, Estimate
from cilner.drift.wording import without_rules
from cilner.errors import InputError, ProjectError, explain_disk_errors
from cilner.mentions.predictions import Predictions
from cilner.messages import Message, Remedy
from cilner.model.tagger import Tagger
from cilner.progress import OnProgress, ignore_progress
from cilner.text.passages import excerpt
from cilner.text.plural import plural
from cilner.versions.history import Version, Versions

USUAL_PASSAGES = 100

Name = int | str | None


@dataclass(frozen=True, slots=True)
class Release:
    """What training gains if the audit's passages are released, and what is lost."""

    passages: int
    marks: int
    types: tuple[str, ...]

    @property
    def cost(self) -> str:
        return (
            f"The next update may learn from {plural(self.passages, 'checked passage')}, with "
            f"{plural(self.marks, 'mark')}. No version will then have an estimate for "
            f"{', '.join(self.types)}, until as many other passages are checked."
        )


class Audit:
    """A `version` is by default the accepted one, or if there is none, the newest.

    The first call for a version runs it over the corpus. Its predictions are kept.
    """

    def __init__(self, database: Database, predictions: Predictions) -> None:
        self._database, self._predictions = database, predictions
        self._records, self._versions = Records(database), Versions(database)
        self._types, self._documents = Types(database), Documents(database)
        self._kept: tuple[object, Frame] | None = None

    def draw(
        self,
        types: Iterable[str] | None = None,
        passages: int = USUAL_PASSAGES,
        *,
        version: Name = None,
        against: Name = None,
        seed: int | None = None,
        on_progress: OnProgress = ignore_progress,
    ) -> list[AuditPassage]:
        """At most this many passages to check, in random order. They are held out from now on.

        Those that wait from an earlier draw come first. `types` are by default `usual_types`.
        With `against`, the draw favours text on which the two versions disagree.
        """
        if passages < 0:
            raise InputError(f"{passages} passages cannot be drawn. Ask for 1 or more.")
        chosen = self._resolve(version, against)
        labels = self._labels(types, chosen[0]) or self.usual_types(chosen[0].number)
        chosen = _comparable(chosen, labels)
        waiting = self.waiting(labels)[:passages]
        if len(waiting) == passages:
            return waiting
        scope = find_scope(self._database, self._records.scope)
        frame = self._frame(scope, chosen)
        if not frame.places:
            raise ProjectError(
                Message(
                    f"The project has no text that version {chosen[0].number} was not trained on, "
                    "so there is nothing to audit. First ",
                    Remedy("import the text that it is meant for", "import"),
                    ".",
                )
            )
        frame.read(self._predictions, on_progress)
        worths = [design.worth(frame.evidence(label, paired=True)) for label in labels]
        with explain_disk_errors(self._database.path.parent), self._database.writing():
            self._draw_more(frame, labels, worths, passages - len(waiting), seed)
        return self.waiting(labels)[:passages]

    def usual_types(self, version: Name = None) -> list[str]:
        """The types under audit, and those that were last added on the way to the version."""
        chosen = self._resolve(version, None)[0]
        teacher = chosen
        while not teacher.details["new_types"] and teacher.parent is not None:
            teacher = self._versions[teacher.parent]
        earlier = () if teacher.parent is None else self._versions[teacher.parent].types
        wanted = {*self.types, *(name for name in teacher.types if name not in earlier)}
        return [name for name in chosen.types if name in wanted] or list(chosen.types)

    @property
    def types(self) -> list[str]:
        """Those for which passages have been drawn."""
        return list(dict.fromkeys(name for p in self._records.passages() for name in p.types))

    def passages(self) -> list[AuditPassage]:
        """All that have been drawn, in that order."""
        return self._records.passages()

    def waiting(self, types: Iterable[str] | None = None) -> list[AuditPassage]:
        """The drawn passages that are not yet checked, each with the types that it waits for."""
        wanted = None if types is None else {self._types[name].name for name in _listed(types)}
        drawn = self._records.passages()
        ids = {passage.document_id for passage in drawn}
        documents = {stored.id: stored.merged() for stored in self._documents.read(ids)}
        waiting = []
        for p in (passage for passage in drawn if passage.document_id in documents):
            names = (name for name in p.types if wanted is None or name in wanted)
            document = replace(documents[p.document_id], unsure=())
            if left := tuple(n for n in names if not is_settled(document, p.start, p.end, n)):
                waiting.append(replace(p, types=left))
        return waiting

    def estimate(
        self,
        types: Iterable[str] | None = None,
        *,
        version: Name = None,
        against: Name = None,
        on_progress: OnProgress = ignore_progress,
    ) -> AuditReport:
        """Each audited type's scores on the text that the version was not trained on.

        With `against`, each also has its change from that version. Rules have no part in them.
        """
        chosen = self._resolve(version, against)
        asked = self._labels(types, chosen[0]) or chosen[0].types
        labels = [name for name in self.types if name in asked]
        chosen = _comparable(chosen, labels)
        estimates: dict[str, Estimate] = {}
        passages, notes = 0, []
        if labels and (scope := self._records.scope):
            frame = self._frame(scope, chosen)
            frame.read(self._predictions, on_progress)
            estimates = {name: found for name in labels if (found := self._estimate(frame, name))}
            passages, notes = len(frame.places), list(self._notes(frame, list(estimates)))
        return AuditReport(
            chosen[0].number,
            chosen[1].number if chosen[1:] else None,
            estimates,
            passages,
            len(self.waiting(labels)),
            tuple(notes),
            self._advise(chosen[0], list(dict.fromkeys([*labels, *asked])), estimates),
        )

    def known(self, version: Name = None, against: Name = None) -> AuditReport | None:
        """What `estimate` can say with no model run, or None if that is nothing."""
        scope, chosen = self._records.scope, self._resolve(version, against)
        labels = [name for name in self.types if name in chosen[0].types]
        # Most versions have read nothing, which is quicker to see than the frame is to build.
        if not (scope and labels and self._has_read(chosen[0])):
            return None
        chosen = [one for one in _comparable(chosen, labels) if self._has_read(one)]
        if not self._frame(scope, chosen).is_read(self._predictions):
            return self.known(version) if chosen[1:] else None
        report = self.estimate(version=version, against=against if chosen[1:] else None)
        return report if report.types else None

    def thresholds(self, version: Name = None) -> dict[str, float]:
        """The score that a span of each type must reach."""
        manifest = self._versions.bundle(self._resolve(version, None)[0]).manifest
        return Tagger(manifest, None).thresholds

    def curve(
        self, label: str, *, version: Name = None, on_progress: OnProgress = ignore_progress
    ) -> Curve:
        """A type's estimated precision and recall at each threshold."""
        chosen = self._resolve(version, None)
        (label,) = self._labels([label], chosen[0])
        if label in self.types and (scope := self._records.scope):
            frame = self._frame(scope, chosen)
            frame.read(self._predictions, on_progress)
            if found := self._observe(frame, label, paired=False):
                return trace_curve(label, _threshold(frame, label), frame.evidence(label), *found)
        raise ProjectError(
            Message(
                f"No audited passage has been checked for {label}, so there is nothing to choose "
                "a threshold on. First ",
                Remedy("check its quality", "audit", {"types": [label]}),
                ".",
            )
        )

    def set_thresholds(
        self, thresholds: Mapping[str, float], *, version: Name = None, accept: bool = False
    ) -> Version:
        """Saves a candidate that is the version with these thresholds. Nothing is trained."""
        parent = self._resolve(version, None)[0]
        named = dict(zip(self._labels(thresholds, parent), thresholds.values(), strict=False))
        with explain_disk_errors(self._database.path.parent):
            made = save_thresholds(self._database, parent, named)
        return self._versions.accept(made.number) if accept else made

    def release(self, *, dry_run: bool = False) -> Release:
        """Ends the audit, and gives its marks to the next update. See the result's `cost` first."""
        with self._database.writing():
            if not (passages := self._excerpts()):
                raise ProjectError("No passage has been drawn for an audit, so none is held out.")
            release = Release(
                sum(bool(passage.checks) for passage in passages),
                sum(len(passage.undisputed) for passage in passages),
                tuple(self.types),
            )
            if not dry_run:
                self._records.clear()
        return release

    def _excerpts(self) -> list[Document]:
        """The drawn passages, with their marks."""
        drawn = self._records.passages()
        stored = self._documents.read({passage.document_id for passage in drawn})
        documents = {one.id: one.merged() for one in stored}
        present = (passage for passage in drawn if passage.document_id in documents)
        return [excerpt(documents[p.document_id], p.start, p.end) for p in present]

    def _draw_more(
        self,
        frame: Frame,
        labels: Sequence[str],
        worths: Sequence[Floats],
        count: int,
        seed: int | None,
    ) -> None:
        chances = {label: self._records.chances(label) for label in labels}
        earlier = [[own.get(place, 0.0) for place in frame.index] for own in chances.values()]
        is_known = [self._drawn(frame, label) for label in labels]
        for known, label in zip(is_known, labels, strict=True):
            known[list(frame.marks(label))] = True
        is_open = frame.may_hold_out & ~np.all(is_known, axis=0)
        is_open[frame.spared()] = False
        if not is_open.any():
            return
        # A seed gives the same audit again, but never the same numbers to two of its draws.
        rng = np.random.default_rng(None if seed is None else [seed, int(is_open.sum())])
        picked, now = design.draw(worths, np.min(earlier, axis=0), is_open, count, rng)
        for own, before in zip(chances.values(), earlier, strict=True):
            own.update(zip(frame.index, design.add_up(np.array(before), now).tolist(), strict=True))
        drawn = [AuditPassage(*frame.places[int(at)], tuple(labels)) for at in picked]
        self._records.save(frame.scope, drawn, chances)

    def _drawn(self, frame: Frame, label: str) -> Bools:
        places = {(p.document_id, p.start) for p in self._records.passages() if label in p.types}
        return np.array([place in places for place in frame.index], dtype=bool)

    def _observe(self, frame: Frame, label: str, paired: bool) -> tuple[Sample, Findings] | None:
        """None until a drawn passage has been checked."""
        drawn, marks = self._drawn(frame, label), frame.marks(label)
        if not drawn[list(marks)].any():
            return None
        chances = self._records.chances(label)
        sample = Sample(drawn, np.array([chances.get(place, 0.0) for place in frame.index]))
        return sample, tally(frame.evidence(label, paired=paired), marks)

    def _estimate(self, frame: Frame, label: str) -> Estimate | None:
        if not (found := self._observe(frame, label, paired=False)):
            return None
        evidence = frame.evidence(label)
        documents = np.array([place[0] for place in frame.places])
        posterior = enlarge(estimate(evidence, *found), evidence, documents, frame.share)
        result = summarise(label, _threshold(frame, label), posterior, found[1])
        is_paired = frame.versions[1:] and label in frame.versions[1].types
        if is_paired and (found := self._observe(frame, label, paired=True)):
            paired = estimate(frame.evidence(label, paired=True), *found)
            return replace(result, change=difference(paired, found[1]))
        return result

    def _advise(
        self, version: Version, labels: Sequence[str], estimates: Mapping[str, Estimate]
    ) -> dict[str, Advice]:
        manifest = self._versions.bundle(version).manifest
        adopted = {row.name for row in manifest.rows if row.adopted}
        marks = self._documents.count_marks(held_out=False)
        newer = self._documents.count_marks(after=version.revision, held_out=False)
        advice = {}
        for label in labels:
            kinds = kinds_of(label, manifest)
            total, pending = (sum(counts.get(k, 0) for k in kinds) for counts in (marks, newer))
            learnt = None if label in adopted else total - pending
            advice[label] = advise(label, estimates.get(label), learnt, pending)
        return advice

    def _has_read(self, version: Version) -> bool:
        return len(self._predictions.missing(version.number)) < len(self._documents)

    def _notes(self, frame: Frame, labels: Sequence[str]) -> Iterator[str]:
        scope = frame.scope
        added, kept = self._database.rows(
            "select total(id > :last), total(id <= :last) from documents", {"last": scope.last_id}
        )[0]
        again = Remedy("draw more passages", "audit", {"draw": USUAL_PASSAGES})
        if added:
            yield Message(
                f"The corpus has changed: the estimates leave out {plural(int(added), 'document')} "
                "added since the last draw. To cover them, ",
                again,
                ".",
            )
        if removed := scope.documents - int(kept):
            yield (
                f"The corpus has changed: {plural(removed, 'document')} removed since the last "
                "draw. The estimates are for those that remain."
            )
        if frame.share < 1:
            yield (
                f"The corpus is large, so the audit reads a random {frame.share:.0%} of its "
                "documents. The counts and intervals are for the whole."
            )
        for label in labels:
            if passed := len(frame.index.keys() - self._records.chances(label).keys()):
                yield Message(
                    f"{plural(passed, 'passage')} had no chance of being drawn for {label}, so "
                    "its estimate guesses at them. To cover them, ",
                    again,
                    ".",
                )
            if not self._versions.has_learnt(self._types[label], frame.versions[0]):
                yield (
                    f"{label} has changed its meaning since version {frame.versions[0].number} "
                    "learnt it. It is scored on the new meaning."
                )
        held = Counter(span.label for passage in self._excerpts() for span in passage.undisputed)
        learnt = {name for version in self._versions for name in version.types}
        for label in (t.name for t in self._types.active() if t.name in held.keys() - learnt):
            yield (
                f"The audit's passages hold {plural(held[label], 'mark')} of {label}, which no "
                "update will learn from. Mark it in other text, or release the audit."
            )
        if rules := self._database.column("select count(*) from rules")[0]:
            yield without_rules(rules)

    def _resolve(self, version: Name, against: Name) -> list[Version]:
        history = self._versions
        first = (history.accepted or history.newest()) if version is None else history[version]
        return [first] if against is None else [first, history[against]]

    def _labels(self, types: Iterable[str] | None, version: Version) -> list[str]:
        labels = list(dict.fromkeys(self._types[name].name for name in _listed(types or ())))
        for label in (label for label in labels if label not in version.types):
            raise InputError(
                Message(
                    f"Version {version.number} does not find {label}. Choose among its types "
                    f"({', '.join(version.types)}), or mark some and ",
                    Remedy("update", "update"),
                    ".",
                )
            )
        return labels

    def _frame(self, scope: Scope, versions: Sequence[Version]) -> Frame:
        """The last one is kept, so that an estimate after each checked passage is quick."""
        latest = max(version.revision for version in self._versions)
        with self._database.reading():
            key = (
                scope,
                [self._versions.bundle(version).manifest for version in versions],
                [entity_type.terms for entity_type in self._types],
                latest,
                self._database.column(
                    "select count(*) from documents where id <= ?", [scope.last_id]
                ),
                self._database.column("select count(*) from entries where revision <= ?", [latest]),
            )
            kept = self._kept
            if kept is None or kept[0] != key:
                kept = self._kept = key, Frame(self._database, scope, versions)
        return kept[1]


def _comparable(versions: list[Version], labels: Iterable[str]) -> list[Version]:
    """A version with none of the types need not be run over the corpus."""
    return [versions[0], *(other for other in versions[1:] if {*labels} & {*other.types})]


def _listed(types: Iterable[str]) -> Iterable[str]:
    return [types] if isinstance(types, str) else types


def _threshold(frame: Frame, label: str) -> float:
    return Tagger(frame.manifests[0], None).thresholds[label]
