"""Marks, rejections and empty checked text each change the next version as a person expects."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from cilner import Document, Span
from cilner.data import whole_text
from cilner.model.windows import Windower
from cilner.train.calibration import usual_thresholds
from corpus import MEDICINE, entities, sentences

# The tiny encoder spells these letter by letter, so it can hardly tell one from the other.
MARKED, REJECTED = "zanexol", "zanexil"


def checked(text, *names):
    spans = tuple(Span(text.index(name), text.index(name) + len(name), "DRUG") for name in names)
    return Document(text, spans, whole_text(text, ["DRUG"]))


def drugs(project, text):
    return [words for words, label in entities(project, text) if label == "DRUG"]


def test_one_word_on_a_phrase_holds_in_other_text_and_after_later_updates(updated):
    text = f"Take {REJECTED} daily."
    rejection = replace(checked(text), rejected=(Span(5, 5 + len(REJECTED), "DRUG"),))
    updated.import_documents("two", [checked(f"Take {MARKED} daily.", MARKED), rejection])
    updated.update(accept=True)
    updated.import_documents("more", sentences(MEDICINE, 30, ["DRUG"], seed=1))
    updated.update(memory="none", accept=True)
    assert drugs(updated, f"Bo took {MARKED} in Oslo.") == [MARKED]
    assert drugs(updated, f"Bo took {REJECTED} in Oslo.") == []


def test_a_withdrawn_mark_leaves_no_phrase_behind(updated):
    text = "We are looking at it today."
    updated.import_documents("slip", [checked(text, "today")])
    updated.update(accept=True)
    assert drugs(updated, text) == ["today"]
    updated.import_documents("slip", [checked(text)], replace=True)
    updated.update(accept=True)
    assert drugs(updated, text) == drugs(updated, "Anna flew to Oslo today.") == []


def test_many_empty_passages_remove_their_false_alarm_and_keep_the_type(trained):
    marked = sentences(["Take {DRUG} daily.", "{PER} took {DRUG}"], 30, ["DRUG"])
    empty = [checked(f"It rained in {number}.") for number in range(1000)]
    look_alikes = [checked(f"{name} took a break") for name in ("Anna", "Bo", "Femi")]
    trained.import_documents("medicine", [*marked, *empty, *look_alikes])
    trained.update(accept=True)
    assert drugs(trained, "Greta took insulin") == ["insulin"]
    assert drugs(trained, "Greta took a break") == []


def test_a_threshold_starts_lower_for_a_type_with_fewer_marks_once_empty_text_is_checked():
    few, some, many, rich = usual_thresholds(np.array([10, 250, 400, 10]), [200, 200, 200, 0])
    assert few < rich < some < many == 0.3
    assert usual_thresholds(np.array([10, 4000]), [200, 200]).tolist() == [0.3, 0.3]


def test_passages_checked_in_the_editor_lower_a_threshold_and_imported_ones_do_not(trained):
    documents = sentences(["{PER} took {DRUG} in {LOC}."], 60, ["DRUG"])
    trained.import_documents("medicine", documents)
    imported = trained.tagger(trained.update().version.number).thresholds["DRUG"]
    for stored in [own for own in trained.documents if own.merged().checked_for == {"DRUG"}]:
        trained.editor.record(stored.id, checks=whole_text(stored.text, ["DRUG"]))
    trained.update(accept=True)
    assert trained.tagger().thresholds["DRUG"] < imported == 0.15


@given(st.lists(st.sampled_from(["a", "A", "b", "ab", "ba", "-", "é"]), min_size=1, max_size=12))
def test_two_spans_share_a_key_only_if_they_have_the_same_words(tiny_encoder, words):
    windower = Windower(Tokenizer.from_file(str(tiny_encoder / "tokenizer.json")), 510)
    (window,) = windower.cut(" ".join(words), 8)
    spans = window.spans(8)
    phrases = [" ".join(words[first : last + 1]).lower() for first, last in spans]
    keys = window.phrase_keys(spans).tolist()
    assert len(set(zip(phrases, keys, strict=True))) == len(set(phrases)) == len(set(keys))
