"""Hard negative mining, among the examples that were checked and hold nothing.

Where a type is rare they are nearly all the text. Read in full, they would take the steps that its
marks need, and lower its scores everywhere. The few on which the model errs teach as much.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from cilner.model.span.model import SpanModel
from cilner.train.constraints import LabelConstraints
from cilner.train.examples import Batch, Example, windows_of
from cilner.train.trainer import Trainer

LEAST_EMPTY = 100
LEAST_HARD_SCORE = 0.03


def split_off_empty(trainer: Trainer[SpanModel]) -> tuple[list[Example], list[Example]]:
    """The new examples to train on, at most half of them empty, and the empty ones left over."""
    taught = ~trainer.inherited
    taught[np.concatenate([example.pending[:, 2] for example in trainer.new])] = True
    empty = [e for e in trainer.new if not (len(e.rejected) or taught[e.marks[:, 2]].any())]
    most = max(len(trainer.new) - len(empty), LEAST_EMPTY)
    spare = [empty[index] for index in trainer.rng.permutation(len(empty))[most:]]
    left_out = set(spare)
    return [example for example in trainer.new if example not in left_out], spare


def find_hard_negatives(
    trainer: Trainer[SpanModel], constraints: LabelConstraints, empty: Sequence[Example]
) -> list[Example]:
    """Those in which the model finds what people ruled out: the worst first, and not too many.

    It notes each example's `false_alarms`, so that the lexicon counts them too.
    """
    model = trainer.model

    def wrong_scores(examples: Sequence[Example], states: Tensor) -> list[NDArray[np.float32]]:
        batch, spans = Batch(examples), [e.window.spans(model.longest) for e in examples]
        scores = model.score_in_context(states, windows_of(examples), spans).cpu().numpy()
        known, entity = constraints.settle(batch, batch.spans(model.longest))
        return np.split(scores * (known & ~entity), np.cumsum([len(own) for own in spans])[:-1])

    worst: dict[Example, float] = {}
    for examples, found in trainer.read(empty, wrong_scores, "Looking for false alarms"):
        for example, scores in zip(examples, found, strict=True):
            if (wrong := scores.max(axis=1) >= LEAST_HARD_SCORE).any():
                example.false_alarms = example.window.spans(model.longest)[wrong]
                worst[example] = float(scores.max())
    return sorted(worst, key=lambda example: -worst[example])[: len(trainer.new) // 2]
