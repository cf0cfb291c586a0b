"""Label Studio's JSON and JSON-MIN exports."""

import re
from collections.abc import Iterator
from typing import Any

from cilner.data import Document, Span
from cilner.formats.names import TEXT_NAMES
from cilner.formats.options import option
from cilner.formats.record import Record, describe, excerpt
from cilner.formats.shapes.fields import Context, Json, as_name, first_of, without_nulls
from cilner.formats.spans.entries import text_key
from cilner.formats.spans.fields import Fields
from cilner.formats.spans.marks import Marks
from cilner.formats.spans.offsets import Offsets

_ADDRESS = re.compile(
    r"(?:[a-z][a-z3-]+://|[\w.:~-]*[/\\]).{0,2000}\.(?:txt|html?|md)(?:\?\S*)?\s*|\S+\.txt"
    r"|(?:/data/|/storage-data/|(?:https?|s3|gs|azure-blob|file)://)\S*\s*"
)
_FIELDS = Fields(Offsets("start", "end"), "labels", "text", "score")
_UNSCORED = 0.5
"""The score of a predicted span that came without one."""
_EXPORT_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}


def is_task(fields: Json) -> bool:
    annotations = fields.get("annotations")
    if "result" in fields and isinstance(fields.get("task"), dict):
        return True
    if isinstance(annotations, list) and annotations:
        return any(isinstance(each, dict) and "result" in each for each in annotations)
    return isinstance(fields.get("data"), dict) and "text" not in fields


def read_task(task: Json, context: Context) -> Iterator[Record]:
    if "result" in task and isinstance(task.get("task"), dict):  # as cloud storage holds it
        task = task["task"] | {"annotations": [task]}
    data = task.get("data")
    if not isinstance(data, dict):  # its import takes flat tasks too
        data = {key: value for key, value in task.items() if not isinstance(value, list)}
    key = data_key(data, context)
    extras = {name: value for name, value in data.items() if name not in (key, "id")}
    identity: Json = {"id": data.get("id", task.get("id"))}
    identity["meta"] = data.get("meta", extras or None)
    if context.options.texts_only:
        yield Marks(data[key], context).record(**identity)
        return
    annotations = context.objects_in(
        task, "completions" if "completions" in task else "annotations"
    )
    submitted = [each for each in annotations if not first_of(each, ("was_cancelled", "skipped"))]
    for annotation in annotations:
        marks = Marks(data[key], context).add(_regions(annotation, context), _FIELDS, True)
        require_text(marks)
        if len(data) > 1:
            _require_marked_key(marks, data)
        if annotation in submitted:
            time = as_name(first_of(annotation, ("updated_at", "created_at")))
            author = _author(annotation.get("completed_by"))
            yield marks.record(explicit=True, author=author, time=time, **identity)
        else:
            for span in marks.spans:
                context.skip(f"{describe(span, marks.text.text)}: the annotator skipped the task")
    if not submitted:
        marks = Marks(data[key], context).add(_guesses(task, context))
        require_text(marks)
        yield marks.record(checks=(), **identity)


def require_text(marks: Marks) -> None:
    """With `valueType="url"`, an export holds each text's address in place of the text."""
    text = marks.text.text
    if _ADDRESS.fullmatch(text) and (marks.spans or not text.startswith("http")):
        quoted = (marks.quotes.get(span) == text[span.start : span.end] for span in marks.spans)
        if not any(quoted):
            raise marks.context.error(
                f"{excerpt(text, 100)} is the address of a text that the export does not hold. Put "
                "each file's content in place of its address, and import the export again."
            )


def _require_marked_key(marks: Marks, data: Json) -> None:
    """A task may hold several texts, and the one called "text" need not be the marked one."""

    def fits(text: Any) -> bool:
        quotes = marks.quotes.items() if isinstance(text, str) else ()
        return any(text[span.start : span.end] == quote for span, quote in quotes)

    if not fits(marks.text.text) and (key := next((k for k in data if fits(data[k])), None)):
        advice = option("Take that for the text", text_column=key)
        raise marks.context.error(f"its marks quote the words under {excerpt(key)}. ", advice, ".")


