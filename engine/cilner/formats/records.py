"""Reads records of any layout: those of JSON and Parquet files, and the rows of tables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from cilner.formats.marktables import read_mark_rows
from cilner.formats.names import plain_name
from cilner.formats.options import Note, OnNote, ReadOptions
from cilner.formats.record import Record, excerpt
from cilner.formats.shapes import labelstudio, lists, native, prodigy, tagged
from cilner.formats.shapes.fields import Context, Json
from cilner.formats.spans.entries import Entry, entry_of, is_unnamed, lifted, shared_text_key
from cilner.formats.spans.fields import field_called
from cilner.formats.spans.finders import TagFinder
from cilner.formats.spans.marks import Marks
from cilner.formats.spans.survey import Survey
from cilner.formats.tools import bioc, uima

SHAPES = (
    "jsonl",
    "label-studio",
    "label-studio-min",
    "prodigy",
    "doccano",
    "huggingface",
    "spacy-json",
    "spacy-pairs",
)
_WHOLE = {
    "label-studio": labelstudio.read_task,
    "spacy-json": tagged.read_spacy_json,
    "uima": uima.read_cas,
    "bioc": bioc.read_document,
}
"""Shapes that leave nothing to be found out."""
_SAMPLE_RECORDS = 50
_BLOCK_RECORDS = 1000
_BLOCK_CHARACTERS = 2**22

_Found = Entry | list[Record]


def shape_of(record: Any) -> str:
    if not isinstance(record, dict):
        return "spacy-pairs" if lists.is_pair(record) else "jsonl"
    if record.get("answer") in prodigy.ANSWERS:
        return "prodigy"
    if labelstudio.is_task(record):
        return "label-studio"
    if "annotation_id" in record:
        return "label-studio-min"
    if "text" not in record and "paragraphs" in record:
        return "spacy-json"
    if uima.is_cas(record):
        return "uima"
    if "text" not in record and bioc.is_document(record):
        return "bioc"
    if tagged.is_tagged(record):
        return "huggingface"
    return "doccano" if lists.is_doccano(record) else "jsonl"


def read_records(
    records: Iterable[tuple[str, Any]],
    name: str,
    options: ReadOptions,
    on_note: OnNote,
    column: str | None = None,
) -> Iterator[Record]:
    """Each record comes with its place. A table's rows come with the name of its text `column`."""
    if not column and not options.text_column:
        records, key = _with_text_key(iter(records))
        options = replace(options, text_column=key)
    survey = Survey(name, options, on_note, "column" if column else "key")
    found = _entries(records, name, options, on_note, column)
    blocks = ([each] for each in found) if options.texts_only else _blocks(found)
    for block in blocks:
        if not options.texts_only:
            survey.look([each[1] for each in block if isinstance(each[1], Entry)])
        if survey.rows:
            rest = (each for _, each in chain(block, found) if isinstance(each, Entry))
            rows = ((e.context.place, e.text, _id(e.fields), survey.item_of(e)) for e in rest)
            yield from read_mark_rows(rows, survey.rows.fields, options, on_note)
            return
        for shape, entry in block:
            if not isinstance(entry, Entry):
                yield from entry
            elif column and not entry.text.text.strip() and not options.texts_only:
                entry.context.skip(f"the row has nothing under {excerpt(column)}")
            else:
                yield _record(shape, entry, survey)
    survey.finish()


def _with_text_key(
    records: Iterator[tuple[str, Any]],
) -> tuple[Iterable[tuple[str, Any]], str | None]:
    top = list(islice(records, 1))
    if top and is_unnamed(top[0][1]):
        top += islice(records, _SAMPLE_RECORDS)
    sample = [lifted(record, None) for _, record in top if isinstance(record, dict)]
    is_open = sample and all(
        is_unnamed(each) and shape_of(each) != "label-studio-min" for each in sample
    )
    return chain(top, records), shared_text_key(sample) if is_open else None


