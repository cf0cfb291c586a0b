"""Which types a span can have, given people's marks and the label hierarchy."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cilner.messages import Message, Remedy
from cilner.model.decode import find_ancestors
from cilner.model.windows import Flags, Indices
from cilner.train.examples import Batch, Example, locate
from cilner.train.task import Task

# A new type is taken for a subtype if the teacher gives one old type to this many of its marks.
LEAST_SUBTYPE_MARKS = 5
LEAST_SUBTYPE_SHARE = 0.85
# Few marks do not keep a type off the ordinary words of earlier text. With more, this costs recall.
OPENNESS_WITH_FEW_MARKS = 0.7


class LabelConstraints:
    """Types exclude each other unless one is a subtype of the other."""

    def __init__(self, task: Task, inherited: Flags, *, honours_checks: bool) -> None:
        self._task, self._honours_checks = task, honours_checks
        self.inherited = inherited
        """The rows on which the teacher is trusted."""
        above = find_ancestors(task.parents)
        self.implies: Flags = np.array(
            [[a == b or b in above.get(a, ()) for b in task.labels] for a in task.labels]
        )
        """[a, b]: an entity of type a is also of type b."""
        self.excludes: Flags = ~(self.implies | self.implies.T)
        """[a, b]: a span marked as a is not of type b, even where nobody checked for b."""
        self.openness = 1 - (1 - OPENNESS_WITH_FEW_MARKS) * task.scarcity
        """Where nobody checked for a new type, its weight as an answer, beside 1 for no entity."""

    def settle(self, batch: Batch, spans: Indices) -> tuple[Flags, Flags]:
        """For each span and type: whether people's work settles it, and whether it is an entity."""
        known = batch.checked(spans, len(self.inherited))
        if not self._honours_checks:
            known[:] = True
        for row in np.unique(batch.unsure[:, 2]):
            known[batch.touched(spans, batch.unsure[batch.unsure[:, 2] == row]), row] = False
        # A mark settles its span despite any doubt. Else the doubted type could take all its score.
        entity = np.zeros_like(known)
        at, found = locate(spans, batch.marks)
        np.logical_or.at(known, at, self.excludes[batch.marks[found, 2]])
        np.logical_or.at(entity, at, self.implies[batch.marks[found, 2]])
        at, found = locate(spans, batch.rejected)
        known[at, batch.rejected[found, 2]] = True
        entity[at, batch.rejected[found, 2]] = False
        return known | entity, entity

    def allow_subtypes(self, examples: Sequence[Example]) -> list[str]:
        """Finds undeclared subtypes by the teacher's scores, and gives a warning for each.

        A mark of the old type then no longer rules the new one out.
        """
        marks: Counter[int] = Counter()
        claimed: Counter[tuple[int, int]] = Counter()
        least = np.maximum(self._task.thresholds, 0.5)
        for example in examples:
            if teacher := example.teacher:
                fresh = example.marks[~self.inherited[example.marks[:, 2]]]
                marks.update(fresh[:, 2].tolist())
                at, found = locate(teacher.spans, fresh)
                which, olds = np.nonzero(teacher.scores[at] >= least)
                claimed.update(zip(fresh[found][which, 2].tolist(), olds.tolist(), strict=True))
        warnings = []
        for (new, old), count in sorted(claimed.items()):
            enough = count >= max(LEAST_SUBTYPE_MARKS, LEAST_SUBTYPE_SHARE * marks[new])
            if enough and self.inherited[old] and self.excludes[old, new]:
                self.excludes[old, new] = False
                warnings.append(_suggest_parent(self._task.labels[new], self._task.labels[old]))
        return warnings


def _suggest_parent(narrow: str, broad: str) -> str:
    return Message(
        f"Nearly every {narrow} was a {broad} to the accepted version. If {narrow} is a kind of "
        f"{broad}, ",
        Remedy("say so", "types edit", {"parent": broad}, [narrow]),
        ", and both will be kept.",
    )
