"""Marked sentences, written out as other tools and people's scripts write them."""

import csv
import io
import json
import re
from typing import NamedTuple
from xml.sax.saxutils import escape


class Mark(NamedTuple):
    start: int
    end: int
    label: str
    words: str
    first: int
    last: int


class Sentence:
    def __init__(self, words, spans):
        """`spans` are the first word, the last word and the label."""
        self.words, self.text = words, " ".join(words)
        self.ranges = [match.span() for match in re.finditer(r"\S+", self.text)]
        self.marks, self.tags = [], ["O"] * len(words)
        for first, last, label in spans:
            start, end = self.ranges[first][0], self.ranges[last][1]
            self.marks.append(Mark(start, end, label, self.text[start:end], first, last))
            self.tags[first : last + 1] = [f"B-{label}", *[f"I-{label}"] * (last - first)]

    def each(self, write):
        return [write(mark) for mark in self.marks]

    def by_label(self, write):
        labels = dict.fromkeys(mark.label for mark in self.marks)
        return {name: [write(m) for m in self.marks if m.label == name] for name in labels}

    def inline(self, write):
        text = self.text
        for mark in reversed(self.marks):
            text = text[: mark.start] + write(mark) + text[mark.end :]
        return text

    def __repr__(self):
        return self.inline(lambda mark: f"[{mark.words}]({mark.label})")


SENTENCES = [
    Sentence(
        ["Mira", "Holt", "joined", "Norvik", "Labs", "in", "Turku", "."],
        [(0, 1, "PER"), (3, 4, "ORG"), (6, 6, "LOC")],
    ),
    Sentence(["Nothing", "of", "note", "happened", "today", "."], []),
    Sentence(["We", "met", "Zoë", "O'Dea", "last", "week", "."], [(2, 3, "PER")]),
]


def lines(write):
    return lambda sentences: "".join(f"{json.dumps(write(s))}\n" for s in sentences)


def wrapped(wrap, write):
    return lambda sentences: json.dumps(wrap([write(s) for s in sentences]), indent=1)


def table(header, write, separator=","):
    """`write` gives a sentence's rows."""

    def layout(sentences):
        file = io.StringIO()
        rows = [row for n, s in enumerate(sentences, 1) for row in write(n, s)]
        csv.writer(file, delimiter=separator).writerows([header.split(",")] * bool(header) + rows)
        return file.getvalue()

    return layout


def row_a_text(header, write, separator=","):
    return table(header, lambda n, s: [write(n, s)], separator)


def row_a_mark(header, write, separator=","):
    nothing = Mark(*[""] * 6)
    return table(header, lambda n, s: [write(n, s, m) for m in s.marks or [nothing]], separator)


def row_a_word(header, write, separator=","):
    def rows(n, s):
        return [write(n, at, *pair) for at, pair in enumerate(zip(s.words, s.tags, strict=True))]

    return table(header, rows, separator)


def columns(write, top=""):
    def block(s):
        return "".join(f"{write(word, tag)}\n" for word, tag in zip(s.words, s.tags, strict=True))

    return lambda sentences: top + "\n".join(map(block, sentences))


def inline(write):
    return lambda sentences: "".join(f"{s.inline(write)}\n" for s in sentences)


def plain(m):
    return {"start": m.start, "end": m.end, "label": m.label}


def bare(tag, outside="O"):
    return tag[2:] or outside


