"""cilner's own JSON line, whose keys any other record may have too."""

from typing import Any

from cilner.data import Check, Document, Span, whole_text
from cilner.formats.record import Record, excerpt
from cilner.formats.shapes.fields import Context, Json, as_name
from cilner.formats.spans.items import items_in
from cilner.formats.spans.marks import Marks

_FURTHER_KEYS = frozenset(("checked_for", "checks", "rejected", "unsure", "author", "time"))


def to_json(document: Document) -> Json:
    """A document as cilner's JSON line. Keys beyond the first three appear only when needed."""
    line: Json = {"text": document.text, "spans": [span.to_json() for span in document.spans]}
    if document.checks is not None:
        line["checked_for"] = checked_for = sorted(document.checked_for)
        length = len(document.text)
        if passages := [
            {"start": check.start, "end": check.end, "labels": sorted(check.labels)}
            for check in document.checks
            if (check.start, check.end) != (0, length) and not check.labels.issubset(checked_for)
        ]:
            line["checks"] = passages
    for key in ("rejected", "unsure"):
        if spans := getattr(document, key):
            line[key] = [span.to_json() for span in spans]
    for key in ("id", "meta", "author", "time", "ref"):
        if (value := getattr(document, key)) is not None:
            line[key] = value
    return line


def read_native(fields: Json, marks: Marks, explicit: bool) -> Record:
    """What a record says beside its spans. `explicit` is as in `Record`."""
    identity: Json = {"id": fields.get("id"), "meta": fields.get("meta")}
    if marks.context.options.texts_only:
        return marks.record(**identity)
    guesses = [span for span in marks.spans if span.score is not None]
    if _FURTHER_KEYS.isdisjoint(fields) and not (guesses or marks.is_untagged):
        return marks.record(explicit, **identity)
    rejected, unsure = (
        [span for item in items_in(fields[key]) for span in marks.parse(item)]
        if isinstance(fields.get(key), list)
        else []
        for key in ("rejected", "unsure")
    )
    checks = _checks(fields, marks)
    if checks is None and guesses:
        if len(guesses) == len(marks.spans):
            checks = ()
        else:  # nobody said that these are wrong, so they must not be taught as "no entity"
            unsure += [Span(*guess.key) for guess in guesses]
    elif checks is None and marks.is_untagged:
        checks = ()
    return marks.record(
        explicit,
        unsure,
        checks=checks,
        rejected=tuple(rejected),
        author=as_name(fields.get("author")),
        time=as_name(fields.get("time")),
        # Another tool's "ref" must not make one record replace another.
        ref=as_name(fields.get("ref")) if "checked_for" in fields else None,
        **identity,
    )


def _checks(fields: Json, marks: Marks) -> tuple[Check, ...] | None:
    if fields.get("checked_for") is None and fields.get("checks") is None:
        return None
    text, context = marks.text.text, marks.context
    passages = (
        Check(*marks.range_of(check), _labels(check, "labels", context))
        for check in context.objects_in(fields, "checks")
    )
    return (*whole_text(text, _labels(fields, "checked_for", context)), *passages)


def _labels(fields: Json, key: str, context: Context) -> frozenset[str]:
    labels: list[Any] = context.list_in(fields, key)
    if not all(isinstance(label, str) for label in labels):
        raise context.error(f'"{key}" is {excerpt(labels)}. Make it a list of type names.')
    return frozenset(labels)
