"""Parquet, through pyarrow. A row is read as the JSON record with the same keys would be."""

import base64
import json
import math
import tempfile
from collections.abc import Iterator
from datetime import date, time
from importlib.util import find_spec
from itertools import islice
from typing import IO, Any

from cilner.errors import InputError
from cilner.formats.jsonfiles import read_record
from cilner.formats.options import OnNote, ReadOptions
from cilner.formats.record import Placed, Record
from cilner.formats.source import Source, parsing

ROWS_TO_READ = 256
ROWS_A_GROUP = 10_000
CHARACTERS_A_GROUP = 2**25
_PASSED_THROUGH = ("id", "meta")


def read_parquet(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    _require_pyarrow(source.name)
    for number, row in enumerate(_rows(source, options), 1):
        yield from read_record(row, f"{source.name}, row {number}", options, on_note)


def _rows(source: Source, options: ReadOptions) -> Iterator[dict[str, Any]]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with parsing(source.name, "Parquet"):
        file = ParquetFile(source.rewound(), buffer_size=2**20, pre_buffer=False)
        names, text = file.schema_arrow.names, options.text_column or "text"
        if options.texts_only and text in names:
            names = [name for name in names if name in (text, *_PASSED_THROUGH)]
        as_json = [f.name for f in file.schema_arrow if isinstance(f.type, pyarrow.JsonType)]
        for batch in file.iter_batches(ROWS_TO_READ, columns=names, use_threads=False):
            for row in batch.to_pylist():
                row |= {name: json.loads(row[name]) for name in as_json if row.get(name)}
                yield _plain(row)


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
    """A column's type must be known before the first row, so rows wait in a temporary file."""
    _require_pyarrow("Parquet output")
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    kinds: dict[str, set[Any]] = {name: set() for name in _PASSED_THROUGH}
    with tempfile.TemporaryFile() as spool:
        for group in _groups(documents):
            spool.write(json.dumps(group, default=str).encode() + b"\n")
            for name, seen in kinds.items():
                seen.add(_exact_type(group[name]))
        span = {"start": "int64", "end": "int64", "label": "string", "score": "float64"}
        types = {"text": pyarrow.string(), "spans": pyarrow.list_(pyarrow.struct(span))}
        for name, seen in kinds.items():
            if seen := seen - {pyarrow.null()}:
                types[name] = seen.pop() if len(seen) == 1 else pyarrow.json_()
        schema = pyarrow.schema(types)
        spool.seek(0)
        with ParquetWriter(file, schema) as writer:
            for group in map(json.loads, spool):
                for name in (name for name in types if types[name] == pyarrow.json_()):
                    group[name] = [None if v is None else json.dumps(v) for v in group[name]]
                writer.write_table(pyarrow.table(group, schema))


def _groups(documents: Placed) -> Iterator[dict[str, list[Any]]]:
    remaining = iter(documents)
    while True:
        group, size = [], 0
        for _, document in islice(remaining, ROWS_A_GROUP):
            group.append(document)
            if (size := size + len(document.text)) > CHARACTERS_A_GROUP:
                break
        if not group:
            return
        columns = {name: [getattr(d, name) for d in group] for name in ("text", *_PASSED_THROUGH)}
        yield columns | {"spans": [[span.to_json() for span in d.spans] for d in group]}


def _exact_type(values: list[Any]) -> Any:
    """The Arrow type that gives these values back as they are, which may be only JSON."""
    import pyarrow

    try:
        column = pyarrow.array(values)
        is_exact = json.dumps(column.to_pylist()) == json.dumps(values)
    except (pyarrow.ArrowException, OverflowError, TypeError):
        return pyarrow.json_()
    # Parquet has no way to store an empty object.
    return column.type if is_exact and "struct<>" not in str(column.type) else pyarrow.json_()


def _require_pyarrow(place: str) -> None:
    if not find_spec("pyarrow"):
        raise InputError(f"{place}: Parquet needs one more package. Run: pip install pyarrow")