RECORDS = {
    "Vertex AI": lambda s: {
        "textSegmentAnnotations": s.each(
            lambda m: {"startOffset": str(m.start), "endOffset": str(m.end), "displayName": m.label}
        ),
        "textContent": s.text,
        "dataItemResourceLabels": {"aiplatform.googleapis.com/ml_use": "training"},
    },
    "AutoML": lambda s: {
        "annotations": s.each(
            lambda m: {
                "text_extraction": {"text_segment": {"start_offset": m.start, "end_offset": m.end}},
                "display_name": m.label,
            }
        ),
        "text_snippet": {"content": s.text},
    },
    "Ground Truth": lambda s: {
        "source": s.text,
        "job": {
            "annotations": {
                "labels": [{"label": "PER"}, {"label": "ORG"}, {"label": "LOC"}],
                "entities": s.each(
                    lambda m: {"label": m.label, "startOffset": m.start, "endOffset": m.end}
                ),
            }
        },
        "job-metadata": {"entities": s.each(lambda m: {"confidence": 0.9}), "type": "groundtruth"},
    },
    "Comprehend": lambda s: {
        "Text": s.text,
        "Entities": s.each(
            lambda m: {"BeginOffset": m.start, "EndOffset": m.end, "Type": m.label, "Text": m.words}
        ),
    },
    "Azure": lambda s: {
        "text": s.text,
        "entities": s.each(
            lambda m: {"category": m.label, "offset": m.start, "length": m.end - m.start}
        ),
    },
    "LUIS": lambda s: {
        "text": s.text,
        "intent": "None",
        "entities": s.each(lambda m: {"entity": m.label, "startPos": m.start, "endPos": m.end - 1}),
    },
    "Rasa": lambda s: {
        "text": s.text,
        "intent": "inform",
        "entities": s.each(
            lambda m: {"start": m.start, "end": m.end, "value": m.words, "entity": m.label}
        ),
    },
    "Presidio": lambda s: {
        "full_text": s.text,
        "masked": s.inline(lambda m: f"{{{{{m.label}}}}}"),
        "spans": s.each(
            lambda m: {
                "entity_type": m.label,
                "entity_value": m.words,
                "start_position": m.start,
                "end_position": m.end,
            }
        ),
    },
    "Argilla 1": lambda s: {
        "text": s.text,
        "tokens": s.words,
        "prediction": None,
        "annotation": s.each(plain),
        "status": "Validated",
    },
    "Argilla 2": lambda s: {
        "id": "a1",
        "fields": {"text": s.text},
        "responses": {"ner": [{"value": s.each(plain), "user_id": "u1"}]},
    },
    "LightTag": lambda s: {
        "content": s.text,
        "annotations": s.each(
            lambda m: {
                "tag": m.label,
                "start": m.start,
                "end": m.end,
                "value": m.words,
                "tag_id": "c0ffee",
                "annotated_by": [{"annotator": "ana", "annotator_id": 1}],
            }
        ),
    },
    "UBIAI": lambda s: {
        "documentName": "a.txt",
        "document": s.text,
        "tokens": s.each(
            lambda m: {
                "text": m.words,
                "start": m.start,
                "end": m.end,
                "token_start": m.first,
                "token_end": m.last,
                "entityLabel": m.label,
            }
        ),
        "relations": [],
    },
    "Labelbox": lambda s: {
        "Labeled Data": s.text,
        "Label": {
            "objects": s.each(
                lambda m: {
                    "featureId": f"ck{m.start}",
                    "title": m.label,
                    "color": "#8000FF",
                    "data": {"location": {"start": m.start, "end": m.end - 1}},
                }
            ),
            "classifications": [],
        },
    },
    "Kili": lambda s: {
        "content": s.text,
        "latestLabel": {
            "jsonResponse": {
                "JOB_0": {
                    "annotations": s.each(
                        lambda m: {
                            "beginOffset": m.start,
                            "categories": [{"name": m.label, "confidence": 100}],
                            "content": m.words,
                            "mid": f"2021{m.start}-1",
                        }
                    )
                }
            }
        },
    },
    "CLUENER": lambda s: {
        "text": s.text,
        "label": {
            label: {m.words: [[m.start, m.end - 1]] for m in marks}
            for label, marks in s.by_label(lambda m: m).items()
        },
    },
    "CMeEE": lambda s: {
        "text": s.text,
        "entities": s.each(
            lambda m: {
                "start_idx": m.start,
                "end_idx": m.end - 1,
                "type": m.label,
                "entity": m.words,
            }
        ),
    },
    "Arrow's object of lists": lambda s: {
        "text": s.text,
        "spans": {
            key: s.each(lambda m, key=key: plain(m)[key]) for key in ("start", "end", "label")
        },
    },
    "lists side by side": lambda s: {
        "text": s.text,
        "starts": s.each(lambda m: m.start),
        "ends": s.each(lambda m: m.end),
        "labels": s.each(lambda m: m.label),
    },
    "ranges by type": lambda s: {"text": s.text, "ents": s.by_label(lambda m: [m.start, m.end])},
    "mentions by type": lambda s: {"text": s.text, "entities": s.by_label(lambda m: m.words)},
    "mentions": lambda s: {
        "sentence": s.text,
        "entities": s.each(lambda m: {"name": m.words, "type": m.label}),
    },
    "mentions as pairs": lambda s: {"text": s.text, "ner": s.each(lambda m: [m.words, m.label])},
    "mentions with their types": lambda s: {
        "text": s.text,
        "entities": {m.words: m.label for m in s.marks},
    },
    "German keys": lambda s: {
        "satz": s.text,
        "funde": s.each(lambda m: {"von": m.start, "bis": m.end, "art": m.label}),
    },
    "keys of one letter": lambda s: {
        "t": s.text,
        "a": s.each(lambda m: {"x": m.start, "y": m.end, "k": m.label, "w": m.words}),
    },
    "a range and a label": lambda s: {
        "text": s.text,
        "labels": s.each(lambda m: [[m.start, m.end], m.label]),
    },
    "a range as text": lambda s: {
        "text": s.text,
        "marks": s.each(lambda m: {"range": f"{m.start}-{m.end}", "class": m.label}),
    },
    "a label before the words": lambda s: {
        "text": s.text,
        "entities": s.each(lambda m: [m.start, m.end, m.label, m.words]),
    },
    "the words before a label": lambda s: {
        "text": s.text,
        "label": s.each(lambda m: [m.start, m.end, m.words, m.label]),
    },
    "the words under 'label'": lambda s: {
        "text": s.text,
        "spans": s.each(lambda m: {**plain(m), "label": m.words, "type": m.label}),
    },
    "spans as a string": lambda s: {"text": s.text, "spans": json.dumps(s.each(plain))},
    "bytes": lambda s: {
        "text": s.text,
        "spans": s.each(
            lambda m: {
                "byte_start": len(s.text[: m.start].encode()),
                "byte_end": len(s.text[: m.end].encode()),
                "label": m.label,
            }
        ),
    },
    "GLiNER": lambda s: {"tokenized_text": s.words, "ner": s.each(lambda m: [*m[4:], m.label])},
    "SpERT": lambda s: {
        "tokens": s.words,
        "entities": s.each(lambda m: {"type": m.label, "start": m.first, "end": m.last + 1}),
        "relations": [{"type": "Work_For", "head": 0, "tail": 1}] * (len(s.marks) > 1),
        "orig_id": 7,
    },
    "DyGIE": lambda s: {
        "doc_key": "a",
        "sentences": [s.words[:2], s.words[2:]],
        "ner": [[[*m[4:], m.label] for m in s.marks if (m.first < 2) == b] for b in (True, False)],
        "relations": [[], []],
    },
    "W2NER": lambda s: {
        "sentence": s.words,
        "ner": s.each(lambda m: {"index": list(range(m.first, m.last + 1)), "type": m.label}),
    },
    "OneIE": lambda s: {
        "sentence": s.text,
        "tokens": s.words,
        "entity_mentions": s.each(
            lambda m: {
                "id": f"E{m.first}",
                "text": m.words,
                "entity_type": m.label,
                "mention_type": "NAM",
                "start": m.first,
                "end": m.last + 1,
            }
        ),
    },
    "token spans beside a text": lambda s: {
        "text": s.text,
        "spans": s.each(lambda m: {"token_start": m.first, "token_end": m.last, "label": m.label}),
    },
    "spaCy's Doc.to_json": lambda s: {
        "text": s.text,
        "ents": s.each(plain),
        "sents": [{"start": 0, "end": len(s.text)}],
        "tokens": [{"id": 0, "start": a, "end": b, "tag": "NN"} for a, b in s.ranges],
    },
    "CoNLL-2003 on the Hub": lambda s: {
        "id": "0",
        "tokens": s.words,
        "pos_tags": [22] * len(s.words),
        "chunk_tags": ["B-NP"] * len(s.words),
        "ner_tags": s.tags,
    },
    "GateNLP": lambda s: {
        "text": s.text,
        "annotation_sets": {"": {"name": "", "annotations": s.each(plain), "next_annid": 3}},
    },
    "brat's ids in lists": lambda s: {
        "text": s.text,
        "labels": s.each(lambda m: [f"T{m.first}", m.label, m.start, m.end]),
    },
    "guesses beside marks": lambda s: {
        "text": s.text,
        "prediction": s.each(lambda m: {**plain(m), "label": "MISC"}),
        "annotation": s.each(plain),
    },
    "NuNER": lambda s: {"input": s.text, "output": str(s.each(lambda m: f"{m[3]} <> {m[2]}"))},
    "answers as in SQuAD": lambda s: {
        "context": s.text,
        "answers": {
            key: s.each(lambda m, at=at: m[at])
            for key, at in {"text": 3, "answer_start": 0, "type": 2}.items()
        },
    },
    "Label Studio's cloud storage": lambda s: {
        "task": {"id": 1, "data": {"text": s.text}},
        "result": s.each(lambda m: {"value": {**plain(m), "labels": [m.label]}}),
    },
    "tags as a string": lambda s: {"sentence": s.text, "tags": " ".join(s.tags)},
    "words and tags by other names": lambda s: {"mots": s.words, "étiquettes": s.tags},
    "pairs of word and tag": lambda s: {"tokens": list(zip(s.words, s.tags, strict=True))},
    "a kind beside the type's name": lambda s: {
        "text": s.text,
        "objects": s.each(lambda m: {"type": "span", "name": m[2], "start": m[0], "end": m[1]}),
    },
    "a type's number beside its name": lambda s: {
        "text": s.text,
        "spans": s.each(lambda m: {**plain(m), "label": ord(m.label[0]), "label_name": m.label}),
    },
    "spans called events": lambda s: {"text": s.text, "events": s.each(plain)},
    "a range with dots": lambda s: {
        "text": s.text,
        "mentions": s.each(lambda m: {"range": f"{m.start}..{m.end}", "type": m.label}),
    },
    "inline markup in a key": lambda s: {
        "text": s.inline(lambda m: f"<{m.label}>{m.words}</{m.label}>")
    },
}

