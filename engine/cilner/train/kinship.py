"""How types stand to each other: which exclude, and which are kinds of, which."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from cilner.model.decode import find_ancestors
from cilner.train.batch import locate
from cilner.train.lessons import Lesson
from cilner.train.methods import Method
from cilner.train.targets import Syllabus
from cilner.train.task import Task

FEWEST_MARKS_TO_TELL = 5
SHARE_THAT_MEANS_A_KIND = 0.85
# Few marks do not keep a type off the ordinary words of earlier text. With more, this costs recall.
OPENNESS_WITH_FEW_MARKS = 0.7


def make_syllabus(task: Task, method: Method, overlaps: Iterable[tuple[int, int]] = ()) -> Syllabus:
    """Types exclude each other unless one is declared a kind of the other, or they overlap.

    For each pair (narrow, broad) in `overlaps`, a mark of the broad type leaves the narrow open.
    """
    ancestors = find_ancestors(task.parents)
    implies = np.array(
        [[a == b or b in ancestors.get(a, ()) for b in task.labels] for a in task.labels]
    )
    excludes = ~(implies | implies.T)
    for narrow, broad in overlaps:
        excludes[broad, narrow] = False
    inherited = [
        row < len(task.thresholds) and label not in task.relearn
        for row, label in enumerate(task.labels)
    ]
    openness = OPENNESS_WITH_FEW_MARKS if task.is_thin else 1.0
    return Syllabus(method, np.array(inherited), implies, excludes, openness)


def find_overlaps(
    lessons: Sequence[Lesson], thresholds: Sequence[float], syllabus: Syllabus
) -> list[tuple[int, int]]:
    """Pairs of rows (new, old) where the teacher calls nearly all the new type's marks the old."""
    marks: Counter[int] = Counter()
    claimed: Counter[tuple[int, int]] = Counter()
    for lesson in lessons:
        if lesson.opinion is None:
            continue
        fresh = lesson.marks[~syllabus.inherited[lesson.marks[:, 2]]]
        marks.update(fresh[:, 2].tolist())
        at, found = locate(lesson.opinion.spans, fresh)
        indices, old_rows = np.nonzero(lesson.opinion.scores[at] >= np.maximum(thresholds, 0.5))
        claimed.update(zip(fresh[found][indices, 2].tolist(), old_rows.tolist(), strict=True))
    return [
        (new, old)
        for (new, old), count in sorted(claimed.items())
        if syllabus.inherited[old]
        and syllabus.excludes[old, new]
        and count >= max(FEWEST_MARKS_TO_TELL, SHARE_THAT_MEANS_A_KIND * marks[new])
    ]


def describe_overlap(narrow: str, broad: str) -> str:
    return (
        f"Nearly every {narrow} was a {broad} to the accepted version. If {narrow} is a kind of "
        f"{broad}, say so, and both will be kept: "
        f"`cilner types PROJECT edit {narrow} --parent {broad}`."
    )
