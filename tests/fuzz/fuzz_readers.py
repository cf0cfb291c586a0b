"""Any bytes give valid documents or an InputError.

pip install atheris
python tests/fuzz/fuzz_readers.py SCRATCH_FOLDER -max_total_time=60
"""

import io
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cilner"]):
    from cilner.data import Document, Span
    from cilner.errors import InputError
    from cilner.formats import WRITABLE, ReadOptions, read, read_stream, repair, to_json, write

FORMATS = [None, None, None, None, "jsonl", "conll", "csv", "brat"]
SEEDS = [
    Document("Ann 😀 Lee\r\nran, é", (Span(0, 9, "PER"), Span(6, 9, "A")), id=1, meta={"a": 1}),
    Document("Bo # sat", (Span(0, 2, "PER"),), (), unsure=(Span(3, 4, "A"),)),
]


def documents_in(content, options):
    if options.format != "brat":
        return list(
            read_stream(io.BytesIO(content), "input.csv" if len(content) % 2 else "input", options)
        )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.txt").write_bytes(SEEDS[0].text.encode())
        Path(folder, "a.ann").write_bytes(content)
        return list(read(Path(folder), options))


def check(data):
    choice, content = data[0] if data else 0, data[1:]
    options = ReadOptions(format=FORMATS[choice % 8], texts_only=choice > 223)
    with suppress(InputError):
        for document in documents_in(content, options):
            for span in document.spans:
                assert 0 <= span.start < span.end <= len(document.text)
            json.dumps(to_json(document), ensure_ascii=False).encode()
            assert repair(document, "again") == document


def plant_seeds(folder):
    folder.mkdir(exist_ok=True)
    for name in set(WRITABLE) - {"brat", "docbin", "xlsx"}:
        file = io.BytesIO()
        write(SEEDS, file, name)
        (folder / name).write_bytes(b"\0" + file.getvalue())
    (folder / "brat").write_bytes(b"\7T1\tPER 0 3;4 5\tAnn\nT2\tA 7 10\tLee\nR1\tIn Arg1:T1\n")
    (folder / "words").write_bytes(b"\0sent,word,tag\n1,Ann,B-A\n1,Lee,I-A\n2,ran,O\n")
    (folder / "table").write_bytes(b"\0id;text;label\n1;Ann ran;\"[(0, 3, 'A')]\"\n")
    (folder / "python").write_bytes(b"\0A = [('Ann', {'entities': [(0, 3, 'A')]})]")


if __name__ == "__main__":
    plant_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
