"""Annotation is read or named, and what only resembles it stays text."""

import json

import pytest

import layouts
from cilner.errors import InputError
from layouts import LAYOUTS, SENTENCES, TABLES, lines, plain, row_a_text

EXPECTED = [(s.text, s.each(lambda m: (m.words, m.label))) for s in SENTENCES]
TYPES = ("PER", "ORG", "LOC")


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_is_read_exactly(load, notes, name):
    documents = load(LAYOUTS[name](SENTENCES), "a.csv" if name in TABLES else "a.txt")
    found = [(d.text, sorted(span.key for span in d.spans)) for d in documents]
    assert found == [(s.text, s.each(lambda m: m[:3])) for s in SENTENCES]
    assert not {note.kind for note in notes} & {"warning", "refused", "repaired"}


def by_type(s):
    return ["; ".join(s.by_label(lambda m: m.words).get(name, ())) for name in TYPES]


UNSURE = {
    "a column for each type": row_a_text("text,PER,ORG,LOC", lambda n, s: [s.text, *by_type(s)]),
    "a key for each type": lines(lambda s: {"text": s.text, **s.by_label(lambda m: m[:2])}),
    "spans in meta": lines(lambda s: {"text": s.text, "meta": {"entities": s.each(plain)}}),
    "guesses without scores": lines(lambda s: {"text": s.text, "predicted": s.each(plain)}),
    "round brackets": layouts.inline(lambda m: f"({m.label} {m.words})"),
    "round brackets in a key": lines(lambda s: {"text": s.inline(lambda m: f"({m[2]} {m[3]})")}),
    "two fields that may be the type": lines(
        lambda s: {"text": s.text, "spans": s.each(lambda m: [*m[:3], "PER" * (m.first > 0) + "!"])}
    ),
}


@pytest.mark.parametrize("name", UNSURE)
def test_what_is_not_read_is_named_with_a_remedy_that_reads_it(marks, notes, name):
    content = UNSURE[name](SENTENCES * 2)
    try:
        assert not any(spans for _, spans in marks(content))
        (message,) = (note.message for note in notes if note.kind == "warning")
    except InputError as error:
        message = error.message
    options = {"label_column": "3"} if "two" in name else message.remedies[0].options
    assert options.keys() == message.remedies[0].options.keys()
    assert [(text, sorted(spans)) for text, spans in marks(content, **options)] == [
        (text, sorted(spans)) for text, spans in EXPECTED * 2
    ]


@pytest.mark.parametrize("spell", [str.upper, str.title])
@pytest.mark.parametrize(
    "form", ["{0}/{1}", "{1}({0})", "<{1}>{0}</>", "{0} ({1})", "%{0}%{1}", "[{1}]({0})"]
)
def test_markup_of_an_unknown_style_is_kept_and_named(marks, notes, form, spell):
    content = layouts.inline(lambda m: form.format(m.words, spell(m.label)))(SENTENCES)
    content += content.replace("Mira Holt", "Peter Virtanen").replace("Turku", "Helsinki")
    assert marks(content) == [(line, []) for line in content.splitlines()]
    assert [note.kind for note in notes] == ["warning"]