LISTINGS = [
    ("{words} ({label})", ", "),
    ("{words}/{label}", "; "),
    ("{words}|{label}", ";"),
    ("{words}::{label}", "||"),
    ("{words} -> {label}", ", "),
    ("{words}_{label}", "; "),
    ("({words}, {label})", ", "),
    ("{label}({words})", " "),
    ("{label}: {words}", " / "),
    ("{label} {words}", "\n"),
    ("<{label}>{words}</{label}>", " "),
    ("{start}-{end} {label}", "; "),
    ("{start}:{end}:{label}", ","),
    ("{words} ({label}, {start}-{end})", "; "),
]


def listing(form, separator):
    def cell(s):
        return separator.join(s.each(lambda m: form.format(**m._asdict())))

    return row_a_text("id,text,entities", lambda n, s: [n, s.text, cell(s)])


TABLES = {
    **{f"a cell of {form}": listing(form, separator) for form, separator in LISTINGS},
    "offsets by other names": row_a_mark(
        "doc,sentence,from,to,category", lambda n, s, m: [n, s.text, *m[:3]], ";"
    ),
    "Comprehend's columns": row_a_mark(
        "Text,Begin Offset,End Offset,Type", lambda n, s, m: [s.text, *m[:3]]
    ),
    "French columns": row_a_mark(
        "phrase,début,fin,genre,mot", lambda n, s, m: [s.text, *m[:4]], "\t"
    ),
    "the words under 'text'": row_a_mark(
        "context,text,label,start,end", lambda n, s, m: [s.text, m.words, m.label, *m[:2]]
    ),
    "pandas' index and floats": row_a_mark(
        ",text,start,end,entity",
        lambda n, s, m: (
            [n, s.text, *(at != "" and float(at) for at in m[:2]), m.label]
            if m.label
            else [n, s.text, "", "", ""]
        ),
    ),
    "an offset and a length": row_a_mark(
        "text,offset,length,type", lambda n, s, m: [s.text, m.start, len(m.words) or "", m.label]
    ),
    "R's offsets from 1": row_a_mark(
        "text,start,end,label,match",
        lambda n, s, m: [s.text, m.start + 1, *m[1:4]] if m.label else [s.text, *["NA"] * 4],
    ),
    "a range in one cell": row_a_mark(
        "text,span,label", lambda n, s, m: [s.text, m.label and f"({m.start}, {m.end})", m.label]
    ),
    "a mention a row": row_a_mark("text,entity,type", lambda n, s, m: [s.text, m.words, m.label]),
    "mentions under other names": row_a_mark(
        "Satz,Begriff,Art", lambda n, s, m: [s.text, m.words, m.label], ";"
    ),
    "a class beside the marks": row_a_mark(
        "text,label,start,end,entity_type", lambda n, s, m: [s.text, f"topic {n}", *m[:3]]
    ),
    "tags with slashes": row_a_text("text,tags", lambda n, s: [s.text, "/".join(s.tags)]),
    "JSON in single quotes": row_a_text(
        "text,ents",
        lambda n, s: [
            s.text,
            json.dumps(s.each(lambda m: {**plain(m), "seen": True})).replace('"', "'"),
        ],
    ),
    "a header of letters": row_a_word("s,w,l", lambda n, at, w, t: [n, w, bare(t)]),
    "empty tags under other names": row_a_word(
        "line,term,cat", lambda n, at, w, t: [f"s{n}", w, bare(t, "")], "\t"
    ),
    "a mention under 'text'": row_a_mark(
        "text,label,sentence", lambda n, s, m: [m.words, m.label, s.text]
    ),
    "a text in merged cells": row_a_mark(
        "text,entity,type",
        lambda n, s, m: ["" if m in s.marks[1:] else s.text, m.words, m.label],
    ),
    "no header": row_a_mark("", lambda n, s, m: [s.text, *m[:4]], "\t"),
    "Python's tuples": row_a_text("text,labels", lambda n, s: [s.text, s.each(lambda m: m[:3])]),
    "Python's object": row_a_text(
        "text,annotation", lambda n, s: [s.text, {"entities": s.each(lambda m: m[:3])}]
    ),
    "numpy's objects": row_a_text(
        "text,entities", lambda n, s: [s.text, str(s.each(plain)).replace("}, {", "}\n {")]
    ),
    "numbered columns": row_a_text(
        "text,entity1,type1,entity2,type2,entity3,type3",
        lambda n, s: [s.text, *(cell for m in s.marks for cell in (m.words, m.label))],
    ),
    "words with tags in a cell": row_a_text(
        "text,tagged", lambda n, s: [s.text, list(zip(s.words, s.tags, strict=True))]
    ),
    "bare labels in a cell": row_a_text(
        "text,labels", lambda n, s: [s.text, " ".join(map(bare, s.tags))]
    ),
    "mentions under any name": row_a_text(
        "text,found", lambda n, s: [s.text, "; ".join(s.each(lambda m: f"{m.label}={m.words}"))]
    ),
    "mentions beside their types": row_a_text(
        "text,entities,types",
        lambda n, s: [s.text, *("|".join(s.each(lambda m, at=at: m[at])) for at in (3, 2))],
    ),
    "tags with commas": row_a_text(
        "sentence,word_labels", lambda n, s: [s.text, ",".join(s.tags)], "\t"
    ),
    "lists of words and tags": row_a_text("tokens,ner_tags", lambda n, s: [s.words, s.tags]),
    "numpy's lists": row_a_text(
        "id,tokens,tags",
        lambda n, s: [n, *(f"[{' '.join(map(repr, each))}]" for each in (s.words, s.tags))],
    ),
    "Kaggle's sentences": row_a_text(
        "Sentence #,Sentence,POS,Tag",
        lambda n, s: [f"Sentence: {n}", s.text, ["NN"] * len(s.words), s.tags],
    ),
    "tags without a header": row_a_text("", lambda n, s: [s.text, " ".join(s.tags)], "\t"),
    "a marked copy": row_a_text(
        "text,tagged", lambda n, s: [s.text, s.inline(lambda m: f"[{m.words}]({m.label})")]
    ),
    "Kaggle's words": row_a_word(
        "Sentence #,Word,POS,Tag", lambda n, at, w, t: ["" if at else f"Sentence: {n}", w, "NN", t]
    ),
    "Simple Transformers": row_a_word("sentence_id,words,labels", lambda n, at, w, t: [n, w, t]),
    "words with other names": row_a_word("satz,wort,klasse", lambda n, at, w, t: [n, w, t], ";"),
    "bare labels under other names": row_a_word(
        "phrase,mot,étiquette", lambda n, at, w, t: [n, w, bare(t, "AUTRE")], ";"
    ),
    "words with a model's tags too": row_a_word(
        "sentence,token,gold,pred", lambda n, at, w, t: [n, w, t, "O" if at else "B-MISC"], "\t"
    ),
    "spaCy's words": row_a_word(
        "sent_id,text,ent_iob_,ent_type_", lambda n, at, w, t: [n, w, t[0], t[2:]]
    ),
    "words with empty tags": row_a_word(
        "doc_id,token,entity", lambda n, at, w, t: [n, w, bare(t, "")]
    ),
    "spacyr's words": row_a_word(
        "doc_id,sentence_id,token_id,token,pos,entity",
        lambda n, at, w, t: [f"text{n}", 1, at + 1, w, "X", t[2:] and f"{t[2:]}_{t[0]}"],
    ),
    "words with offsets": table(
        "sent,token,start,end,tag",
        lambda n, s: [[n, w, *r, t] for w, r, t in zip(s.words, s.ranges, s.tags, strict=True)],
    ),
}


