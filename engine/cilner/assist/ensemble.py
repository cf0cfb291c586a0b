"""The quick learner, which has read the latest marks, averaged with the newest version."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cilner.assist.features import Floats, Words
from cilner.assist.learner import SURE_WORD_ODDS, QuickLearner
from cilner.assist.newest_version import VersionReader
from cilner.data import Span
from cilner.model.decode import decode_flat
from cilner.progress import OnProgress, ignore_progress

# The version's margin for a span that is not even among its candidates.
NO_CANDIDATE = -3.5
# The learner's odds are spread more widely than the version's margins.
MOST_LEARNER_ODDS = 4.0


@dataclass(frozen=True, slots=True)
class Ensemble:
    learner: QuickLearner | None = None
    version: VersionReader | None = None
    trust: Mapping[str, float] = field(default_factory=dict)
    """The version's weight, for each type that it knows."""

    def ask_version(
        self, texts: Sequence[str], on_progress: OnProgress = ignore_progress
    ) -> list[list[Span]]:
        if not self.version or not self.trust:
            return [[] for _ in texts]
        found = self.version.margins(texts, on_progress)
        return [[span for span in spans if span.label in self.trust] for spans in found]

    def spans(self, words: Words, candidates: Sequence[Span]) -> list[Span]:
        """The likely entities, given the version's candidates. Those of two types may overlap."""
        quick = self.learner.spans(words) if self.learner else []
        found = [span for span in quick if span.label not in self.trust]
        margins = {s.key: NO_CANDIDATE for s in quick if s.label in self.trust}
        margins |= {span.key: span.score or 0 for span in candidates}
        averaged = list(self._average(words, margins))
        for label in self.trust:
            found += decode_flat(span for span in averaged if span.label == label)
        return found

    def with_version(self, words: Words, odds: Floats, candidates: Sequence[Span]) -> Floats:
        """The learner's `odds` for each word and type, moved towards the version's."""
        labels = self.learner.labels if self.learner else ()
        margins = np.full_like(odds, NO_CANDIDATE)
        for span in (span for span in candidates if span.label in labels):
            at = words.touching(span.start, span.end), labels.index(span.label)
            margins[at] = margins[at].clip(min=span.score or 0)
        # Half its usual weight, as the queue is there to find what the version lacks.
        weights = np.array([self.trust.get(label, 0) / 2 for label in labels], np.float32)
        return odds + weights * (margins + SURE_WORD_ODDS - odds)

    def _average(
        self, words: Words, margins: Mapping[tuple[int, int, str], float]
    ) -> Iterator[Span]:
        for (start, end, label), margin in margins.items():
            odds = self.learner.span_odds(words, Span(start, end, label)) if self.learner else None
            if odds is not None:
                quick = float(np.clip(odds, -MOST_LEARNER_ODDS, MOST_LEARNER_ODDS))
                margin = self.trust[label] * margin + (1 - self.trust[label]) * quick
            if margin >= 0:
                yield Span(start, end, label, round(float(1 + np.tanh(margin / 2)) / 2, 4))