TEXT = "Ann Lee ran to the shop"
QUOTED = {"start": 0, "end": 7, "label": "PER", "text": "Ann Lee"}
LOST = {
    "offsets that fit nothing": [{"text": TEXT, "entities": [{"a": 90, "b": 99, "c": "X"}]}],
    "spans without a label": [{"text": TEXT, "spans": [[0, 7], [19, 23]]}],
    "a single span with unknown keys": [{"text": TEXT, "x": [{"a": 4, "b": 7, "c": "PER"}]}],
    "mentions without a type": f"text,entities\n{TEXT},Ann Lee\n",
    "a damaged cell": f"text,spans\n{TEXT},\"[{{'start': 0, 'en\"\n",
    "numbers for tags": [{"tokens": TEXT.split(), "y": [1, 2, 0, 0, 0, 0]}],
    "too few tags": f"text,tags\n{TEXT},B-PER I-PER O\n",
    "spans after a text": f"{TEXT} [(0, 7, 'PER')]\n" * 2,
    "pieces of a text": json.dumps(
        {"Go": [{"data": [{"text": "ask "}, {"text": name, "entity": "PER"}]} for name in "AB"]}
    ),
    "passages beside entities": [
        {
            "passages": [{"text": [TEXT], "offsets": [[0, 23]]}],
            "entities": [{"type": "PER", "text": ["Ann Lee"], "offsets": [[0, 7]]}],
        }
    ],
    "standoff XML": f'<doc><text>{TEXT}</text><ne start="0" end="7" type="PER"/></doc>',
    "CoNLL-2012": "a 0 0 Ann NNP (NP* - (PERSON* -\na 0 1 Lee NNP *) - *) -\na 0 2 go VB * - * -\n",
    "brackets for tags": "Ann\t(PER*\nLee\t*)\nran\t*\n.\t*\n\nHe\t*\nleft\t*\n.\t*\n",
    "a type for every mark": [
        {"text": f"Ann{n} ran", "spans": [[0, len(f"Ann{n}"), f"Q{n}"]]} for n in range(40)
    ],
    "words as labels": [{"text": TEXT, "spans": [[0, 7, "Ann Lee"], [19, 23, "shop"]]}],
    "numbers as types": [{"text": TEXT, "spans": [[0, 7, 3]]}],
    "spans apart from their texts": json.dumps(
        {"documents": [{"id": 1, "text": TEXT}], "marks": [{"start": 0, "end": 7, "label": "PER"}]}
    ),
    "a chat about a text": [{"messages": [{"content": TEXT}, {"content": '{"PER": "Ann Lee"}'}]}],
    "YAML": f"- text: {TEXT}\n  entities:\n  - start: 0\n    end: 7\n    label: PER\n",
    "i2b2's concepts": 'c="ann lee" 1:0 1:1||t="person"\n',
    "XML with ranges": f'<s text="{TEXT}">\n<entity charOffset="0-6" type="PER"/>\n</s>',
    "words counted in strings": [{"text": TEXT, "label": {"PER": ["0;1"], "LOC": ["5;5"]}}],
    "pieces beside their text": [
        {"text": TEXT, "parts": [{"text": "Ann Lee", "entity": "PER"}, {"text": TEXT[7:]}]}
    ],
    "offsets into a text elsewhere": "doc,start,end,label,text\n1,4,7,PER,Lee\n1,19,23,LOC,shop\n",
    "tags on some words": "Ann\tB-Name\nLee\tI-Name\n" + "ran\nto\nthe\nshop\n" * 4,
    "tags in angles": "Ann<B-PER> Lee<I-PER> ran<O>\n",
    "PubTator with spaces": f"1|t|{TEXT}\n1 0 7 Ann Lee PER D1\n",
    "true for a type": "word,is_entity\nAnn,True\nran,False\n.,False\n\nHe,False\n.,False\n",
    "types that differ by a role": [{"text": TEXT, "spans": [[0, 3, "PER~B"], [4, 7, "PER~I"]]}],
    "marks on another text": [{"text": TEXT, "spans": [{**QUOTED, "text": "Bo"}]}] * 3,
    "marks on a path": [{"text": "/srv/our/texts/a.txt", "spans": [QUOTED]}],
    "tags as types": [{"text": TEXT, "spans": [[0, 3, "B-PER"], [4, 7, "I-PER"]]}],
}


@pytest.mark.parametrize("name", LOST)
def test_annotation_is_never_lost_in_silence(load, notes, name):
    try:
        load(LOST[name])
    except InputError:
        return
    assert "warning" in {note.kind for note in notes}


def test_a_stray_word_among_tags_is_no_type(load, notes):
    (document,) = load([{"tokens": ["[CLS]", "Ann", "ran"], "labels": ["IGN", "B-PER", "O"]}])
    assert [span.key for span in document.spans] == [(6, 9, "PER")]
    assert [span.key for span in document.unsure] == [(0, 5, "PER")]
    assert "'IGN' is not a tag" in notes[0].message


def test_a_task_with_two_texts_is_told_which_one_is_marked(marks):
    region = {"type": "labels", "value": {**QUOTED, "labels": ["PER"]}}
    tasks = [
        {"data": {"text": "A long title", "note": TEXT}, "annotations": [{"result": [region]}]}
    ]
    with pytest.raises(InputError, match="--text-column note"):
        marks(tasks)
    assert marks(tasks, text_column="note") == [(TEXT, [("Ann Lee", "PER")])]


REVIEWS = ["The lamp is very bright", "Bad cable and slow delivery", "A good chair for the price"]


def reviews(header, *columns):
    return layouts.table(header, lambda n, row: [row])(zip(REVIEWS, *columns, strict=True))


def records(**values):
    rows = zip(REVIEWS, *values.values(), strict=True)
    return [dict(zip(["text", *values], row, strict=True)) for row in rows]