def spelt(form, begin="B", inside="I"):
    roles = {"B": begin, "I": inside}
    return columns(lambda w, t: f"{w}\t{form.format(role=roles[t[0]], type=t[2:]) if t[2:] else t}")


def treebank(last_column):
    def block(s):
        rows = enumerate(zip(s.words, map(last_column, s.tags), strict=True), 1)
        return "".join(f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t{last}\n" for n, (word, last) in rows)

    return lambda sentences: "\n".join(map(block, sentences))


def slashed(slash):
    def line(s):
        return " ".join(map(slash.join, zip(s.words, s.tags, strict=True))) + "\n"

    return lambda sentences: "".join(map(line, sentences))


def xml(top, around, end):
    def element(s):
        return around.format(s.inline(lambda m: f"<e type='{m.label}'>{m.words}</e>"))

    return lambda sentences: top + "".join(map(element, sentences)) + end


TEXTS = {
    "small suffixes": spelt("{type}-{role}", "b", "i"),
    "suffixes in full": spelt("{type}_{role}", "START", "CONT"),
    "suffixes in brackets": spelt("{type} ({role})"),
    "empty tags": columns(lambda w, t: f"{w}\t{bare(t, '')}"),
    "bare labels after a space": columns(lambda w, t: f"{w} {bare(t, 'Other')}"),
    "a slash on each line": columns(lambda w, t: f"{w}/{t}"),
    "two colons on each line": columns(lambda w, t: f"{w}::{t}"),
    "an ideographic space": columns(lambda w, t: f"{w}\u3000{t}"),
    "prefixes with a space": spelt("{role} {type}"),
    "prefixes with a dash": spelt("{role}–{type}"),
    "prefixes joined on": spelt("{role}{type}"),
    "a treebank's feature": treebank(lambda tag: f"SpaceAfter=Yes|ENTITY={tag}"),
    "a treebank's last column": treebank(str),
    "suffixes": columns(lambda w, t: f"{w} {t[2:] + '_' + t[0] if t[2:] else t}"),
    "small prefixes": columns(lambda w, t: f"{w}\t{t[0].lower()}{t[1:]}"),
    "prefixes with underscores": columns(lambda w, t: f"{w}\t{t.replace('-', '_')}"),
    "tags first": columns(lambda w, t: f"{t}\t{w}"),
    "tags before offsets": columns(lambda w, t: f"{t}\t0\t{len(w)}\t{w}"),
    "prefixes in full": columns(
        lambda w, t: f"{w}\t{t.replace('B-', 'BEGIN-').replace('I-', 'INSIDE-')}"
    ),
    "roles and types apart": columns(lambda w, t: f"{w}\t{t[0]}\t{bare(t)}"),
    "WebAnno 2": columns(lambda w, t: f"1-{len(w)}\t{w}\t{t}\t"),
    "a zero for O": columns(lambda w, t: f"{w}\t{t.replace('O', '0') if t == 'O' else t}"),
    "bare labels": columns(lambda w, t: f"{w}\t{bare(t, 'NONE')}"),
    "HIPE": columns(
        lambda w, t: f"{w}\t{t}\tO\t_\t_",
        "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tNEL-LIT\tMISC\n# hipe2022:language = en\n",
    ),
    "CoNLL-U Plus": columns(lambda w, t: f"{w}\tX\t{t}", "# global.columns = FORM UPOS NE\n"),
    "tags named for the type": inline(lambda m: f"<{m.label}>{m.words}</{m.label}>"),
    "an attribute for the type": inline(lambda m: f"<ne type='{m.label}'>{m.words}</ne>"),
    "HTML's marks": inline(lambda m: f'<mark data-entity="{m.label}">{m.words}</mark>'),
    "OpenNLP": inline(lambda m: f"<START:{m.label}> {m.words} <END>"),
    "Rasa's Markdown": inline(lambda m: f"[{m.words}]({m.label})"),
    "Rasa's objects": inline(lambda m: f'[{m.words}]{{"entity": "{m.label}"}}'),
    "the type in the brackets": inline(lambda m: f"[{m.label} {m.words}]"),
    "MASSIVE": inline(lambda m: f"[{m.label} : {m.words}]"),
    "YEDDA": inline(lambda m: f"[@{m.words}#{m.label}*]"),
    "braces": inline(lambda m: f"{{{{{m.label}:{m.words}}}}}"),
    "doubled brackets": inline(lambda m: f"[[{m.words}|{m.label}]]"),
    "the type after braces": inline(lambda m: f"{{{m.words}}}[{m.label}]"),
    "doubled angles": inline(lambda m: f"<<{m.words}|{m.label}>>"),
    "lenticular brackets": inline(lambda m: f"【{m.words}】({m.label})"),
    "the type after an equals sign": inline(lambda m: f"[{m.words} = {m.label}]"),
    "the type after an arrow": inline(lambda m: f"[{m.words} -> {m.label}]"),
    "guillemets": inline(lambda m: f"«{m.words}»{{{m.label}}}"),
    "NCBI's categories": inline(lambda m: f'<category="{m.label}">{m.words}</category>'),
    "tags in a namespace": inline(lambda m: f"<e:{m.label}>{m.words}</e:{m.label}>"),
    "a class for entities": inline(lambda m: f'<span class="entity {m.label}">{m.words}</span>'),
    "a data attribute": inline(lambda m: f'<span data-type="{m.label}">{m.words}</span>'),
    "square tags": inline(lambda m: f"[{m.label}]{m.words}[/{m.label}]"),
    "tags as words": inline(lambda m: f"<{m.label}> {m.words} </{m.label}>"),
    "a class for the type": inline(lambda m: f'<span class="{m.label}">{m.words}</span>'),
    "Rasa's YAML": lambda sentences: (
        "version: '3.1'\nnlu:\n- intent: tell\n  examples: |\n"
        + "".join(f"    - {s!r}\n" for s in sentences)
        + "- lookup: LOC\n  examples: |\n    - Oslo\n"
    ),
    "sentences in XML": xml("<?xml version='1.0'?>\n<corpus>\n", "  <s>{}</s>\n", "</corpus>\n"),
    "XML on one line": xml("<?xml version='1.0'?><corpus>", "<s>{}</s>", "</corpus>"),
    "XML with other names": xml("<reviews>\n", " <review id='1'>{}</review>\n", "</reviews>\n"),
    "spaCy's IOB": slashed("|NN|"),
    "Stanford's slashes": slashed("/"),
    "colons": slashed(":"),
    "backslashes": slashed("\\"),
}


def pubtator(sentences):
    def block(n, s):
        title, abstract = s.text.split(" ", 1)
        mentions = s.each(lambda m: f"{n}\t{m.start}\t{m.end}\t{m.words}\t{m.label}\tD00{n}\n")
        return f"{n}|t|{title}\n{n}|a|{abstract}\n{''.join(mentions)}{n}\tCID\tD001\tD002\n\n"

    return "".join(block(n, s) for n, s in enumerate(sentences, 1))


def _placed(sentences):
    """Each sentence with its start in the text of all."""
    start = 0
    for s in sentences:
        yield start, s
        start += len(s.text) + 1


def bioc_xml(sentences):
    passages = "".join(
        f"<passage><infon key='type'>paragraph</infon><offset>{at}</offset>"
        f"<text>{escape(s.text)}</text>"
        + "".join(
            f"<annotation id='1'><infon key='identifier'>D1</infon><infon key='type'>{m.label}"
            f"</infon><location offset='{at + m.start}' length='{len(m.words)}'/>"
            f"<text>{escape(m.words)}</text></annotation>"
            for m in s.marks
        )
        + "</passage>\n"
        for at, s in _placed(sentences)
    )
    return (
        "<?xml version='1.0' encoding='UTF-8'?><!DOCTYPE collection SYSTEM 'BioC.dtd'>\n"
        f"<collection><source/><document><id>9</id>{passages}</document></collection>"
    )


def bioc_json(sentences):
    def annotation(at, m):
        location = {"offset": at + m.start, "length": len(m.words)}
        return {"infons": {"type": m.label}, "text": m.words, "locations": [location]}

    passages = [
        {"offset": at, "text": s.text, "annotations": [annotation(at, m) for m in s.marks]}
        for at, s in _placed(sentences)
    ]
    return json.dumps({"source": "PubTator", "documents": [{"id": "9", "passages": passages}]})


def webanno(sentences):
    rows = [
        "#FORMAT=WebAnno TSV 3.3",
        "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue|coarseValue",
        "#T_SP=webanno.custom.Thing|kind",
        "#T_RL=webanno.custom.Link|label|BT_webanno.custom.Thing",
        "",
    ]
    for n, (at, s) in enumerate(_placed(sentences), 1):
        rows += ["", f"#Sentence.id=s{n}", f"#Text={s.text}"]
        for index, (word, (start, end)) in enumerate(zip(s.words, s.ranges, strict=True)):
            over = [m for m in s.marks if m.first <= index <= m.last]
            kinds = [m.label + f"[{at + m.start + 1}]" * (m.first < m.last) for m in over]
            cells = [f"{n}-{index + 1}", f"{at + start}-{at + end}", word, "NN", "NOUN"]
            rows.append("\t".join([*cells, "|".join(kinds) or "_", "_", "_", ""]))
    return "\n".join(rows)


TOOLS = {"PubTator": pubtator, "BioC XML": bioc_xml, "BioC JSON": bioc_json, "WebAnno": webanno}

LAYOUTS = {
    **{name: lines(write) for name, write in RECORDS.items()},
    "Rasa's wrapper": wrapped(lambda r: {"rasa_nlu_data": {"common_examples": r}}, RECORDS["Rasa"]),
    "Stanza": wrapped(
        list,
        lambda s: [
            {"id": 1, "text": word, "upos": "X", "start_char": a, "end_char": b, "ner": tag}
            for word, tag, (a, b) in zip(s.words, s.tags, s.ranges, strict=True)
        ],
    ),
    "NLTK's pairs": wrapped(list, lambda s: list(zip(s.words, s.tags, strict=True))),
    "splits": wrapped(lambda r: {"train": r[:1], "test": r[1:]}, RECORDS["Azure"]),
    "MedCAT's projects": wrapped(lambda r: {"projects": [{"documents": r}]}, RECORDS["Azure"]),
    "a list for each column": wrapped(
        lambda r: {key: [each[key] for each in r] for key in r[0]}, RECORDS["Azure"]
    ),
    "a list of words, then of tags": wrapped(list, lambda s: [s.words, s.tags]),
    "quotes beside a list of words": wrapped(
        list,
        lambda s: {
            "toks": s.words,
            "ents": s.each(lambda m: {"span": [m[4], m[5] + 1], "type": m.label, "text": m.words}),
        },
    ),
    "texts as keys": wrapped(dict, lambda s: (s.text, s.each(lambda m: m[:3]))),
    "a wrapper of any name": wrapped(lambda r: {"v": 2, "korpus": r}, RECORDS["German keys"]),
    "records by id": wrapped(lambda r: {f"d{n}": v for n, v in enumerate(r)}, RECORDS["Azure"]),
    "pandas' columns": wrapped(
        lambda r: {key: {str(n): each[key] for n, each in enumerate(r)} for key in r[0]},
        RECORDS["Azure"],
    ),
    "the Hub's rows": wrapped(
        lambda r: {"features": [], "rows": [{"row_idx": 0, "row": each} for each in r]},
        RECORDS["CoNLL-2003 on the Hub"],
    ),
    **TABLES,
    **TEXTS,
    **TOOLS,
}
