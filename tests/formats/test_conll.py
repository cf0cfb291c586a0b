import re

import pytest

from cilner.errors import InputError

EXPECTED = [("Ann Lee likes # , Rome", [("Ann Lee", "PER"), ("Rome", "LOC")]), ("# Hi", [])]
WORDS = ["Ann", "Lee", "likes", "#", ",", "Rome", "", "#", "Hi"]
BIO = "B-PER I-PER O O O B-LOC - O O"


def columns(pattern, tags=BIO):
    rows = enumerate(zip(WORDS, tags.split(), strict=True), 1)
    return "\n".join(pattern.format(n=n, w=word, t=tag) if word else "" for n, (word, tag) in rows)


@pytest.mark.parametrize(
    "content",
    [
        columns("{w}\t{t}"),
        columns("{w} {t}"),
        columns("  {w}   {t} "),
        columns("{w};{t}"),
        columns("{w},{t}"),
        columns('"{w}","{t}"'),
        columns("{w}\t{t}\t\t").replace("\n\n", "\n\t\t\n\n"),
        columns("{n}\t{w}\t{t}\t-\t-"),
        columns("{w}\t{t}", "I-PER I-PER O O O I-LOC - O O"),
        columns("{w}\t{t}", "PER PER O O O LOC - O O"),
        columns("{w}\t{t}", "B-PER L-PER O O O U-LOC - O O"),
        columns("{w}\t{t}", "B-PER E-PER O O O S-LOC - O O"),
        "-DOCSTART- -X- -X- O\n\n" + columns("{w} NN I-NP {t}"),
        columns("{t}\t{w}"),
        "My corpus\n\n" + columns("{w}\t{t}"),
        "text\tlabel\n" + columns("{w}\t{t}"),
        "# made by hand\n" + columns("{w}\t{t}"),
        "My corpus\n\nword\ttag\n" + columns("{w}\t{t}"),
    ],
)
def test_layouts_and_schemes_give_the_same_marks(marks, content):
    assert marks(content, "wrong.txt") == EXPECTED


def test_a_table_of_words_with_a_sentence_column(marks):
    content = (
        'Sentence #,Word,POS,Tag\nSentence: 1,Ann,NNP,B-per\n,",",",",O\nSentence: 2,Hi,UH,O\n'
    )
    assert marks(content) == [("Ann ,", [("Ann", "per")]), ("Hi", [])]


def test_two_tag_columns_nest(marks):
    content = "#\thttp://example.org\t[2010]\t\n1\tFC\tB-ORG\tO\n2\tKöln\tI-ORG\tB-LOC\n"
    quoted = re.sub(r"([^\t\n]+|(?<=\t)(?=\n))", r'"\1"', content)
    assert marks(content) == marks(quoted) == [("FC Köln", [("FC Köln", "ORG"), ("Köln", "LOC")])]


def test_the_text_line_is_the_text(load, marks):
    content = "# sent_id = s1\n# text = 我在北京。\n1\t我\tO\n2\t在\tO\n3\t北京\tB-LOC\n4\t。\tO\n"
    assert marks(content) == [("我在北京。", [("北京", "LOC")])]
    assert load(content)[0].id == "s1"


def test_the_text_line_holds_where_a_treebank_respelt_words(marks):
    content = "# text = Er ist im Harz.\nEr\tO\nist\tO\nin\tO\ndem\tO\nHarz\tB-LOC\n.\tO\n"
    assert marks(content) == [("Er ist im Harz.", [("Harz", "LOC")])]


def test_a_text_line_without_the_tagged_word_gives_way(marks, notes):
    assert marks("# text = 123\nAnn\tB-PER\n") == [("Ann", [("Ann", "PER")])]
    assert notes[0].kind == "repaired"


def test_a_treebank_with_tags_among_its_features(marks):
    rows = ["1 Ann Ann PROPN _ _ 2 nsubj _ NER=B-PER", "2 ran run VERB _ _ 0 root _ SpaceAfter=No"]
    assert marks("\n".join(rows).replace(" ", "\t")) == [("Ann ran", [("Ann", "PER")])]


def test_numbers_as_tags_need_their_names(marks):
    with pytest.raises(InputError, match=r"line 1: .*--tag-names"):
        marks("Ann\t1\nran\t0\n", "a.conll")
    assert marks("Ann\t1\nran\t0\n", tag_names=("O", "B-PER")) == [("Ann ran", [("Ann", "PER")])]


def test_hashtags_are_words(marks):
    assert marks("#Rome\tB-LOC\n#fun\tO\n") == [("#Rome #fun", [("#Rome", "LOC")])]


@pytest.mark.parametrize("bad", ["Rome", "Rome\tLOC", "Rome\tx\ty\tB-LOC"])
def test_a_damaged_line_is_named(load, bad):
    with pytest.raises(InputError, match="line 4"):
        load(f"Ann\tB-PER\nLee\tI-PER\nin\tO\n{bad}\n.\tO\n")


@pytest.mark.parametrize(
    "text",
    [
        "My blood type is O",
        "Vitamin O\nHello world",
        "Take E-mail\nUse S-Bahn\nGo home",
        "It was a B-movie\nSo bad\nYes, very bad",
    ],
)
def test_prose_is_not_taken_for_columns(marks, text):
    assert marks(text) == [(line, []) for line in text.split("\n")]
