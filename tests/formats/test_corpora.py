"""Public corpora against counts made without cilner. CILNER_ALL_CORPORA=1 checks them all."""

import gzip
import json
import os
from collections import Counter
from pathlib import Path

import pytest

from cilner.formats import WRITABLE, read, write

DATA = Path(__file__).parents[3] / "shared" / "data"
EVERYTHING = bool(os.environ.get("CILNER_ALL_CORPORA"))
QUICK = ["crossner/ai/train.conll", "fewnerd66/step00.conll", "wnut17/dev.conll"]
QUICK += ["germeval2014/dev.tsv", "uner_zh/dev.iob2"]
SUFFIXES = (".conll", ".gz", ".tsv", ".iob2")
ALL = sorted(p.relative_to(DATA).as_posix() for p in DATA.glob("**/*") if p.suffix in SUFFIXES)
COLUMNS = ALL if EVERYTHING else QUICK
INVISIBLE = "\ufeff\x94"  # each ends one entity, and is trimmed
OTHERS = ["litbank", "formats/prodigy_drugs.jsonl", "formats/spacy_v2_training.json"]

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public corpora are not here")


def entities(documents):
    return Counter(
        (span.label, "".join(document.text[span.start : span.end].split()))
        for document in documents
        for span in document.spans
    )


@pytest.mark.parametrize("name", COLUMNS)
def test_columns_agree_with_seqeval(name, notes):
    from seqeval.metrics.sequence_labeling import get_entities

    content = (DATA / name).read_bytes()
    lines = (gzip.decompress(content) if name.endswith(".gz") else content).decode().split("\n")
    word, columns = {"germ": (1, (2, 3)), "uner": (1, (2,))}.get(name[:4], (0, (1,)))
    blocks = "\n".join(line.strip() for line in lines if not (word and line.startswith("#")))
    sentences = [[row.split("\t") for row in b.split("\n") if row] for b in blocks.split("\n\n")]
    sentences = [rows for rows in sentences if rows]
    expected = Counter(
        (label, "".join(row[word] for row in rows[start : last + 1]).strip(INVISIBLE))
        for rows in sentences
        for label, start, last in {e for n in columns for e in get_entities([r[n] for r in rows])}
    )
    documents = list(read(DATA / name, on_note=notes.append))
    assert len(documents) == len(sentences)
    assert entities(documents) == expected


def test_litbank_keeps_every_span(notes):
    documents = list(read(DATA / "litbank", on_note=notes.append))
    lines = [line for p in DATA.glob("litbank/*.ann") for line in p.read_bytes().splitlines()]
    assert (len(documents), entities(documents).total()) == (30, len(lines))
    assert ["cuts a word" in note.message for note in notes] == [True] * 3


def test_prodigy_keeps_every_accepted_span():
    tasks = list(map(json.loads, (DATA / OTHERS[1]).read_bytes().splitlines()))
    documents = list(read(DATA / OTHERS[1]))
    assert [document.text for document in documents] == [task["text"] for task in tasks]
    assert [len(document.spans) for document in documents] == [
        len(task.get("spans", [])) * (task["answer"] == "accept") for task in tasks
    ]


def test_spacy_json_keeps_every_span():
    content = (DATA / OTHERS[2]).read_text()
    assert entities(read(DATA / OTHERS[2])).total() == content.count('"B-') + content.count('"U-')


@pytest.mark.parametrize("name", COLUMNS + OTHERS)
def test_a_round_trip_loses_only_the_spans_that_it_reports(tmp_path, name):
    originals = list(read(DATA / name))[: None if EVERYTHING else 2 if name == "litbank" else 25]
    for target in sorted(set(WRITABLE) - {"text"}):
        notes = []
        write(originals, tmp_path / target, target, notes.append)
        back = list(read(tmp_path / target))
        if target == "brat":  # a folder has the order of its names
            back, originals = (
                sorted(each, key=lambda d: (d.text, sorted(d.spans))) for each in (back, originals)
            )
        spaces = str.maketrans("\r\n\t", "   ") if target.startswith("conll") else {}
        assert [d.text for d in back] == [d.text.translate(spaces) for d in originals], target
        lost = sum(len({*a.spans} - {*b.spans}) for a, b in zip(originals, back, strict=True))
        reported = sum("overlaps" in note.message or "join" in note.message for note in notes)
        assert lost == reported or (target == "conll-io" and lost < reported), target
