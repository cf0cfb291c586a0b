"""The prototypes that a step's text and the exemplars give."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from cilner.model.prototypes import PrototypeModel
from cilner.model.tag_paths import IO
from cilner.relabel.distance import Exemplars, class_means
from cilner.train.course import Course
from cilner.train.lessons import Lesson

Reading = Iterable[tuple[Sequence[Lesson], Tensor]]


def find_prototypes(course: Course[PrototypeModel], read: Reading) -> Tensor:
    """A type's support is its marked words. O's is the unmarked ones, hidden entities and all."""
    exemplars = set(course.replayed)
    only_exemplars = course.method.values.get("prototypes") == "paper"
    everything = course.facts(course.lessons)
    # Where nothing at all was checked, unmarked words are all that is known of O.
    any_checked = (everything.seen & ~everything.marked).any()

    def counts(lesson: Lesson) -> np.ndarray:
        facts = course.facts([lesson])
        is_outside = ~facts.marked & (facts.seen | ~any_checked)
        return np.asarray(is_outside | (facts.marked & (lesson in exemplars or not only_exemplars)))

    def supports() -> Iterator[tuple[Tensor, Tensor]]:
        for lessons, words in read:
            chosen = torch.from_numpy(np.concatenate([counts(lesson) for lesson in lessons]))
            yield words[chosen], torch.from_numpy(course.facts(lessons).tags(IO))[chosen]

    return class_means(supports(), 1 + course.types, course.model.encoder.width)


def find_exemplars(course: Course[PrototypeModel], read: Reading) -> Exemplars:
    """The marked words of the lessons that were read."""
    vectors, classes = [torch.zeros(0, course.model.encoder.width)], [torch.zeros(0).long()]
    for lessons, words in read:
        tags = torch.from_numpy(course.facts(lessons).tags(IO))
        vectors.append(words[tags != 0])
        classes.append(tags[tags != 0])
    return Exemplars(torch.cat(vectors), torch.cat(classes))


def save_prototypes(course: Course[PrototypeModel]) -> None:
    """They are kept with the model, as most of their words will not be read again."""
    head, task = course.model.head, course.task
    prototypes = find_prototypes(course, course.survey(course.lessons, "Finding prototypes"))
    unsupported = [
        row
        for row in course.kept
        if not prototypes[1 + row].any() and task.labels[row] not in task.retired
    ]
    earlier = head.prototypes.cpu()
    for row in unsupported:
        prototypes[1 + row] = earlier[1 + row]
    if stale := [task.labels[row] for row in unsupported if earlier[1 + row].any()]:
        course.warnings.append(
            f"No exemplar of {', '.join(stale)} is left in the project, so its prototype is an "
            "earlier version's, and may have gone stale. Mark a few, and update again."
        )
    head.prototypes = course.tensor(prototypes)
