import json
from datetime import date
from decimal import Decimal

import pytest

from cilner import Document, Span
from cilner.errors import InputError
from cilner.formats import ReadOptions, read, rows, write

pyarrow = pytest.importorskip("pyarrow")
files = pytest.importorskip("pyarrow.parquet")


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, None, None, None, 3], "int64"),
        (["a", "7", '"b"'], "string"),
        ([{"n": 1}, {"n": 2}, {"n": 3}], "struct<n: int64>"),
        ([1, 2, "3"], "json"),
        ([1, 2.0], "json"),
        ([2**70], "json"),
        ([{"a": 1}, {"b": [None]}], "json"),
        ([{}, {}], "json"),
    ],
)
def test_ids_and_meta_come_back_exactly(tmp_path, monkeypatch, values, kind):
    monkeypatch.setattr(rows, "ROWS_A_GROUP", 2)
    write([Document("Hi", id=v, meta=v) for v in values], tmp_path / "out", "parquet")
    assert kind in str(files.read_schema(tmp_path / "out").field("id").type)
    back = [(document.id, document.meta) for document in read(tmp_path / "out")]
    assert json.dumps(back) == json.dumps([(value, value) for value in values])


def test_other_tools_tables_are_read(tmp_path):
    meta = {"day": date(2020, 1, 2), "sum": Decimal("1.50"), "raw": b"\xff"}
    files.write_table(pyarrow.table({"note": ["Hi"], "meta": [meta]}), tmp_path / "a")
    [document] = read(tmp_path / "a", ReadOptions(text_column="note", texts_only=True))
    assert document == Document("Hi", meta={"day": "2020-01-02", "sum": "1.50", "raw": "/w=="})
    tagged = {"tokens": [["Ann", "ran"]], "ner_tags": [[1, 0]]}
    files.write_table(pyarrow.table(tagged), tmp_path / "b")
    [document] = read(tmp_path / "b", ReadOptions(tag_names=("O", "B-PER")))
    assert document.spans == (Span(0, 3, "PER"),)


def test_bad_files_and_a_missing_pyarrow_are_explained(tmp_path, monkeypatch):
    files.write_table(pyarrow.table({"text": ["Hi", None]}), path := tmp_path / "a")
    with pytest.raises(InputError, match=r"row 2: .* Make it a string"):
        list(read(path))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot be read as a Parquet file"):
        list(read(path))
    monkeypatch.setattr(rows, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        list(read(path))
