"""Help with marking: suggestions, a queue, a learning curve, and candidates for new types.

    assistant = Assistant(project, ["DRUG", "DOSE"])
    passage, *_ = assistant.queue(10)                       # at once, with no model
    assistant.suggest(passage.document_id, passage.start, passage.end)
    ...                                                     # project.editor.record(...)
    assistant.refit()                                       # in the background, after a few marks
    assistant.explore()                                     # in the background, when idle

Importing this loads no torch. `refit`, `explore`, `learning_curves` and `discover` load the encoder
when first called, take `on_progress`, and stop with no harm done if that raises `Cancelled`.
"""

from cilner.assist.assistant import Assistant
from cilner.assist.occurrences import find_occurrences, mark_occurrences
from cilner.assist.results import (
    Cluster,
    CurvePoint,
    LearnerStatus,
    LearningCurve,
    Occurrence,
    QueuedPassage,
    Suggestion,
)

__all__ = [
    "Assistant",
    "Cluster",
    "CurvePoint",
    "LearnerStatus",
    "LearningCurve",
    "Occurrence",
    "QueuedPassage",
    "Suggestion",
    "find_occurrences",
    "mark_occurrences",
]
