"""What to offer when an annotator, with Auto-Annotation on, has just drawn or deleted a span."""

import re
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence

from cilner import Span
from cilner.formats import Locator

TASKS_TO_REMEMBER = 2000
REPEAT_SCORE = 0.5


class Offers:
    """Label Studio takes an offer at once, and reports a deletion just as it does a new span.

    So no span is offered twice on a task. Otherwise one that was deleted would come straight back.
    """

    def __init__(self) -> None:
        self._shown: OrderedDict[Hashable, set[tuple[int, int, str]]] = OrderedDict()
        self._lock = threading.Lock()

    def choose(
        self,
        task: Hashable,
        text: str,
        drawn: Sequence[Span],
        earlier: Sequence[Span],
        predicted: Iterable[Span],
    ) -> list[Span]:
        """More spans of the label in hand: the model's, and repeats of the words just marked.

        `drawn` are that label's spans now, and `earlier` those in drafts and pre-annotations.
        """
        with self._lock:
            shown = self._shown[task] = self._shown.pop(task, set())
            if len(self._shown) > TASKS_TO_REMEMBER:
                self._shown.popitem(last=False)
            labels = {span.label for span in drawn}
            repeats = [repeat for span in drawn for repeat in _repeats(text, span)]
            shown.update(span.key for span in (*drawn, *earlier))
            chosen: list[Span] = []
            for span in (*predicted, *repeats):
                is_free = not any(map(span.overlaps, (*drawn, *earlier, *chosen)))
                if span.label in labels and span.key not in shown and is_free:
                    chosen.append(span)
            shown.update(span.key for span in chosen)
        return sorted(chosen)


def _repeats(text: str, span: Span) -> list[Span]:
    words, locator = text[span.start : span.end].strip(), Locator(text)
    places = (match.span() for match in re.finditer(re.escape(words), text)) if words else ()
    return [Span(*place, span.label, REPEAT_SCORE) for place in places if locator.on_words(*place)]