def _entries(
    records: Iterable[tuple[str, Any]],
    name: str,
    options: ReadOptions,
    on_note: OnNote,
    column: str | None,
) -> Iterator[tuple[str, _Found]]:
    explain = options.explain
    for place, record in records:
        context = Context(place, options, on_note)
        if column:
            shape = "label-studio-min" if "annotation_id" in record else "row"
        elif isinstance(record, dict):
            if "text" not in record and shape_of(record) not in _WHOLE:
                record = lifted(record, options.text_column)
            shape = shape_of(record)
        elif record is None:  # the web annotators' way to say that a text was passed over
            context.skip("the record is null")
            continue
        else:
            shape, record = "spacy-pairs", lists.as_object(record, context)
        if options.id_column:
            record = _with_id(record, options.id_column, context)
        if shape in _WHOLE:
            yield shape, list(_WHOLE[shape](record, context))
            continue
        if shape == "prodigy":  # its own spans each have an answer
            record = {**record, "spans": None, "tokens": None, prodigy.SPANS: record.get("spans")}
        key = column or (labelstudio.data_key(record, context) if "-min" in shape else None)
        entry = entry_of(record, context, key)
        if explain:
            explain = False
            on_note(Note(name, "read", _describe(entry, "column" if column else "key")))
        yield shape, entry


def _with_id(record: Json, name: str, context: Context) -> Json:
    if (key := field_called(name, [*map(str, record)])) is None:
        raise context.error(
            f"there is no {excerpt(name)} among {excerpt(list(record), 200)}. Check the name."
        )
    return {other: value for other, value in record.items() if other != key} | {"id": record[key]}


def _describe(entry: Entry, noun: str) -> str:
    key = _id_key(entry.fields) if noun == "column" else "id" if "id" in entry.fields else None
    key = entry.context.options.id_column or key
    what = "words are" if entry.text.is_joined else "text is"
    identity = f"the id in {excerpt(key)}" if key else "there is no id"
    return f"the {what} in the {noun} {excerpt(entry.key)}, and {identity}"


def _blocks(found: Iterator[tuple[str, _Found]]) -> Iterator[list[tuple[str, _Found]]]:
    block, size = [], 0
    for each in found:
        block.append(each)
        entry = each[1]
        size += len(entry.text.text) if isinstance(entry, Entry) else _BLOCK_CHARACTERS
        if len(block) == _BLOCK_RECORDS or size >= _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    yield block


def _record(shape: str, entry: Entry, survey: Survey) -> Record:
    fields, marks = entry.fields, Marks(entry.text, entry.context)
    is_confirmed = shape in ("label-studio-min", "prodigy")
    for finder in survey.finders:
        finder.add(fields, marks, is_confirmed)
    if marks.spans and "/" in marks.text.text[:20]:
        labelstudio.require_text(marks)
    is_tagged = bool(survey.finders) and isinstance(survey.finders[0], TagFinder)
    if shape == "prodigy":
        return prodigy.read_answer(fields, marks)
    if shape in ("jsonl", "huggingface", "spacy-pairs"):
        return native.read_native(fields, marks, is_tagged or "spans" in fields)
    used = {entry.key, entry.words_key, *(key for finder in survey.finders for key in finder.keys)}
    rest = {key: value for key, value in fields.items() if key not in used}
    if shape == "doccano":
        return native.read_native(lists.with_meta(rest), marks, False)
    if shape == "label-studio-min":
        return labelstudio.read_row(rest, marks)
    identity = rest.pop(key) if (key := _id_key(rest)) else None
    meta = {key: cell for key, cell in rest.items() if cell != "[]" and _is_filled(cell)}
    return native.read_native({"id": identity or None, "meta": meta or None}, marks, is_tagged)


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _id_key(fields: Json) -> str | None:
    return "id" if "id" in fields else next((k for k in fields if plain_name(str(k)) == "id"), None)


def _id(fields: Json) -> Any:
    value = fields.get(_id_key(fields) or "")
    return None if value == "" else value
