"""Entities marked inside the text: `<PER>Ann</PER>`, `[Ann](PER)`, `Ann/B-PER` and the like."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cilner.data import Document, Span
from cilner.errors import InputError
from cilner.formats.names import label_rank
from cilner.formats.options import AS_PLAIN_TEXT, NAME_THE_TYPE, Note, OnNote, ReadOptions, option
from cilner.formats.plain import read_text
from cilner.formats.record import Record, excerpt
from cilner.formats.source import Source
from cilner.formats.tagging import Spelling, find_spelling, tag_share
from cilner.formats.tokens import joined
from cilner.messages import Message, Remedy
from cilner.text.tags import tags_to_spans

_NAME = r"[^\W\d][\w-]{0,60}+"
_CAPITALS = r"[A-Z][A-Z0-9_-]{1,60}+"
# Each pattern matches what opens or closes a mark. Groups that start with "label" name its type.
_STYLES = {
    "opennlp": re.compile(rf"(?P<open><START(?::(?P<label>{_NAME}))?> ?)| ?<END>"),
    "tags": re.compile(
        r"<(?P<open>(?!/))?/?(?P<name>[^\W\d][\w:.-]{0,60}+)(?P<attributes>\s[^<>]{0,500}+)?>"
    ),
    "after": re.compile(
        rf"(?P<open>\[[@$]?)|\]\((?P<label>{_NAME})(?::[^/()]{{1,80}})?\)"
        rf'|\]\{{\s*"entity":\s*"(?P<label2>[^"]{{1,60}})"[^{{}}]{{0,200}}\}}'
        rf"|\][_{{<]?(?P<label3>{_CAPITALS})\b[}}>]?|#(?P<label4>{_NAME})\*\]"
        rf"| ?[|/] ?(?P<label5>{_CAPITALS})\]|\]"
    ),
    "before": re.compile(
        rf"(?P<open>(?:\[\[?|\{{\{{?)(?:(?P<label>{_CAPITALS})(?: ?[:|] ?| ))?)| ?(?:\]|\}}\}}?)"
    ),
}
_SLASHED = re.compile(r"(\S+)[/|_]([^\s/|_]+)")
_ATTRIBUTE = re.compile(r"""([\w:-]{1,40})\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_HTML = frozenset(
    """a abbr acronym address article aside audio b bdi big blockquote body br button canvas caption
    center cite code col data dd del details dfn div dl dt em embed fieldset figcaption figure font
    footer form g h1 h2 h3 h4 h5 h6 head header hr html i iframe img input ins kbd label legend li
    link main mark math menu meta nav nobr noscript object ol option output p path picture pre q rp
    rt ruby s samp script section select small source span strike strong style sub summary sup svg
    table tbody td textarea tfoot th thead time title tr tt u ul var video""".split()  # noqa: SIM905
)
_ALSO_TYPES = {"ADDRESS", "TIME", "TITLE", "CODE", "OBJECT", "SOURCE"}
_WRAPPERS = re.compile(r"doc\w*|text|txt|sent(?:ence)?|para(?:graph)?|headline|corpus|root", re.I)
# What logs and posts put in brackets.
_REMARKS = re.compile(r"INFO|WARN\w*|ERROR|DEBUG|TRACE|FATAL|NOTE|TODO|EDIT|UPDATE|RE|FWD?|PS")
_LONGEST_WORDS = 12


class _Pair(NamedTuple):
    opening: re.Match[str]
    closing: re.Match[str]
    label: str
    """Empty where the markup gives none."""


@dataclass(frozen=True, slots=True)
class Markup:
    style: str
    example: str
    names: frozenset[str] = frozenset()
    """The tags that are known to be marks."""
    spelling: Spelling = Spelling()  # noqa: RUF009

    def read(self, marked: str, place: str, options: ReadOptions) -> Document:
        if self.style == "slashed":
            return self._read_slashed(marked, place, options)
        pairs, single = _pairs(marked, self.style)
        dropped = [match for pair in pairs for match in pair[:2]]
        for match in single if self.style in ("tags", "opennlp") else ():
            if self.style == "opennlp" or match["name"].casefold() in self.names:
                cause = f"{place}: {excerpt(match[0])} has no partner. Correct the markup, or "
                advice = option("let a mark run over lines", split="paragraph")
                raise InputError(Message(cause, advice, "."))
            if _WRAPPERS.fullmatch(match["name"]):
                dropped.append(match)
        pieces, at, size, done = [], {}, 0, 0
        for match in sorted(dropped, key=lambda match: match.start()):
            pieces.append(self._unescaped(marked[done : match.start()]))
            size += len(pieces[-1])
            at[match.start()], done = size, match.end()
        if not options.label and not all(pair.label for pair in pairs):
            raise InputError(Message(f"{place}: the markup gives no type. ", NAME_THE_TYPE, "."))
        spans = (
            Span(at[opening.start()], at[closing.start()], label or options.label or "")
            for opening, closing, label in pairs
            if self.style != "tags" or not _WRAPPERS.fullmatch(label)
        )
        return Document("".join(pieces) + self._unescaped(marked[done:]), tuple(sorted(spans)))

    def _unescaped(self, text: str) -> str:
        is_xml = self.style == "tags" and "&" in text
        return _ESCAPE.sub(lambda match: html.unescape(match[0]), text) if is_xml else text

    def _read_slashed(self, marked: str, place: str, options: ReadOptions) -> Document:
        words, tags = [], []
        for word in marked.split():
            if not (match := _SLASHED.fullmatch(word)):
                raise InputError(f"{place}: {excerpt(word)} has no tag, as the others do. Add one.")
            words.append(match[1])
            tags.append(self.spelling.named(match[2], options, place))
        return joined(words, tags_to_spans(tags))


