import json

import pytest

from cilner.data import Document, Span
from cilner.errors import InputError
from cilner.formats import detect, limits

TEXT = "Ann Lee ran"
SPAN = {"start": 0, "end": 7, "label": "PER"}
VALUE = {"start": 0, "end": 7, "text": "Ann Lee", "labels": ["PER"]}
REGION = {"type": "labels", "from_name": "label", "to_name": "text", "value": VALUE}
OFFSETS = {"start_offset": 0, "end_offset": 7, "label": "PER"}
TOKENS = [{"orth": w, "ner": t} for w, t in [("Ann", "B-PER"), ("Lee", "L-PER"), ("ran", "O")]]
RECORDS = [
    ("jsonl", {"text": TEXT, "spans": [SPAN]}),
    ("jsonl", {"Text": TEXT, "mentions": [{"start": "0", "end": 7.0, "type": "PER"}]}),
    ("jsonl", {"text": TEXT, "ents": [], "spans": {"sc": [SPAN]}}),
    ("jsonl", {"text": TEXT, "entities": [["PER", 0, 7]]}),
    ("label-studio", {"text": TEXT, "annotations": [{"result": [REGION]}]}),
    ("huggingface", {"tokens": TEXT.split(), "fine_ner_tags": ["PER", "PER", "O"]}),
    ("prodigy", {"text": TEXT, "spans": [SPAN], "answer": "accept"}),
    ("doccano", {"id": 1, "text": TEXT, "label": [[0, 7, "PER"]]}),
    ("doccano", {"id": 1, "data": TEXT, "labels": [[0, 7, "PER"]]}),
    ("doccano", {"text": TEXT, "entities": [OFFSETS], "relations": []}),
    ("label-studio", {"data": {"review": TEXT}, "annotations": [{"result": [REGION]}]}),
    ("label-studio-min", {"text": TEXT, "ner": [VALUE], "annotator": 1, "annotation_id": 4}),
    ("huggingface", {"tokens": TEXT.split(), "ner_tags": ["B-PER", "I-PER", "O"]}),
    ("spacy-json", {"id": 0, "paragraphs": [{"sentences": [{"tokens": TOKENS}]}]}),
    ("spacy-pairs", [TEXT, {"entities": [[0, 7, "PER"]]}]),
]
LAYOUTS = {
    "lines": lambda record: f"{json.dumps(record)}\n\n{json.dumps(record)}",
    "array": lambda record: json.dumps([record, record]),
    "indented array": lambda record: json.dumps([record, record], indent=2),
    "indented records": lambda record: json.dumps(record, indent=2) * 2,
    "wrapped": lambda record: json.dumps({"classes": ["PER"], "annotations": [record, record]}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("name", "record"), RECORDS)
def test_every_shape_in_every_layout(marks, tmp_path, name, record, layout):
    assert marks(LAYOUTS[layout](record), "a.txt") == [(TEXT, [("Ann Lee", "PER")])] * 2
    assert detect(tmp_path / "a.txt") == name


def test_python_training_data_is_read_and_never_run(marks):
    content = "TRAIN_DATA = [\n ('Ann Lee ran', {'entities': [(0, 7, 'PER')]}),\n]\n"
    assert marks(content) == [(TEXT, [("Ann Lee", "PER")])]
    with pytest.raises(InputError, match="not a plain Python list"):
        marks("[('Ann', dict(entities=[]))]")


def test_records_are_whole_across_the_reading_buffer(load):
    texts = [f"{number} é\\" * (number % 50) for number in range(6000)] + ["long " * 200_000]
    documents = load(json.dumps([{"text": text, "meta": [True, None, 1.5]} for text in texts]))
    assert [document.text for document in documents] == texts


def test_only_accepted_prodigy_answers_are_marks(load, notes):
    task = {"text": TEXT, "spans": [SPAN], "_annotator_id": "ann", "_timestamp": 0}
    accepted, *others = load([task | {"answer": each} for each in ("accept", "reject", "ignore")])
    assert (accepted.checks, accepted.author) == (None, "ann")
    assert accepted.time == "1970-01-01T00:00:00+00:00"
    assert [(each.spans, each.checks, each.rejected) for each in others] == [((), (), ())] * 2
    assert [note.kind for note in notes] == ["skipped"] * 2


def test_a_yes_or_no_answer_is_about_its_span_alone(load):
    task = {"text": TEXT, "spans": [SPAN | {"score": 0.5}], "_view_id": "ner"}
    yes, no = load([task | {"answer": "accept"}, task | {"answer": "reject"}])
    assert yes == Document(TEXT, (Span(0, 7, "PER"),), checks=())
    assert no == Document(TEXT, checks=(), rejected=(Span(0, 7, "PER"),))


def test_label_studio_annotations_skips_and_predictions(load):
    task = {"id": 5, "data": {"text": TEXT}}
    confirmed = {"result": [REGION | {"score": 0.7}], "completed_by": {"email": "a@example.org"}}
    documents = load(
        [
            task | {"annotations": [confirmed, {"result": [], "completed_by": 2}]},
            task | {"annotations": [{"result": [REGION], "was_cancelled": True}]},
            task | {"annotations": [], "predictions": [{"score": 0.9, "result": [REGION]}]},
        ]
    )
    assert documents == [
        Document(TEXT, (Span(0, 7, "PER"),), id=5, author="a@example.org"),
        Document(TEXT, id=5, author="2"),
        Document(TEXT, checks=(), id=5),
        Document(TEXT, (Span(0, 7, "PER", 0.9),), checks=(), id=5),
    ]


def test_guesses_are_never_taught_as_no_entity(load):
    guess, mark = SPAN | {"score": 0.25}, {"start": 8, "end": 11, "label": "ACT"}
    predicted, mixed = load([{"text": TEXT, "spans": spans} for spans in ([guess], [guess, mark])])
    assert predicted == Document(TEXT, (Span(0, 7, "PER", 0.25),), checks=())
    assert (mixed.checks, mixed.unsure) == (None, (Span(0, 7, "PER"),))


def test_integer_tags_need_their_names(marks):
    records = [{"tokens": TEXT.split(), "ner_tags": [1, 2, 0]}]
    assert marks(records, tag_names=("O", "B-PER", "I-PER")) == [(TEXT, [("Ann Lee", "PER")])]
    assert marks(records, texts_only=True) == [(TEXT, [])]
    for names in (None, ("O", "B-PER")):
        with pytest.raises(InputError, match="--tag-names"):
            marks(records, tag_names=names)


def test_words_that_spacy_left_unannotated_are_unsure(load):
    tokens = [*TOKENS[:2], {"orth": "ran", "ner": "-"}]
    [document] = load([{"paragraphs": [{"sentences": [{"tokens": tokens}]}]}])
    assert document.unsure == (Span(8, 11, "PER"),)


def test_the_text_key_can_be_named(marks):
    with pytest.raises(InputError, match=r"'title', 'abstract'.*--text-column"):
        marks([{"title": "A", "abstract": "B"}])
    assert marks([{"title": "A", "abstract": "B"}], text_column="abstract") == [("B", [])]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"text": "cut', "not valid JSON"),
        ('{"text": "cut"', "not valid JSON"),
        ("plain words", "not valid JSON"),
        ('{"text": null}', "string"),
        ("42", "not a document"),
        ('{"text": "a", "spans": 3}', "list"),
        ('{"text": "a", "spans": [{"start": 0, "end": 1}]}', "label"),
        ('{"text": "a", "spans": [{"label": "A"}]}', "start"),
        ('{"text": "a", "checked_for": "A"}', "list"),
        ('{"text": "a", "meta": ' + "[" * 200 + "]" * 200 + "}", "nested"),
        ('{"text": "a", "meta": ' + "[" * 100_000, "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named(load, bad, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        load(f'{{"text": "ok"}}\n{bad}\n{{"text": "ok"}}\n')


def test_an_array_that_was_cut_short_is_refused(load):
    with pytest.raises(InputError, match="ends before"):
        load('[{"text": "a"},\n')


@pytest.mark.parametrize("content", ['{"text": "%s"}', "%s"])
def test_a_record_past_the_limit_is_refused(load, monkeypatch, content):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 1000)
    with pytest.raises(InputError, match=r"line 1: .*limit of 1,000"):
        load(content % ("word " * 300))
