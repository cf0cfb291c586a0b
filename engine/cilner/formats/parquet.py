"""Parquet, through pyarrow. A row is read as the JSON record with the same keys would be."""

import base64
import json
import math
from collections.abc import Iterator
from datetime import date, time
from typing import IO, Any

from cilner.formats.options import OnNote, ReadOptions
from cilner.formats.record import Placed, Record
from cilner.formats.records import read_records
from cilner.formats.rows import require_pyarrow, write_parquet_rows
from cilner.formats.source import Source, parsing

ROWS_TO_READ = 256
_PASSED_THROUGH = ("id", "meta")


def read_parquet(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    require_pyarrow(source.name)
    numbered = enumerate(_rows(source, options), 1)
    rows = ((f"{source.name}, row {number}", row) for number, row in numbered)
    return read_records(rows, source.name, options, on_note)


def _rows(source: Source, options: ReadOptions) -> Iterator[dict[str, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with parsing(source.name, "Parquet"):
        file = ParquetFile(source.rewound(), buffer_size=2**20, pre_buffer=False)
        names, text = file.schema_arrow.names, options.text_column or "text"
        if options.texts_only and text in names and not options.id_column:
            names = [name for name in names if name in (text, *_PASSED_THROUGH)]
        as_json = [f.name for f in file.schema_arrow if isinstance(f.type, pyarrow.JsonType)]
        # Hugging Face datasets store tags as numbers, and their names beside the schema.
        stored = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = {} if options.tag_names else stored.get("info", {}).get("features") or {}
        features = {name: kind for name, kind in features.items() if "ClassLabel" in repr(kind)}
        for batch in file.iter_batches(ROWS_TO_READ, columns=names, use_threads=False):
            for row in batch.to_pylist():
                row |= {name: json.loads(row[name]) for name in as_json if row.get(name)}
                yield _plain(_with_names(row, features))


def _with_names(value: Any, feature: Any) -> Any:
    """A value with the name for each number whose feature is a ClassLabel."""
    if isinstance(feature, list) and feature:
        feature = {"feature": feature[0]}
    if not feature or not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [_with_names(member, feature.get("feature", feature)) for member in value]
    if isinstance(value, dict):
        inner = feature.get("feature", feature) if "_type" in feature else feature
        return {key: _with_names(member, inner.get(key)) for key, member in value.items()}
    names = feature.get("names") or ()
    return names[value] if type(value) is int and 0 <= value < len(names) else value


def _plain(value: Any) -> Any:
    """What JSON has no type for becomes text."""
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value if value is None or isinstance(value, str | int) else str(value)


def write_parquet(documents: Placed, file: IO[bytes], on_note: OnNote) -> None:
    require_pyarrow("Parquet output")
    import pyarrow

    span = pyarrow.struct({"start": "int64", "end": "int64", "label": "string", "score": "float64"})
    columns = {"text": str, "spans": pyarrow.list_(span), "id": object, "meta": object}
    rows = ((d.text, [span.to_json() for span in d.spans], d.id, d.meta) for _, d in documents)
    write_parquet_rows(columns, rows, file, on_note, drop_empty=True)
