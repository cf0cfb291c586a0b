"""Tells a file's format from its content. Its name only ever breaks a tie."""

import re

from cilner.errors import InputError
from cilner.formats.brat import ENTITY
from cilner.formats.columns import find_layout
from cilner.formats.delimited import has_column, looks_like_table
from cilner.formats.docbin import looks_like_docbin
from cilner.formats.inline import sample_markup
from cilner.formats.jsonstream import looks_like_json
from cilner.formats.office import word_part, zip_members
from cilner.formats.options import AS_PLAIN_TEXT, ReadOptions, option
from cilner.formats.record import excerpt
from cilner.formats.source import Source
from cilner.formats.spans.entries import holds_prose
from cilner.formats.tools import bioc, pubtator, uima, webanno
from cilner.messages import Message

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or .docx",
    rb"\{\\rtf": "an RTF file. Save it as .docx or as plain text",
    rb"ARROW1\x00": "an Arrow file. Save it as Parquet or JSON Lines",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save its data as JSON Lines",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture. Run OCR on it, and import the text",
}
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype html|html)", re.IGNORECASE)
_STANDOFF = re.compile(r"""\s\w*(?:start|begin|offset|from)\w*=["']\d+["'-]""", re.IGNORECASE)
_TRACE = re.compile(
    r"""\b[BI]-\w+[ ,]+(?:[BI]-\w|O\b)|\bO[ ,]+[BI]-\w|^\S+\s+[BI]-[A-Z]{2,}\s*$"""  # tags
    r"""|\w(?:[/\\:|]| ?[<\[(])[BI]-[A-Z]\w\w"""  # a tag on its word
    r"""|[(\[]\d+, ?\d+, ?["']\w|["'](?:start|begin)\w*["']: ?\d"""  # spans in brackets
    r"""|\w[\t|]\d+[\t ,:-]\d+[\t ,:][A-Z]{3}"""  # spans after a text
    r"""|^[ -]*(?:start|begin|end)\w*: \d+$|" \d+:\d+ \d+:\d+\|\|"""  # YAML, and i2b2's concepts
    r"""|<b_\w+mex\s"""  # OntoNotes' unclosed tags
    r"""|\s\([A-Z_]{2,}\*|\s\*\)"""  # the brackets of CoNLL-2012
)
_TAGGED_WORD = re.compile(r"\S+\t[BI]-[A-Z]\w+\s*")
_KEEP_TAGS = option("keep its tags", format="text")
_PROMISED = {".json": "JSON", ".jsonl": "JSON", ".conll": "CoNLL", ".iob2": "CoNLL"}


class ForeignFileError(InputError):
    """A file of a kind that is not read at all. In a folder it is passed over, with a note."""

    def __init__(self, name: str, kind: str) -> None:
        super().__init__(Message(f"{name}: this is ", kind, "."))
        self.kind = kind


def recognise(source: Source, options: ReadOptions) -> str:
    """The format's name. Any JSON is "jsonl" here: each record's shape is told as it is read."""
    return options.format or _binary_format(source) or _text_format(source, options)


def _text_format(source: Source, options: ReadOptions) -> str:
    sample = source.sample
    if not sample.strip():
        return "jsonl" if _PROMISED.get(source.suffix) == "JSON" else "text"
    if looks_like_json(sample):
        return "jsonl"
    if len(_CONTROL.findall(sample)) > max(len(sample) / 50, 2):
        raise ForeignFileError(source.name, "not text. Save it in a format that cilner reads")
    if "\t" in sample[:20] and ENTITY.match(sample.partition("\n")[0]):
        return "brat"
    if name := _tool_format(sample):
        return name
    asked_for = options.text_column and has_column(source, options.text_column)
    expected = _PROMISED.get(source.suffix) == "CoNLL" or bool(options.tag_names)
    if not asked_for and (find_layout(sample) or (expected and find_layout(sample, expected))):
        return "conll"
    if _MARKUP.match(sample) or (sample.lstrip()[0] == "<" and _STANDOFF.search(sample)):
        return _tagged_format(source, options)
    if asked_for or looks_like_table(source, options):
        return "csv"
    if promised := _PROMISED.get(source.suffix):
        cause = f"{source.place(1)}: the file is named as {promised}, but its content is not. "
        raise InputError(Message(cause, "Correct it, or ", AS_PLAIN_TEXT, "."))
    return "text" if options.texts_only else _marked_text_format(source)


def _tagged_format(source: Source, options: ReadOptions) -> str:
    markup = None if options.texts_only else sample_markup(source)
    if markup and markup.explains_tags(source.sample):
        return "inline"
    kind = Message("HTML or XML. Save its text alone, or ", _KEEP_TAGS)
    raise ForeignFileError(source.name, kind)


def _tool_format(sample: str) -> str | None:
    top = sample[:4000]
    if webanno.FIRST_LINE.search(top):
        return "webanno"
    if pubtator.TITLE.search(top) and re.search(r"\|a\||\t|\n\w+ \d+ \d+ ", sample):
        return "pubtator"
    if top.lstrip().startswith("<"):
        return "uima" if uima.ROOT.search(top) else "bioc" if bioc.ROOT.search(top) else None
    return None


def _marked_text_format(source: Source) -> str:
    """What is left is plain text, unless it has markup, or traces of other annotation."""
    if (markup := sample_markup(source)) and markup.is_certain:
        return "inline"
    lines = [line[:2000] for line in source.sample.split("\n", 200)[:200]]
    traces = [(n, line) for n, line in enumerate(lines, 1) if _TRACE.search(line)]
    tagged = [(n, line) for n, line in enumerate(lines, 1) if _TAGGED_WORD.fullmatch(line)]
    if len(tagged) > 1:  # and the words outside entities have no tag
        traces = tagged
    elif 5 * len(traces) < sum(bool(line.strip()) for line in lines):
        return "text"
    if all("\t" in line and holds_prose([line.partition("\t")[0]]) for _, line in traces):
        return "csv"
    number, line = traces[0]
    cause = (
        f"{source.place(number)}: {excerpt(line)} looks like annotation, in a layout that is not "
        "known. Save it as a table with a header, or as JSON Lines, or "
    )
    raise InputError(Message(cause, AS_PLAIN_TEXT, "."))


def _binary_format(source: Source) -> str | None:
    head = source.head
    if head.startswith(b"PK\x03\x04"):
        members = zip_members(source)
        if "xl/workbook.xml" in members:
            return "xlsx"
        if word_part(members):
            return "docx"
        if "mimetype" in members:
            raise ForeignFileError(source.name, "an OpenDocument file. Save it as .xlsx or .docx")
        raise ForeignFileError(source.name, "a ZIP archive. Unpack it, and import the folder")
    if re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-", head):
        return "pdf"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if looks_like_docbin(head):
        return "docbin"
    for magic, kind in _FOREIGN.items():
        if re.match(magic, head):
            raise ForeignFileError(source.name, kind)
    return None
