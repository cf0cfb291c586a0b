"""cilner's own JSON line."""

from typing import Any

from cilner.data import Check, Document, Span, whole_text


def to_json(document: Document) -> dict[str, Any]:
    """A document as cilner's JSON line."""
    line: dict[str, Any] = {"text": document.text, "spans": [s.to_json() for s in document.spans]}
    if document.checks is not None:
        line["checked_for"] = sorted(document.checked_for)
    return line | {k: v for k in ("id", "meta") if (v := getattr(document, k)) is not None}


def from_json(line: dict[str, Any]) -> Document:
    checks: tuple[Check, ...] | None = None
    if "checked_for" in line:
        checks = whole_text(line["text"], line["checked_for"])
    spans = [Span(s["start"], s["end"], s["label"], s.get("score")) for s in line.get("spans", ())]
    return Document(line["text"], tuple(spans), checks, id=line.get("id"), meta=line.get("meta"))
