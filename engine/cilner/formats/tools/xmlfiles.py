"""The XML of UIMA and BioC. No entity is expanded, and nothing is fetched."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cilner.errors import InputError
from cilner.formats.jsonfiles import read_json
from cilner.formats.options import OnNote, ReadOptions
from cilner.formats.record import Record
from cilner.formats.shapes.fields import Context
from cilner.formats.source import Source, parsing
from cilner.formats.tools import bioc, uima

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


def read_uima(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    if not source.sample.lstrip().startswith("<"):
        return read_json(source, options, on_note)
    return uima.read_cas(uima.cas_of(_root(source)), Context(source.name, options, on_note))


def read_bioc(source: Source, options: ReadOptions, on_note: OnNote) -> Iterator[Record]:
    if not source.sample.lstrip().startswith("<"):
        yield from read_json(source, options, on_note)
        return
    with parsing(source.name, "BioC"):
        documents = list(bioc.documents_of(_root(source)))
    for number, document in enumerate(documents, 1):
        context = Context(f"{source.name}, document {number}", options, on_note)
        yield from bioc.read_document(document, context)


def _root(source: Source) -> "Element":
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    with parsing(source.name, "XML"):
        try:
            return fromstring(source.text().strip("\ufeff \t\r\n\x1a"))
        except DefusedXmlException:
            raise InputError(
                f"{source.name}: it declares XML entities, which could fill the memory or read "
                "other files. Write their text out, and remove the declarations."
            ) from None
