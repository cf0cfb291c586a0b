"""WebAnno TSV 3, which INCEpTION exports. A sentence is a document."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from cilner.data import Span
from cilner.errors import InputError
from cilner.formats import limits
from cilner.formats.options import OnNote, ReadOptions
from cilner.formats.record import Record, excerpt
from cilner.formats.shapes.fields import Context
from cilner.formats.source import Source
from cilner.formats.spans.marks import Marks
from cilner.formats.tools.layers import Annotation, labelled
from cilner.text.utf16 import Utf16Offsets

FIRST_LINE = re.compile(r'^"?#FORMAT=WebAnno TSV 3', re.MULTILINE)
_TOKEN = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t([^\t]*)\t?(.*)")
_STACKED = re.compile(r"(?:[^|\\]|\\.)+")
_NUMBERED = re.compile(r"(.*?)(?<!\\)\[(\d+)\]")
_ESCAPE = re.compile(r"\\([\\\[\]|_;*tnrf]|->)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


@dataclass(slots=True)
class _Sentence:
    place: str
    lines: list[str] = field(default_factory=list)
    start: int | None = None
    """Where its first word starts in the whole file's text, in UTF-16 units."""


@dataclass(slots=True)
class _Mark:
    """The words of one annotation within one sentence."""

    layer: str
    features: dict[str, str]
    start: int
    end: int = 0
    words: list[str] = field(default_factory=list)


def read_webanno(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    limits.check_size(source.name, source.size, limits.LOADED_BYTES)
    sentences, marks = _parse(source)
    annotations = {
        key: Annotation(mark.layer, mark.start, mark.end, mark.features)
        for key, mark in marks.items()
    }
    chosen = labelled(list(annotations.values()), Context(source.name, options, on_note))
    labels = {id(annotation): label for annotation, label in chosen}
    sentences_of = Counter(key[1:] for key in marks)
    by_sentence = defaultdict(list)
    for key, annotation in annotations.items():
        if id(annotation) in labels:
            by_sentence[key[0]].append((marks[key], labels[id(annotation)], sentences_of[key[1:]]))
    for number, sentence in enumerate(sentences):
        text = "\n".join(sentence.lines)
        found = Marks(text, Context(sentence.place, options, on_note))
        first = (sentence.start or 0) - (len(text) - len(text.lstrip()))
        convert = Utf16Offsets(text).from_utf16
        for mark, label, count in by_sentence[number]:
            start, end = convert(mark.start - first), convert(mark.end - first)
            if count > 1 and label:
                found.leave_unsure(Span(start, end, label), "it runs over a sentence's end")
            else:
                quote = " ".join(mark.words)
                found.add([{"start": start, "end": end, "label": label, "text": quote}])
        yield found.record()


def _parse(source: Source) -> tuple[list[_Sentence], dict[tuple[int, str, str], _Mark]]:
    """The sentences, and the marks by their sentence, layer and number."""
    layers: list[tuple[str, str, list[str]]] = []
    sentences: list[_Sentence] = []
    marks: dict[tuple[int, str, str], _Mark] = {}
    for number, line in source.lines():
        line = line.rstrip("\t\r\n\x1a")
        if line.startswith("#Text="):
            if not sentences or sentences[-1].start is not None:
                sentences.append(_Sentence(source.place(number)))
            sentences[-1].lines.append(_unescaped(line.removeprefix("#Text=")))
        elif line.startswith("#T_") and not sentences:
            name, *names = line[6:].rstrip(" ").split("|")
            layers.append((line[3:5], name, names or [""]))
        elif line.strip() and not line.startswith("#") and (layers or sentences):
            token = _TOKEN.fullmatch(line)
            cells = token[5].split("\t") if token else []
            if not token or not sentences or len(cells) < sum(len(f) for *_, f in layers):
                raise InputError(
                    f"{source.place(number)}: {excerpt(line)} is not a word of a #Text= line, with "
                    "its offsets and a cell for each feature. Export the file again."
                )
            if sentences[-1].start is None:
                sentences[-1].start = int(token[2])
            for layer, name, features in _annotations(layers, cells):
                key = len(sentences) - 1, layer, name if name.isdecimal() else f"{number}{name}"
                mark = marks.setdefault(key, _Mark(layer, features, int(token[2])))
                if int(token[3]) > mark.end:
                    mark.end = int(token[3])
                    mark.words.append(_unescaped(token[4]))
    return sentences, marks


def _annotations(
    layers: list[tuple[str, str, list[str]]], cells: list[str]
) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The span annotations on one word, each with its layer, its number and its features."""
    remaining = iter(cells)
    for kind, layer, names in layers:
        found: defaultdict[str, dict[str, str]] = defaultdict(dict)
        is_slot = False
        for name, cell in zip(names, remaining, strict=False):
            # A slot takes two columns, for its role and its target.
            is_target, is_slot = is_slot, name.startswith("ROLE_")
            if kind != "SP" or is_slot or is_target or cell.strip() == "_":
                continue
            for position, stacked in enumerate(_STACKED.findall(cell.strip())):
                match = _NUMBERED.fullmatch(stacked)
                value, features = (
                    match[1] if match else stacked,
                    found[match[2] if match else f".{position}"],
                )
                if value not in ("*", "_"):
                    features[name] = _unescaped(value)
        yield from ((layer, number, features) for number, features in found.items())


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), text)