def _pairs(marked: str, style: str) -> tuple[list[_Pair], list[re.Match[str]]]:
    """The marks in a text, and whatever opens or closes without a partner."""
    waiting: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    pairs, single = [], []
    for match in _STYLES[style].finditer(marked):
        stack = waiting[match["name"].casefold() if style == "tags" else ""]
        if match["open"] is not None:
            stack.append(match)
        elif not stack:
            single.append(match)
        elif (label := _label(opening := stack.pop(), match, style)) is not None:
            pairs.append(_Pair(opening, match, label))
    return pairs, [*single, *(match for stack in waiting.values() for match in stack)]


def _label(opening: re.Match[str], closing: re.Match[str], style: str) -> str | None:
    """None if this pair is not a mark, but HTML or plain brackets."""
    if style != "tags":
        groups = (*opening.groupdict().items(), *closing.groupdict().items())
        label = next((value for name, value in groups if value and name != "open"), None)
        if style == "opennlp":
            return label or ""
        return None if label is None or _REMARKS.fullmatch(label) else label
    name = opening["name"]
    attributes = {m[1]: "".join(m.groups("")[1:]) for m in _ATTRIBUTE.finditer(opening[0])}
    is_html = name.casefold() in _HTML and name not in _ALSO_TYPES
    if is_html or ":" in name or ("-" in name and name.islower()):
        named = [key for key in attributes if re.search("entity|label|^type$", key)]
        named = [key for key in named if name.casefold() in ("span", "mark") and "aria" not in key]
        return attributes[named[0]] if named else None
    ranked = sorted((rank, key) for key in attributes if (rank := label_rank(key)) is not None)
    return attributes[ranked[0][1]] if ranked else name


def find_markup(texts: Sequence[str], asked: bool = False) -> Markup | None:
    """The markup of texts like these, if any. Less evidence will do where it was `asked` for."""
    texts = [text[:20_000] for text in texts if text.strip()]
    for style in _STYLES:
        found = [(text, pair) for text in texts for pair in _pairs(text, style)[0]]
        found = [(t, p) for t, p in found if style != "tags" or not _WRAPPERS.fullmatch(p.label)]
        if found and (asked or _are_marks(found, texts, style)):
            text, (opening, closing, _) = found[0]
            names = {p.opening["name"].casefold() for _, p in found if style == "tags"}
            return Markup(style, text[opening.start() : closing.end()], frozenset(names - _HTML))
    words = [word for text in texts[:50] for word in text.split()[:200]]
    tags = [match[2] for word in words if (match := _SLASHED.fullmatch(word))]
    if len(tags) > max(0.9 * len(words), 2) and tag_share(tags) >= 0.3:
        return Markup("slashed", " ".join(words[:3]), spelling=find_spelling(tags))
    return None


def _are_marks(found: Sequence[tuple[str, _Pair]], texts: Sequence[str], style: str) -> bool:
    """Marks are short, stand in prose, and outnumber the HTML or the links around them."""
    inner = [text[pair.opening.end() : pair.closing.start()] for text, pair in found]
    short = [words for words in inner if 0 < len(words.split()) <= _LONGEST_WORDS]
    if len(short) < 0.8 * len(found):
        return False
    whole = "\n".join(texts)
    is_plain = all(pair.label.isupper() for _, pair in found)
    if style == "tags":
        prose = len(re.findall(r"\w", _STYLES["tags"].sub("", whole)))
        outer = {words for words in inner if "<" not in words}
        is_in_prose = prose > sum(len(re.findall(r"\w", w)) for w in inner if w in outer)
        return is_in_prose and (
            is_plain or len(found) >= max(whole.count("</") / 2, len(texts) / 20)
        )
    links = len(re.findall(r"\]\([^)\s]*[./#]", whole))
    enough = 1 if style == "opennlp" or (is_plain and len(texts) == 1 and style == "after") else 2
    return len(found) >= max(enough, links + 1, len(texts) / 20)


def markup_note(place: str, markup: Markup, remedy: Remedy) -> Note:
    message = f"{excerpt(markup.example)} and the like are taken for marks. If they are not, "
    return Note(place, "assumed", Message(message, remedy))


def sample_markup(source: Source, asked: bool = False) -> Markup | None:
    return find_markup(source.sample.split("\n", 500)[:500], asked)


def read_inline(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    markup = sample_markup(source) or sample_markup(source, asked=True)
    if markup is None:
        raise InputError(
            f"{source.name}: no markup was found. Mark entities as <PER>Ann</PER> or [Ann](PER)."
        )
    if not options.format:
        on_note(markup_note(source.name, markup, AS_PLAIN_TEXT))
    for record in read_text(source, options, on_note):
        document = markup.read(record.document.text, record.place, options)
        if document.text.strip():
            yield record._replace(document=document)
