"""Prodigy's JSON Lines."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from cilner.data import Document, Span
from cilner.formats.record import Record, describe
from cilner.formats.shapes.fields import Context, Json, as_name, first_of, without_nulls
from cilner.formats.spans.marks import Marks
from cilner.formats.tokens import cut_into_words, over_words

ANSWERS = ("accept", "reject", "ignore")
SPANS = "answered spans"
"""Where a task's own spans wait, while its other keys are searched for more."""


def read_answer(task: Json, marks: Marks) -> Record:
    context, answer = marks.context, task["answer"]
    if answer != "accept":
        marks.spans.clear()
    # A yes-or-no question is about its span alone, not about the rest of the text.
    binary = task.get("_view_id") == "ner"
    rejected: list[Span] = []
    for item in [] if context.options.texts_only else context.objects_in(task, SPANS):
        verdict = item.get("answer", answer) if answer == "accept" else answer
        spans = marks.parse(item, confirmed=True)
        if verdict == "accept":
            marks.spans += spans
        elif verdict == "reject" and (binary or answer == "accept"):
            rejected += spans
        else:
            for span in spans:
                context.skip(f"{describe(span, marks.text.text)}: the answer was not accepted")
                marks.unknown.append((span.start, span.end))
    return marks.record(
        explicit=True,
        checks=() if binary or answer != "accept" else None,
        rejected=tuple(rejected),
        id=task.get("id"),
        meta=task.get("meta"),
        author=as_name(first_of(task, ("_annotator_id", "_session_id"))),
        time=_time(task.get("_timestamp")),
    )


def _time(timestamp: Any) -> str | None:
    with suppress(TypeError, ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(timestamp, UTC).isoformat()
    return None


def to_prodigy(document: Document, context: Context) -> Json:
    text = document.text
    words = cut_into_words(text, document.spans)
    task: Json = {"text": text}
    task["tokens"] = [
        {
            "text": text[start:end],
            "start": start,
            "end": end,
            "id": n,
            "ws": text.startswith(" ", end),
        }
        for n, (start, end) in enumerate(words)
    ]
    placed = ((span, over_words(span, words)) for span in document.spans)
    task["spans"] = [
        span.to_json() | {"token_start": at.start, "token_end": at.end - 1} for span, at in placed
    ]
    task["answer"] = "ignore" if document.checks == () and not document.spans else "accept"
    return task | without_nulls(id=document.id, meta=document.meta, _annotator_id=document.author)
