"""Well-formed JSON with wrong values gives valid documents or an InputError.

Random bytes seldom stay valid JSON, so this swaps the values within each tool's record.

pip install atheris
python tests/fuzz/fuzz_records.py -max_total_time=60
"""

import io
import json
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["cilner"]):
    from cilner.data import Check, Document, Span
    from cilner.errors import InputError
    from cilner.formats import ReadOptions, read_stream, to_json, write

DOCUMENT = Document(
    "Ann 😀 Lee\r\nran",
    (Span(0, 9, "PER"), Span(11, 14, "A", 0.5)),
    (Check(0, 9, frozenset("A")),),
    rejected=(Span(0, 3, "A"),),
    unsure=(Span(0, 3, "B"),),
    id=1,
    author="ann",
)
VALUES = [None, True, -1, 0, 4, 10**30, 10**400, 1.5, "", " ", "3", "Lee", "\ud800", "reject"]
VALUES += [[], {}, [[]], [None], ["A", "B"], [{}], {"entities": 1}, [0, 3, "A"], [[0, 3, "A"]]]


def record_of(name):
    file = io.BytesIO()
    write([DOCUMENT], file, name)
    return file.getvalue()


SHAPES = "jsonl label-studio label-studio-min prodigy doccano doccano-relations huggingface"
RECORDS = [record_of(name) for name in [*SHAPES.split(), "spacy-json", "spacy-pairs"]]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def check(data):
    choose = atheris.FuzzedDataProvider(data)
    record = json.loads(choose.PickValueInList(RECORDS))
    for _ in range(choose.ConsumeIntInRange(1, 3)):
        holder, key = choose.PickValueInList(list(slots(record)) or [([0], 0)])
        if choose.ConsumeIntInRange(0, 4):
            holder[key] = json.loads(json.dumps(choose.PickValueInList(VALUES)))
        else:
            del holder[key]
    options = ReadOptions(format="jsonl", texts_only=choose.ConsumeBool())
    with suppress(InputError):
        for document in read_stream(io.BytesIO(json.dumps(record).encode()), "input", options):
            for span in (*document.spans, *document.rejected, *document.unsure):
                assert 0 <= span.start < span.end <= len(document.text)
            json.dumps(to_json(document), ensure_ascii=False).encode()


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
