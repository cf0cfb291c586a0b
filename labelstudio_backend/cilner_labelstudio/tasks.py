"""Label Studio's tasks, annotations and predictions, to and from cilner's documents and spans."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Self

from cilner import Document, Span, formats, whole_text
from cilner.formats import DEFAULT_OPTIONS, Context, OnNote, read_task
from cilner.rules import RuleSet
from cilner_labelstudio.labeling import Config
from cilner_labelstudio.names import Names

Json = dict[str, Any]

# Label Studio stamps a new annotation's two times microseconds apart.
_UNEDITED_SECONDS = 0.01


@dataclass(frozen=True, slots=True)
class Ticket:
    """What a pushed task carries in its `meta`, so that its marks find their way back."""

    document: int
    start: int
    held_out: bool
    only: list[str] | None
    """The labels that the annotator is asked to mark, if not all."""
    audit: bool = False

    @classmethod
    def of(cls, task: Mapping[str, Any]) -> Self | None:
        try:
            ticket = cls(**task["meta"]["cilner"])
            only = ticket.only and [str(label) for label in ticket.only]
            place = int(ticket.document), int(ticket.start)
            return cls(*place, bool(ticket.held_out), only, bool(ticket.audit))
        except (KeyError, TypeError, ValueError):
            return None

    def to_meta(self) -> Json:
        return {"cilner": asdict(self)}


@dataclass(frozen=True, slots=True)
class Annotation:
    """A submitted annotation, with only its spans of the config's text."""

    fields: Json
    regions: list[Json]

    @property
    def key(self) -> str:
        """On SQLite, an import reuses the id of a deleted annotation."""
        return f"{self.fields['id']}@{self.made_at}"

    @property
    def made_at(self) -> float:
        return datetime.fromisoformat(self.fields["created_at"]).timestamp()

    @property
    def saved_at(self) -> float:
        saved = datetime.fromisoformat(self.fields["updated_at"]).timestamp()
        return saved if saved - self.made_at > _UNEDITED_SECONDS else self.made_at

    @property
    def is_imported(self) -> bool:
        """Then it was made elsewhere, and its times are those of the import."""
        return self.fields.get("import_id") is not None or self.fields.get("updated_by", 0) is None

    @property
    def author(self) -> Any:
        """A snapshot gives the user as an object. A page gives an id, and "name email, id"."""
        email = re.search(r"\S+@[^\s,]+", self.fields.get("created_username") or "")
        return email[0] if email else self.fields.get("completed_by")

    def labels(self) -> Iterator[tuple[str, bool]]:
        """The label of each span, and whether a person drew or changed it."""
        for region in self.regions:
            for label in labels_of(region):
                yield label, region.get("origin") != "prediction"

    def to_document(
        self, text: str, checked: Iterable[str], names: Names, place: str, on_note: OnNote
    ) -> Document:
        """An untouched pre-annotation is a mark only if its label was `checked`."""
        checked = frozenset(checked)
        regions = [
            region
            for region in self.regions
            if region.get("origin") != "prediction" or checked.intersection(labels_of(region))
        ]
        fields = {**self.fields, "result": regions, "completed_by": self.author}
        task = {"data": {"text": text}, "annotations": [fields]}
        (record,) = read_task(task, Context(place, DEFAULT_OPTIONS, on_note))
        unsure = tuple(Span(*where, label) for where in record.unknown for label in checked)
        read = formats.repair(
            replace(record.document, unsure=unsure), place, on_note, record.quotes
        )

        def typed(spans: Iterable[Span]) -> tuple[Span, ...]:
            return tuple(replace(span, label=names.type_of(span.label)) for span in spans)

        checks = whole_text(text, map(names.type_of, checked))
        return replace(read, spans=typed(read.spans), unsure=typed(read.unsure), checks=checks)


def submitted(task: Mapping[str, Any], config: Config) -> list[Annotation]:
    """A task's annotations without its skips. Drafts and predictions are not among them."""
    return [
        Annotation(fields, list(regions_in(fields, config)))
        for fields in task.get("annotations") or ()
        if not fields.get("was_cancelled")
    ]


def regions_in(holder: Any, config: Config) -> Iterator[Json]:
    """The spans of the config's text in an annotation, a draft or a prediction."""
    result = holder.get("result") if isinstance(holder, dict) else None
    for region in result if isinstance(result, list) else ():
        if (
            isinstance(region, dict)
            and region.get("type") == "labels"
            and region.get("from_name") in config.controls
            and region.get("to_name") == config.text_name
            and isinstance(region.get("value"), dict)
        ):
            yield region


def spans_in(holder: Any, config: Config, names: Names) -> Iterator[Span]:
    for region in regions_in(holder, config):
        start, end = region["value"].get("start"), region["value"].get("end")
        if isinstance(start, int) and isinstance(end, int):
            yield from (Span(start, end, names.current_type(label)) for label in labels_of(region))


def version_name(number: int | None, rules: RuleSet) -> str:
    """Label Studio asks again for a task's predictions only when this changes."""
    if number is None:
        return "cilner-untrained"
    digest = hashlib.sha256(repr(rules.rules).encode()).hexdigest()[:8]
    return f"cilner-v{number}" + (f"+rules-{digest}" if rules else "")


def to_prediction(
    text: str,
    spans: Iterable[Span],
    version: str,
    config: Config,
    names: Names,
    ticket: Ticket | None = None,
) -> Json:
    """Its score is its least certain span's. Types that the config lacks are left out."""
    asked = ticket and ticket.only and {*map(names.current_type, ticket.only)}
    regions: list[Json] = [
        {
            "id": f"c{span.start}-{span.end}-{config.labels.index(label)}",
            "from_name": label.control,
            "to_name": config.text_name,
            "type": "labels",
            "score": span.score,
            "value": {
                "start": span.start,
                "end": span.end,
                "text": text[span.start : span.end],
                "labels": [label.name],
            },
        }
        for span in spans
        if (label := names.label_of(span.label))
        and not (ticket and ticket.held_out)
        and (not asked or span.label in asked)
    ]
    score = min((region["score"] for region in regions), default=1.0)
    return {"model_version": version, "score": score, "result": regions}


def labels_of(region: Json) -> list[str]:
    labels = region["value"].get("labels")
    listed = labels if isinstance(labels, list) else [labels]
    return [label for label in listed if isinstance(label, str) and label]