BESIDE_PLAIN_TEXT = {
    "prices": reviews("text,start,end", [4, 120, 9], [8, 150, 12]),
    "prices with a type": reviews("text,start,end,type", [40, 120, 9], [80, 150, 12], "aba"),
    "years": reviews("text,from,to,category", [1990, 2001, 2011], [1995, 2002, 2020], "aba"),
    "times": reviews("text,start_time,end_time,speaker", [0, 4, 9], [4, 9, 12], "ABA"),
    "clock times": reviews("text,when,label", ["10:30 AM", "1:15 PM", "9:00 AM"], "aba"),
    "a class": reviews("text,label", ["positive", "negative", "positive"]),
    "a numbered class": reviews("text,label,stars", [1, 0, 1], [5, 1, 4]),
    "a class of O": reviews("text,label", "OBO"),
    "a count of entities": reviews("text,entities", [0, 2, 1]),
    "keywords": reviews("text,tags", ["home, light", "tech", "home; office"]),
    "a sentiment's target": reviews("text,entity,sentiment", ["Acme", "Acme", "Zed"], "aba"),
    "classes in a list": records(label=[["good"], ["bad", "late"], []]),
    "spaCy's categories": records(cats=[{"good": 1, "bad": 0}] * 3),
    "numbers in a list": records(embedding=[[0.5, 0.25, 1.0]] * 3, box=[[0, 3, 40, 12]] * 3),
    "timed words": records(
        words=[
            [{"word": w, "start": n, "end": n + 1} for n, w in enumerate(t.split())]
            for t in REVIEWS
        ]
    ),
    "timed segments": records(segments=[[{"start": 0.0, "end": 2.5, "text": t}] for t in REVIEWS]),
    "tokens with offsets": records(
        tokens=[
            [{"text": t.split()[0], "start": 0, "end": t.index(" "), "tag": "DT"}] for t in REVIEWS
        ]
    ),
    "parts of speech": records(
        tokens=[t.split() for t in REVIEWS], pos_tags=[["NN"] * len(t.split()) for t in REVIEWS]
    ),
    "passages of a longer text": records(
        start_char=[0, 24, 52], end_char=[23, 51, 78], type=["paragraph"] * 3
    ),
    "a title": reviews("text,title", [text[:9].strip() for text in REVIEWS]),
    "replies": records(replies=[[{"mood": "ok", "likes": n, "views": 7} for n in (0, 2)]] * 3),
    "a user": records(user=[{"name": "lamp", "followers": 4, "friends": 8}] * 3),
    "meta": records(meta=[{"title": t[:8], "page": 1, "line": 4} for t in REVIEWS]),
}


@pytest.mark.parametrize("name", BESIDE_PLAIN_TEXT)
def test_other_columns_are_not_taken_for_marks(marks, notes, name):
    content = BESIDE_PLAIN_TEXT[name]
    assert marks(content, "a.csv") == [(text, []) for text in REVIEWS]
    assert notes == []


PLAIN_TEXTS = {
    "HTML": [
        "<p>The <b>lamp</b> is <a href='x'>here</a></p>",
        "<B>Bad</B> <span class='a'>one</span>",
    ],
    "Markdown": ["See [the docs](https://a.example) or [this](b.md)", "And [one](c/d) more"],
    "JATS": ["The <italic>lamp</italic> is bright", "A <italic>bad</italic> one came"],
    "BBCode": ["It is [B]good[/B] and [URL=x]cheap[/URL]", "So [QUOTE]they[/QUOTE] say"],
    "a log": ["[INFO] Server started [PID 412]", "[WARN] Disk is full [PID 412]"],
    "redactions": ["Dear [NAME], you owe [AMOUNT] today", "Call <PERSON> at <PHONE> now"],
    "many redactions": [f"Write {word} [NAME] in [CITY] now" for word in ("to", "for", "of", "as")],
    "datelines": [f"{city} (Reuters) - Prices rose" for city in ("PARIS", "LONDON", "OSLO")],
    "citations": ["As shown [12](2019) and in [RFC 2616] too", "See also [ISO 9001] for more"],
    "sources": ["As shown [Smith, NYT] it works", "And [Jones, BBC] agrees"],
    "wiki links": ["The [[United States|US]] agreed", "So did the [[European Union|EU]] in May"],
    "credits": ["Floods hit the coast [PHOTO: Jane Doe]", "It is dry [PHOTO: Al Roe]"],
    "tickers": ["Acme (NYSE: ACM) rose", "Bolt (NYSE: BLT) fell"],
    "code": ["Use List<String> or a[i](x) here", "Then call handlers[name](event) again"],
    "templates": ["Hello {{name}}, your {item} is here", "Use {{color: red}} in the style"],
    "slashes": ["It is either/or and he/she knows", "Open 24/7 w/o a break"],
    "grades": ["I got a B-plus in art", "Type O blood and the B-cell counts"],
    "scores": ["Leeds won 3-1 FT", "Hull lost 0-2 AET"],
    "bullets": ["Notes *", "More notes *"],
    "a word a line": ["apple", "pear"],
}


@pytest.mark.parametrize("name", PLAIN_TEXTS)
def test_text_that_resembles_markup_is_kept_verbatim(marks, notes, name):
    texts = PLAIN_TEXTS[name]
    in_table = layouts.table("id,text", lambda n, text: [[n, text]])(texts)
    for content in ("\n".join(texts), [{"text": text} for text in texts], in_table):
        assert marks(content) == [(text, []) for text in texts]
    assert notes == []
