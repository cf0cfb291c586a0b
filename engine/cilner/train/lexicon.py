"""Counts an update's phrases for the model's lexicon."""

from collections.abc import Collection, Sequence

import numpy as np

from cilner.model.span.lexicon import MARKED, REJECTED, UNMARKED
from cilner.model.span.model import SpanModel
from cilner.model.windows import Indices
from cilner.train.constraints import LabelConstraints
from cilner.train.examples import Batch, Example, locate

EXAMPLES_AT_ONCE = 64


def count_phrases(
    model: SpanModel,
    examples: Sequence[Example],
    constraints: LabelConstraints,
    skipped_rows: Collection[int],
) -> None:
    """Of the phrases that someone marked or rejected, or that a model took for an entity."""
    notable = (e.window.phrase_keys(_notable_spans(model, e)) for e in examples)
    keys = np.unique(np.concatenate([model.lexicon.keys, *notable]))
    counts = np.zeros((len(keys), *model.lexicon.counts.shape[1:]), np.int64)
    for start in range(0, len(examples), EXAMPLES_AT_ONCE):
        batch = Batch(examples[start : start + EXAMPLES_AT_ONCE])
        own = np.concatenate([w.phrase_keys(w.spans(model.longest)) for w in batch.windows])
        wanted = np.isin(own, keys)
        if wanted.any():
            spans = batch.spans(model.longest)[wanted]
            known, entity = constraints.settle(batch, spans)
            rejected = np.zeros_like(known)
            places, found = locate(spans, batch.rejected)
            rejected[places, batch.rejected[found, 2]] = True
            at = keys.searchsorted(own[wanted])
            np.add.at(counts[..., MARKED], at, entity)
            np.add.at(counts[..., UNMARKED], at, known & ~entity & ~rejected)
            np.add.at(counts[..., REJECTED], at, rejected)
    counts[:, [*skipped_rows]] = 0
    counted = counts.any(axis=(1, 2))
    model.lexicon = model.lexicon.merged(keys[counted], counts[counted])


def _notable_spans(model: SpanModel, example: Example) -> Indices:
    spans = [example.marks[:, :2], example.rejected[:, :2], example.false_alarms]
    if teacher := example.teacher:
        spans.append(teacher.spans[teacher.scores.sum(axis=1) >= model.head.config.least_rescored])
    return np.vstack(spans)
