"""Entities marked inside the text: `<PER>Ann</PER>`, `[Ann](PER)`, `Ann/B-PER` and the like."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from cilner.data import Document, Span
from cilner.errors import InputError
from cilner.formats.names import label_rank
from cilner.formats.options import AS_PLAIN_TEXT, NAME_THE_TYPE, Note, OnNote, ReadOptions, option
from cilner.formats.plain import split_lines
from cilner.formats.record import Record, excerpt
from cilner.formats.source import Source
from cilner.formats.tagging import Spelling, find_spelling, tag_share
from cilner.formats.tokens import joined
from cilner.messages import Message, Remedy
from cilner.text.tags import tags_to_spans

_NAME = r"[^\W\d][\w-]{0,60}+"
_WORDS = rf"{_NAME}(?: {_NAME}){{0,2}}"
_CAPITALS = r"[A-Z][A-Z0-9_-]{1,60}+"
_TITLED = r"[A-Z][A-Za-z0-9_-]{1,60}+"
_BRACKETS = [
    (pair[: len(pair) // 2], pair[len(pair) // 2 :])
    for pair in ("[[]]", "{{}}", "<<>>", "[]", "{}", "⟦⟧", "【】", "«»", "<>", "()")
]


def _tags(left: str, right: str) -> str:
    name = rf"(?P<name>[^\W\d][\w:.-]{{0,60}}+)(?P<attributes>[\s=][^{left}{right}]{{0,500}}+)?"
    return rf"{left}(?P<open>(?!/))?/?{name}{right}"


def _type_after(left: str, right: str) -> str:
    return (
        rf"(?P<open>{left}[@$ ]?)|{right}\((?P<label>{_WORDS})(?::[^/()]{{1,80}})?\)"
        rf'|{right}\{{\s*"entity":\s*"(?P<label2>[^"]{{1,60}})"[^{{}}]{{0,200}}\}}'
        rf"|{right}(?: ?[(\[{{<](?P<label3>{_CAPITALS})[)\]}}>]|[_#/:]?(?P<label4>{_TITLED})\b)"
        rf"|{right}[\[{{<](?P<label7>{_TITLED})[\]}}>]"
        rf"|(?: ?(?:[|/:#=→]|[-=]>)|,(?= ?{_CAPITALS}\])) ?(?P<label5>{_NAME})[ *]?{right}"
        rf"| \((?P<label6>{_CAPITALS})\){right}|{right}"
    )


def _type_before(left: str, right: str) -> str:
    label = rf"@?(?P<label>{_NAME}) ?[:|=] ?|(?P<label2>{_CAPITALS}) "
    return rf"(?P<open>{left}(?:{label})?)| ?{right}"


# Each pattern matches what opens or closes a mark. Groups that start with "label" name its type.
_STYLES = {
    "opennlp": rf"(?P<open><START(?::(?P<label>{_NAME}))?> ?)| ?<END>",
    "tags": _tags("<", ">"),
    "square tags": _tags(r"\[", r"\]"),
    "after @@": rf"(?P<open>@@)|##(?P<label>{_NAME})",
    "after **": rf"(?P<open>\*\*(?=\w))|\*\*[(\[](?P<label>{_CAPITALS})[)\]]|\*\*",
    **{f"after {pair[0]}": _type_after(*map(re.escape, pair)) for pair in _BRACKETS},
    **{f"before {pair[0]}": _type_before(*map(re.escape, pair)) for pair in _BRACKETS},
}
# Marks of these tools may have any type. In other brackets, only capitals set one apart from prose.
_ANY_CASE = re.compile(r'[]】]\(|\]\{\s*"|\*\]|^\{\{\w+:|^\[\w+ : |##|<END>')
_RASA = re.compile(r"^(?:- intent: |## intent:)", re.MULTILINE)
_ATTRIBUTE = re.compile(r"""([\w:-]{1,40})\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""")
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_HTML = frozenset(
    """a abbr acronym address article aside audio b bdi big blockquote body br button canvas caption
    center cite code col data dd del details dfn div dl dt em embed fieldset figcaption figure font
    footer form g h1 h2 h3 h4 h5 h6 head header hr html i iframe img input ins kbd label legend li
    link main mark math menu meta nav nobr noscript object ol option output p path picture pre q rp
    rt ruby s samp script section select small source span strike strong style sub summary sup svg
    table tbody td textarea tfoot th thead time title tr tt u ul var video
    blink color list marquee quote size spoiler url
    bold emph hi inf italic monospace sc underline xref""".split()  # noqa: SIM905
)
_ALSO_TYPES = {"ADDRESS", "TIME", "TITLE", "CODE", "OBJECT", "SOURCE"}
_WRAPPERS = re.compile(
    r"doc\w*|te?xt|s|seg|sent(?:ence)?s?|p|para(?:graph)?|headline|body|corpus|root", re.IGNORECASE
)
_NOT_TEXT = re.compile(r"\s*(?:<\?xml[^>]*>|<(DOCNO|DOCID)>[^<]*</\w+>)\s*")
# What logs and posts put in brackets.
_REMARKS = re.compile(r"INFO|WARN\w*|ERROR|DEBUG|TRACE|FATAL|NOTE|TODO|EDIT|UPDATE|RE|FWD?|PS")
_SLASHES = ("//", "||", "/", "|", "_", ":", "\\")
_SIGNS = r"(?!:\w)(?:[][(){}<>/\\|#*=:%@~^$]|&[lg]t;){1,3}+"
_SIGN_ON_WORD = re.compile(r"[][(){}<>/\\|#*=:%@~^$_;](?:\w|(?<=\w.))")
_FIXED_TYPES = [
    rf"\b(?P<word>[^\W_]{{1,40}}+)[_:](?:[BI]-)?(?P<type>{_CAPITALS})\b",  # Ann_PER
    r"\b(?P<word>\w{1,40}+)[]}][/\\|#_:@]?(?P<type>[a-z]{3,30}+)\b",  # [Ann]/per
    *(
        pattern
        for name in (rf"(?P<type>{_CAPITALS})\b", rf"(?P<type>{_TITLED})\b")
        for pattern in (
            rf"\b(?P<word>\w{{1,40}}+){_SIGNS}(?:[BI]-)?{name}",  # Ann/PER
            rf"\b{name}{_SIGNS}(?P<word>\w{{1,40}}+)",  # PER(Ann)
            rf"\b(?P<word>\w{{1,40}}+) [(\[<](?:[BI]-)?{name}[)\]>](?! [-–—]|$)",  # Ann (PER)
        )
    ),
]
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
    is_certain: bool = True
    """Whether it may be read unasked. Otherwise the text is kept, with a warning."""
    wrappers: frozenset[str] = frozenset()
    """Tags that stand around whole texts in this file, beyond the usual ones."""

    def wraps(self, name: str) -> bool:
        return name.casefold() in self.wrappers or _WRAPPERS.fullmatch(name) is not None

    def explains_tags(self, xml: str) -> bool:
        """Whether every tag is a mark, or only wraps text."""
        names = {name.casefold() for name in re.findall(r"<([!\w][\w:.-]*)", xml)} - self.names
        is_typed = re.match(r"<[A-Z_-]+>|<[^>]+=", self.example) is not None
        return self.style == "tags" and is_typed and all(map(self.wraps, names))

    def read(self, marked: str, place: str, options: ReadOptions) -> Document:
        if self.style in _SLASHES:
            return self._read_slashed(marked, place, options)
        pairs, single = _pairs(marked, self.style)
        dropped = [match for pair in pairs for match in pair[:2]]
        for match in single if self.style.endswith(("tags", "opennlp")) else ():
            if self.style == "opennlp" or match["name"].casefold() in self.names:
                cause = f"{place}: {excerpt(match[0])} has no partner. Correct the markup, or "
                advice = option("let a mark run over lines", split="paragraph")
                raise InputError(Message(cause, advice, "."))
            if self.wraps(match["name"]):
                dropped.append(match)
        # Tags that are set apart as words, as in "<PER> Ann </PER>", take a space each with them.
        padded = [
            p for p in pairs if marked[p.opening.end()] == marked[p.closing.start() - 1] == " "
        ]
        cuts = {match.start(): [*match.span()] for match in dropped}
        for opening, closing, _ in padded if self.style.endswith("tags") else ():
            cuts[opening.start()][1] += 1
            cuts[closing.start()][0] -= 1
        pieces, at, size, done = [], {}, 0, 0
        for position, (start, end) in sorted(cuts.items()):
            pieces.append(self._unescaped(marked[done:start]))
            size += len(pieces[-1])
            at[position], done = size, end
        if not options.label and not all(pair.label for pair in pairs):
            raise InputError(Message(f"{place}: the markup gives no type. ", NAME_THE_TYPE, "."))
        spans = (
            Span(at[opening.start()], at[closing.start()], label or options.label or "")
            for opening, closing, label in pairs
            if self.style != "tags" or not self.wraps(opening["name"])
        )
        return Document("".join(pieces) + self._unescaped(marked[done:]), tuple(sorted(spans)))

    def _unescaped(self, text: str) -> str:
        is_xml = self.style == "tags" and "&" in text
        return _ESCAPE.sub(lambda match: html.unescape(match[0]), text) if is_xml else text

    def _read_slashed(self, marked: str, place: str, options: ReadOptions) -> Document:
        words, tags = [], []
        for marked_word in marked.split():
            word, tag = _slashed(marked_word, self.style)
            if not (word and tag):
                cause = f"{excerpt(marked_word)} has no tag, as the others do"
                raise InputError(f"{place}: {cause}. Add one.")
            words.append(word)
            tags.append(self.spelling.named(tag, options, place))
        return joined(words, tags_to_spans(tags))


def _slashed(marked: str, style: str) -> tuple[str, str]:
    """The word and the tag of Ann/B-PER. A doubled `style` has a part of speech between them."""
    parts = (
        marked.split("_", len(style)) if style[0] == "_" else marked.rsplit(style[0], len(style))
    )
    return (parts[0], parts[-1]) if len(parts) > len(style) else ("", "")


def _pairs(marked: str, style: str) -> tuple[list[_Pair], list[re.Match[str]]]:
    """The marks in a text, and whatever opens or closes without a partner."""
    waiting: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    pairs, single = [], []
    for match in re.finditer(_STYLES[style], marked):
        stack = waiting[match["name"].casefold() if style.endswith("tags") else ""]
        if match["open"] is not None:
            stack.append(match)
        elif not stack:
            single.append(match)
        elif (label := _label(opening := stack.pop(), match, style)) is not None:
            pairs.append(_Pair(opening, match, label))
    return pairs, [*single, *(match for stack in waiting.values() for match in stack)]


def _label(opening: re.Match[str], closing: re.Match[str], style: str) -> str | None:
    """None if this pair is not a mark, but HTML or plain brackets."""
    if not style.endswith("tags"):
        groups = (*opening.groupdict().items(), *closing.groupdict().items())
        label = next((value for name, value in groups if value and name != "open"), None)
        if style == "opennlp":
            return label or ""
        return None if label is None or _REMARKS.fullmatch(label) else label
    name = opening["name"]
    attributes = {m[1]: "".join(m.groups("")[1:]) for m in _ATTRIBUTE.finditer(opening[0])}
    is_html = name.casefold() in _HTML and name not in _ALSO_TYPES
    if is_html and _WRAPPERS.fullmatch(name):
        return name
    if name.partition(":")[2].isupper():
        return name.partition(":")[2]
    if is_html or ":" in name or ("-" in name and name.islower()):
        if classes := re.fullmatch(r"(?:ent(?:ity)?|ner?)[ _-](\w+)", attributes.get("class", "")):
            attributes["entity"] = classes[1]
        named = [key for key in attributes if re.search("entity|label|^type$", key)]
        data = {key: value for key, value in attributes.items() if key.startswith("data-")}
        named += [k for k, v in data.items() if v[2:] and (v.isupper() or _names_type(k, v))]
        named += ["class"] * bool(re.fullmatch("[A-Z_]{3,}", attributes.get("class", "")))
        named = [key for key in named if name.casefold() in ("span", "mark") and "aria" not in key]
        return attributes[named[0]] if named else None
    ranked = sorted((rank, key) for key in attributes if (rank := label_rank(key)) is not None)
    return attributes[ranked[0][1]] if ranked else attributes.get(name, name)


def _names_type(attribute: str, value: str) -> bool:
    return label_rank(attribute) is not None and value.istitle()


def _wrappers(texts: Sequence[str]) -> frozenset[str]:
    """Tags that have a line to themselves, or that always stand around a whole text."""
    alone, whole, inner = set(), set(), set()
    for text in map(str.strip, texts):
        if match := re.fullmatch(_STYLES["tags"], text):
            alone.add(match["name"].casefold())
        for opening, closing, _ in _pairs(text, "tags")[0]:
            if opening.start() or closing.end() < len(text):
                inner.add(opening["name"].casefold())
            elif "<" in text[opening.end() : closing.start()]:
                whole.add(opening["name"].casefold())
    return frozenset((alone | whole) - inner - _HTML)


def find_markup(texts: Sequence[str], asked: bool = False) -> Markup | None:
    """The markup of texts like these, if any. Less evidence will do where it was `asked` for."""
    texts = [text[:20_000] for text in texts if text.strip()]
    whole = "\n".join(texts)
    candidates = []
    plain = Markup("tags", "", wrappers=_wrappers(texts) if "</" in whole else frozenset())
    for style in (style for style in _STYLES if _may_have(whole, style)):
        found = [(t, pair) for t in texts if _may_have(t, style) for pair in _pairs(t, style)[0]]
        found = [(t, p) for t, p in found if style != "tags" or not plain.wraps(p.opening["name"])]
        if found and (asked or _are_marks(found, texts, style)):
            is_certain = asked or _are_certain(found, style)
            if is_certain or _may_be_marks(found, texts):
                candidates.append((is_certain, found, style))
    if candidates:
        is_certain, found, style = max(candidates, key=lambda each: (each[0], len(each[1])))
        text, (opening, closing, _) = found[0]
        names = {p.opening["name"].casefold() for _, p in found if style.endswith("tags")}
        example = text[opening.start() : closing.end()]
        known = frozenset(names - _HTML)
        return Markup(style, example, known, is_certain=is_certain, wrappers=plain.wrappers)
    words = [word for text in texts[:50] for word in text.split()[:200]]
    for style in (style for style in _SLASHES if whole.count(style[0]) > 0.9 * len(words)):
        tags = [tag for word in words if (tag := _slashed(word, style)[1])]
        if len(tags) > max(0.9 * len(words), 2) and tag_share(tags) >= 0.3:
            return Markup(style, " ".join(words[:3]), spelling=find_spelling(tags))
    return None


def _may_have(text: str, style: str) -> bool:
    """A quick look that saves most texts the search."""
    signs = {"opennlp": "<START", "tags": "</", "square tags": "[/"}
    is_html = style.endswith("<") and "</" in text
    return (signs.get(style) or style.split()[1]) in text and not is_html


def _are_certain(found: Sequence[tuple[str, _Pair]], style: str) -> bool:
    pairs = [pair for _, pair in found]
    is_tools = 2 * sum(any(_ANY_CASE.search(m[0]) for m in pair[:2]) for pair in pairs) > len(pairs)
    if style == "tags" or is_tools:
        return True
    # Prose has its own: (NYSE: IBM), [Smith, NYT], [[United States|US]], a closing [PHOTO: Ann].
    repeats = len({pair.label for pair in pairs}) < len(pairs)
    is_cited = pairs[0].closing[0].startswith(",") or "[[" in found[0][0]
    is_usual = style in ("after [", "before [") and not is_cited
    are_last = all(pair.closing.end() == len(text.rstrip()) for text, pair in found)
    is_plain = all(pair.label.isupper() for pair in pairs) and not style.endswith("(")
    return is_plain and (repeats or is_usual) and not are_last


def _may_be_marks(found: Sequence[tuple[str, _Pair]], texts: Sequence[str]) -> bool:
    """Marks are frequent, have few types, and do not just lead or close a text, as credits do."""
    labels = {pair.label for _, pair in found}
    inside = sum(p.opening.start() > 0 and p.closing.end() < len(t.rstrip()) for t, p in found)
    return len(found) >= max(1.3 * len(labels), 3, len(texts) / 4) and 3 * inside >= len(found)


def _are_marks(found: Sequence[tuple[str, _Pair]], texts: Sequence[str], style: str) -> bool:
    """Marks are short, stand in prose, and outnumber the HTML or the links around them."""
    inner = [text[pair.opening.end() : pair.closing.start()] for text, pair in found]
    short = [words for words in inner if 0 < len(words.split()) <= _LONGEST_WORDS]
    if len(short) < 0.8 * len(found):
        return False
    whole = "\n".join(texts)
    is_plain = all(pair.label.isupper() for _, pair in found)
    if style.endswith("tags"):
        prose = len(re.findall(r"\w", re.sub(_STYLES[style], "", whole)))
        is_in_prose = prose > sum(len(re.findall(r"\w", w)) for w in inner if "<" not in w)
        is_plain = is_plain and all(p.opening["name"].casefold() != "span" for _, p in found)
        return is_in_prose and (
            is_plain or len(found) >= max(whole.count("</") / 2, len(texts) / 20)
        )
    # Neither an index, as in a[i](x), nor a number, as in [RFC 2616], is a mark.
    before = [text[max(pair.opening.start() - 1, 0) : pair.opening.start()] for text, pair in found]
    if 2 * sum(letter.isascii() and letter.isalnum() for letter in before) >= len(found):
        return False
    is_after = style.startswith("after")
    if not is_after and 2 * sum(not re.search(r"[^\W\d]", w) for w in inner) > len(found):
        return False
    # In [PER](Ann), the words and the type have changed places.
    if len({pair.label for _, pair in found}) > len(set(inner)):
        return False
    # In [NAME] [AMOUNT], or (NYSE: IBM), no words of the text are marked.
    if all(re.fullmatch(_CAPITALS, words) for words in inner) and not _ANY_CASE.search(whole):
        return False
    links = len(re.findall(r"\]\([^)\s]*[./#]", whole))
    enough = 1 if style == "opennlp" or (is_plain and len(texts) == 1 and style == "after [") else 2
    return len(found) >= max(enough, links + 1, len(texts) / 20)


def markup_note(place: str, markup: Markup, remedy: Remedy) -> Note:
    """`remedy` does the other thing: it keeps markup that is read, and reads any that is kept."""
    example = f"{excerpt(markup.example)} and the like"
    if markup.is_certain:
        message = f"{example} are taken for marks. If they are not, "
        return Note(place, "assumed", Message(message, remedy))
    message = f"{example} are kept as text. If they are marks, "
    return Note(place, "warning", Message(message, remedy))


def unknown_markup(texts: Sequence[str]) -> str | None:
    """An example, if a few names are fixed to many different words, in a style that is not read."""
    texts = [text[:2000] for text in texts if text.strip()]
    fewest = max(len(texts) / 3, sum(text.count(" ") for text in texts) / 50)
    texts = [re.sub(r"://\S+", "", text) for text in texts if _SIGN_ON_WORD.search(text)]
    for pattern in _FIXED_TYPES:
        found = [match for text in texts for match in re.finditer(pattern, text)]
        found = [m for m in found if len(m["type"]) > 2 and m["type"].lower() not in _HTML]
        examples = {match[0]: match["type"] for match in found}
        if (
            len(examples) >= max(len({*examples.values()}) ** 1.2, 3)
            and len(found) >= fewest
            # A placeholder, as in "to [NAME]", mostly follows a short word.
            and sum(len(match["word"]) for match in found) >= 4 * len(found)
        ):
            return found[0][0]
    return None


def unknown_markup_note(place: str, example: str) -> Note:
    cause = f"{excerpt(example)} and the like are kept as text. If they are marks, write them "
    return Note(place, "warning", f"{cause}as <PER>Ann Lee</PER> or [Ann Lee](PER)")


def kept_markup(source: Source) -> Note | None:
    """The warning for a file that is read as plain text, and may have markup."""
    if markup := sample_markup(source):
        return markup_note(source.name, markup, option("read them", format="inline"))
    example = unknown_markup(source.sample.split("\n", 500)[:500])
    return unknown_markup_note(source.name, example) if example else None


def sample_markup(source: Source, asked: bool = False) -> Markup | None:
    return _markup_of(source.sample, asked)


@lru_cache(maxsize=1)  # a file is recognised, and then read
def _markup_of(sample: str, asked: bool) -> Markup | None:
    return find_markup(sample.split("\n", 500)[:500], asked)


def read_inline(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    markup = sample_markup(source) or sample_markup(source, asked=True)
    if markup is None:
        raise InputError(
            f"{source.name}: no markup was found. Mark entities as <PER>Ann</PER> or [Ann](PER)."
        )
    if not options.format:
        on_note(markup_note(source.name, markup, AS_PLAIN_TEXT))
    lines: Iterable[tuple[str, str]] = ((source.place(n), line) for n, line in source.lines())
    if _RASA.search(source.sample):
        lines, options = _rasa_examples(lines), replace(options, split="line")
    if markup.style == "tags":
        lines = ((place, part) for place, line in lines for part in _xml_lines(line, markup))
    lines = ((place, line) for place, line in lines if not _NOT_TEXT.fullmatch(line))
    for record in split_lines(lines, options.split or "line"):
        text = record.document.text
        is_wrapped = markup.style == "tags" and text.lstrip().startswith("<")
        document = markup.read(text.strip() if is_wrapped else text, record.place, options)
        if document.text.strip():
            yield record._replace(document=document)


def _xml_lines(line: str, markup: Markup) -> Iterator[str]:
    """XML may have no line breaks between its declaration and its sentences."""
    start = 0
    for match in re.finditer(r"(?:\?>|</([\w:.-]+)>)(?=<)", line):
        if match[1] is None or markup.wraps(match[1]):
            yield f"{line[start : match.end()]}\n"
            start = match.end()
    yield line[start:]


def _rasa_examples(lines: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Rasa lists texts under each intent, and other things under synonyms and lookups."""
    is_intent = False
    for place, line in lines:
        if heading := re.match(r"(?:- |## )(intent|synonym|regex|lookup):", line):
            is_intent = heading[1] == "intent"
        elif is_intent and line.lstrip().startswith("- "):
            yield place, line.lstrip()[2:]