def data_key(data: Json, context: Context) -> str:
    """A labelling config may call the text anything."""
    if isinstance(data.get("text"), str) and not context.options.text_column:
        return "text"
    strings = [key for key, value in data.items() if isinstance(value, str)]
    strings = [key for key in strings if key not in _EXPORT_KEYS and key != "meta"]
    if len(strings) == 1 and not context.options.text_column and not data.keys() & TEXT_NAMES:
        return strings[0]
    return text_key(data, context)


def _regions(annotation: Json, context: Context) -> Iterator[Json]:
    """A range's type is its label, or else its branch of a taxonomy. Choices only describe it."""
    others: dict[str, Json] = {}
    labelled = set()
    for region in context.objects_in(annotation, "result"):
        kind, value = region.get("type", "labels"), region.get("value")
        if kind in ("hypertextlabels", "paragraphlabels"):
            raise context.error(
                f"spans of the kind {excerpt(kind)} do not count the characters of a text. "
                "Label with a <Text> tag, and export again."
            )
        if not isinstance(value, dict) or (kind != "labels" and "start" not in value):
            continue
        where = repr((value.get("start"), value.get("end")))
        span = {name: value.get(name) for name in ("start", "end", "text", "labels")}
        span["score"] = value.get("score", region.get("score"))
        if kind == "labels" and span["labels"]:
            labelled.add(where)
            yield span
        elif kind == "taxonomy":
            branches = context.list_in(value, "taxonomy")
            span["labels"] = [b[-1] if isinstance(b, list) and b else b for b in branches]
            others[where] = span
        else:
            others.setdefault(where, span)
    yield from (span for where, span in others.items() if where not in labelled)


def _guesses(task: Json, context: Context) -> Iterator[Json]:
    # A snapshot lists predictions by id alone.
    predictions = [each for each in context.list_in(task, "predictions") if isinstance(each, dict)]
    for prediction in predictions[-1:]:
        for region in _regions(prediction, context):
            scores = region["score"], prediction.get("score"), _UNSCORED
            yield region | {"score": next(score for score in scores if score is not None)}


def _author(user: Any) -> str | None:
    return as_name(first_of(user, ("email", "id")) if isinstance(user, dict) else user)


def read_row(row: Json, marks: Marks) -> Record:
    """JSON-MIN has one flat row for each annotation. This takes what is left beside its marks."""
    if not marks.context.options.texts_only:
        require_text(marks)
    extras = {k: v for k, v in row.items() if k not in _EXPORT_KEYS and v not in ([], "", "[]")}
    return marks.record(
        explicit=True,
        checks=None if marks.spans or row["annotation_id"] not in (None, "") else (),
        id=row.get("id"),
        meta=row.get("meta", extras or None),
        author=_author(row.get("annotator")),
        time=as_name(first_of(row, ("updated_at", "created_at"))),
    )


def to_task(document: Document, context: Context) -> Json:
    """For a config with `<Labels name="label" toName="text">` and `<Text value="$text">`."""
    regions: dict[bool, list[Json]] = {True: [], False: []}
    for number, span in enumerate(document.spans):
        region = {"id": f"s{number}", "from_name": "label", "to_name": "text", "type": "labels"}
        score = {} if span.score is None else {"score": span.score}
        regions[not score].append({**region, **score, "value": _value(span, document.text)})
    annotated = regions[True] or (document.checks != () and not regions[False])
    return {
        "data": without_nulls(text=document.text, id=document.id, meta=document.meta),
        "annotations": [{"result": regions[True]}] if annotated else [],
        "predictions": [{"result": regions[False]}] if regions[False] else [],
    }


def to_row(document: Document, context: Context) -> Json:
    annotated = document.spans or document.checks != ()
    return without_nulls(
        text=document.text,
        id=document.id,
        meta=document.meta,
        label=[_value(span, document.text) for span in document.spans],
        annotator=document.author,
        annotation_id=context.number if annotated else "",
        updated_at=document.time,
    )


def _value(span: Span, text: str) -> Json:
    words = text[span.start : span.end]
    return {"start": span.start, "end": span.end, "text": words, "labels": [span.label]}
