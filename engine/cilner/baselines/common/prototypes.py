"""The prototypes that a step's text and the exemplars give (paper 1, Eq. 8)."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from cilner.baselines.common.tuning import Reading, labels_of, read_words
from cilner.baselines.heads.prototypes import PrototypeModel
from cilner.baselines.heads.tag_paths import IO
from cilner.relabel.distance import Exemplars, class_means
from cilner.train.examples import Example
from cilner.train.trainer import Trainer


def find_prototypes(trainer: Trainer[PrototypeModel], read: Reading) -> Tensor:
    """A type's support is its marked words. O's is the unmarked ones, hidden entities and all."""
    exemplars = set(trainer.replayed)
    only_exemplars = trainer.method.values.get("prototypes") == "paper"
    everything = labels_of(trainer.examples)
    # Where nothing at all was checked, unmarked words are all that is known of O.
    any_checked = (everything.seen & ~everything.marked).any()

    def counts(example: Example) -> np.ndarray:
        labels = example.words
        is_outside = ~labels.marked & (labels.seen | ~any_checked)
        return np.asarray(
            is_outside | (labels.marked & (example in exemplars or not only_exemplars))
        )

    def supports() -> Iterator[tuple[Tensor, Tensor]]:
        for examples, words in read:
            chosen = torch.from_numpy(np.concatenate([counts(example) for example in examples]))
            yield words[chosen], torch.from_numpy(labels_of(examples).tags(IO))[chosen]

    return class_means(supports(), 1 + trainer.types, trainer.model.encoder.width)


def find_exemplars(trainer: Trainer[PrototypeModel], read: Reading) -> Exemplars:
    """The marked words of the examples that were read."""
    vectors, classes = [torch.zeros(0, trainer.model.encoder.width)], [torch.zeros(0).long()]
    for examples, words in read:
        tags = torch.from_numpy(labels_of(examples).tags(IO))
        vectors.append(words[tags != 0])
        classes.append(tags[tags != 0])
    return Exemplars(torch.cat(vectors), torch.cat(classes))


def save_prototypes(trainer: Trainer[PrototypeModel]) -> None:
    """They are kept with the model, as most of their words will not be read again."""
    head, task = trainer.model.head, trainer.task
    prototypes = find_prototypes(
        trainer, read_words(trainer, trainer.examples, "Finding prototypes")
    )
    unsupported = [
        row
        for row in trainer.kept
        if not prototypes[1 + row].any() and task.labels[row] not in task.retired
    ]
    earlier = head.prototypes.cpu()
    for row in unsupported:
        prototypes[1 + row] = earlier[1 + row]
    if stale := [task.labels[row] for row in unsupported if earlier[1 + row].any()]:
        trainer.warnings.append(
            f"No exemplar of {', '.join(stale)} is left in the project, so its prototype is an "
            "earlier version's, and may have gone stale. Mark a few, and update again."
        )
    head.prototypes = trainer.tensor(prototypes)
