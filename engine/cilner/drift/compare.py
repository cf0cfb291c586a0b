"""From what two versions found in the same passages to a drift report."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cilner.data import Span
from cilner.drift.changes import trace_changes
from cilner.drift.estimates import Interval
from cilner.drift.report import Change, DriftReport, NewType, Score, TypeDrift
from cilner.drift.sample import Observation
from cilner.drift.scoring import Counts, count_matches
from cilner.drift.wording import points
from cilner.model.bundle import Manifest
from cilner.model.decode import Ancestors
from cilner.text.plural import plural

DEFAULT_LIMIT = 0.05
# Agreement also counts the changes that are improvements, so it is given more room than F1.
AGREEMENT_ROOM = 4
# One entity in a small sample moves F1 a long way, and is no reason to warn.
FEWEST_CHANGES_TO_WARN = 3
RESAMPLES = 1000
# Entities are seldom over a third of running text. A new type that claims more has run wild.
MOST_TEXT_FOR_A_NEW_TYPE = 0.35
# A count of predictions leaps if it changes by this factor, and by at least this many.
LEAP_FACTOR, FEWEST_TO_LEAP = 2, 8


def compare(
    observations: Sequence[Observation],
    manifest: Manifest,
    parent: Manifest | None,
    limit: float = DEFAULT_LIMIT,
    redefined: Collection[str] = (),
) -> DriftReport:
    """`redefined` are the types whose meaning changed between the two versions."""
    old = [label for label in parent.labels if label in manifest.labels] if parent else []
    new = [label for label in manifest.labels if label not in old]
    changes = [
        Change(outcome, observation.passage, before, after)
        for observation in observations
        for outcome, before, after in trace_changes(observation.before, observation.after, new)
    ]
    scores = _Bootstrap(observations, manifest.labels, manifest.ancestors)

    found = [span for observation in observations for span in observation.after]
    types = {
        label: TypeDrift(label, [c for c in changes if c.label == label], *scores.of([label]))
        for label in old
    }
    # One type that only finds more, where no false alarm counts, must not pass for a gain of all.
    sound = [label for label, drift in types.items() if drift.after and not drift.after.flatters]
    new_types = {
        label: NewType(label, sum(span.label == label for span in found), scores.of([label])[1])
        for label in new
    }
    reasons = {label: reason for label in old if (reason := _past_limit(types[label], limit))}
    leaps = {label: leap for label in old if (leap := _leap(types[label], changes))}
    size = sum(len(observation.passage.content.text) for observation in observations)
    if parent:
        reasons |= {label: reason for label in new if (reason := _run_wild(label, found, size))}
    named = "; ".join(f"{label} {reason}" for label, reason in reasons.items())
    warnings = [f"Drift past the limit: {named}."] if reasons else []
    measured = {label: drift.after for label, drift in types.items()}
    measured |= {label: added.score for label, added in new_types.items()}
    return DriftReport(
        manifest.version,
        parent.version if parent else None,
        types,
        TypeDrift(
            "all old types", [c for c in changes if c.label in old], *scores.of(sound or old)
        ),
        new_types,
        observations,
        limit,
        tuple(reasons),
        (*warnings, *leaps.values()),
        tuple(leaps),
        tuple(
            _notes(measured, [label for label in old if label in redefined], old if sound else ())
        ),
    )


def _past_limit(drift: TypeDrift, limit: float) -> str | None:
    if drift.before and drift.after:
        before, after = drift.before.counts, drift.after.counts
        more_errors = after.missed + after.spurious - before.missed - before.spurious
        enough = min(FEWEST_CHANGES_TO_WARN, before.right)
        if before.f1 - after.f1 > limit and more_errors >= enough:
            marks = plural(after.marks, "held-out mark")
            return f"(F1 fell from {points(before.f1)} to {points(after.f1)}) on {marks}"
        if not drift.after.flatters and (after.f1 > before.f1 or after.marks * limit >= 1):
            return None
        # The held-out marks could not show a fall of this size, so agreement has a say.
    counts = drift.outcomes
    changed = len(drift.changes) - counts["kept"] - counts["taken_over"]
    lost_all = counts["lost"] > 0 and not counts["kept"]
    is_enough = changed >= FEWEST_CHANGES_TO_WARN or lost_all
    if drift.agreement is not None and is_enough and 1 - drift.agreement > AGREEMENT_ROOM * limit:
        return f"({changed} entities changed, and agreement is {points(drift.agreement)})"
    return None


def _run_wild(label: str, found: Sequence[Span], characters: int) -> str | None:
    share = sum(span.end - span.start for span in found if span.label == label) / max(characters, 1)
    return f"(new, and marks {share:.0%} of the text)" if share > MOST_TEXT_FOR_A_NEW_TYPE else None


def _leap(drift: TypeDrift, changes: Sequence[Change]) -> str | None:
    """A warning that needs no marks, so it holds where they are missing or misleading."""
    label = drift.label
    before = sum(change.before is not None for change in drift.changes)
    # Several old entities may share one successor.
    after = {(id(c.passage), c.after): c for c in changes if c.after and c.after.label == label}
    gained = sum(c.outcome != "kept" and not c.is_confirmed for c in after.values())
    lost = sum(c.outcome in ("lost", "retyped") and not _is_ruled_out(c) for c in drift.changes)
    fewer, more = sorted((before, len(after)))
    unexplained = min(gained if len(after) > before else lost, more - fewer)
    if unexplained < max(FEWEST_TO_LEAP, (LEAP_FACTOR - 1) * fewer):
        return None
    return (
        f"Predictions of {label} {'leapt' if len(after) > before else 'fell'} from {before:,} to "
        f"{len(after):,} in the sample, and no marks account for that. Read them before you accept."
    )


def _is_ruled_out(change: Change) -> bool:
    """Whether a person has found the old entity wrong."""
    old = [change.before] if change.before else []
    counts = count_matches(change.passage.content, old, [change.label], {})
    return bool(counts[change.label].spurious)


def _notes(
    scores: dict[str, Score | None], redefined: Sequence[str], summed: Collection[str]
) -> Iterator[str]:
    for label in redefined:
        yield (
            f"{label} changed its meaning between the two versions. Both are scored on the new "
            "meaning, so a rise in F1 is no gain on the old one."
        )
    for label, score in scores.items():
        if score and score.flatters:
            yield (
                f"{label}'s F1 flatters it: {score.unchecked:,} of its "
                f"{plural(score.counts.marks, 'held-out mark')} lie in text that is not checked "
                "for it, where no false alarm counts."
                + " It is left out of the old types' F1."
                * (label in summed)
            )


class _Bootstrap:
    """Resamples the held-out passages, the same ones for both versions, so the pair is fair."""

    def __init__(
        self, observations: Sequence[Observation], labels: Sequence[str], ancestors: Ancestors
    ) -> None:
        held_out = [o for o in observations if o.passage.held_out]
        self._column = {label: index for index, label in enumerate(labels)}
        self._counts = np.zeros((2, len(held_out), len(labels), 3), dtype=np.int64)
        for row, observation in enumerate(held_out):
            for side, spans in enumerate((observation.before, observation.after)):
                matches = count_matches(observation.passage.content, spans, labels, ancestors)
                for label, counts in matches.items():
                    self._counts[side, row, self._column[label]] = astuple(counts)
        self._unchecked = Counter(
            span.label
            for content in (observation.passage.content for observation in held_out)
            for span in content.undisputed
            if not content.is_checked(span)
        )
        self._weights = np.random.default_rng(0).exponential(size=(RESAMPLES, len(held_out)))

    def of(self, labels: Sequence[str]) -> tuple[Score | None, Score | None, Interval | None]:
        """The score before and after, and an interval for the change, where there are marks."""
        columns = [self._column[label] for label in labels]
        marked = [c for c in columns if self._counts[1, :, c][:, [0, 2]].any()]
        if not marked:
            return None, None, None
        counts = self._counts[:, :, marked].sum(axis=2)
        resampled = self._weights @ counts
        # Half an entity each way keeps a perfect score on three marks from looking certain.
        rng = np.random.default_rng(0)
        f1 = _f1(resampled + rng.gamma([0.5, 0.25, 0.25], size=(RESAMPLES, 3)))
        # Resampling alone never reverses a few changes that all went one way. So each version is
        # also given one entity that only it finds.
        own = rng.exponential(size=(2, RESAMPLES))
        paired = _f1(resampled + np.stack([own, np.zeros_like(own), own[::-1]], axis=-1))
        unchecked = sum(self._unchecked[label] for label in labels)
        totals = [Counts(*side.sum(axis=0).tolist()) for side in counts]
        before, after = (
            Score(total, _interval(side, total.f1), unchecked)
            for total, side in zip(totals, f1, strict=True)
        )
        return before, after, _interval(paired[1] - paired[0], totals[1].f1 - totals[0].f1)


def _f1(counts: NDArray[Any]) -> NDArray[Any]:
    right, spurious, missed = np.moveaxis(counts, -1, 0)
    return np.asarray(2 * right / (2 * right + spurious + missed))


def _interval(values: NDArray[Any], observed: float) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return round(min(low, observed), 4), round(max(high, observed), 4)
