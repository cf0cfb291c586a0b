"""A UIMA CAS, as XMI or JSON. Its type system is not needed: each annotation names its type."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from cilner.formats.record import Record
from cilner.formats.shapes.fields import Context, Json
from cilner.formats.source import parsing
from cilner.formats.spans.items import integer
from cilner.formats.spans.marks import Marks
from cilner.formats.tools.layers import Annotation, labelled
from cilner.text.utf16 import Utf16Offsets

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

STRUCTURES = "%FEATURE_STRUCTURES"
ROOT = re.compile(r"<(?:\w+:)?XMI\b")
_RELATION_ENDS = {"Governor", "Dependent", "@Governor", "@Dependent"}


def is_cas(record: Json) -> bool:
    return STRUCTURES in record or "_views" in record


def cas_of(root: "Element") -> Json:
    """An XMI document in the shape of a JSON CAS."""
    structures = []
    for element in root:
        package, _, name = element.tag.rpartition("}")
        package = package.partition("///")[2].removesuffix(".ecore").replace("/", ".")
        fields: Json = {key: value for key, value in element.attrib.items() if key[0] != "{"}
        for tag, values in groupby(element, lambda child: child.tag):  # a feature with several
            fields[tag] = [value.text for value in values]
        fields["%ID"] = next((v for k, v in element.attrib.items() if k.endswith("}id")), None)
        fields["@sofa"] = fields.pop("sofa", None)
        package = package.removeprefix("uima.noNamespace")
        structures.append(fields | {"%TYPE": f"{package}.{name}".lstrip(".")})
    return {STRUCTURES: structures}


def read_cas(cas: Json, context: Context) -> Iterator[Record]:
    """Each view's text is a document."""
    with parsing(context.place, "UIMA"):
        structures = context.objects_in({STRUCTURES: _structures(cas)}, STRUCTURES)
    sofas = [each for each in structures if isinstance(each.get("sofaString"), str)]
    if not sofas:
        raise context.error("the CAS holds no text. Export it with its text as a sofaString.")
    title = next((each["documentTitle"] for each in structures if "documentTitle" in each), None)
    for sofa in sofas:
        own = (s for s in structures if "end" in s and str(s.get("@sofa")) == str(sofa.get("%ID")))
        annotations = [_annotation(s, context) for s in own if _RELATION_ENDS.isdisjoint(s)]
        marks = Marks(sofa["sofaString"], context)
        convert = Utf16Offsets(sofa["sofaString"]).from_utf16
        marks.add(
            {"start": convert(each.start), "end": convert(each.end), "label": label}
            for each, label in labelled(annotations, context)
        )
        yield marks.record(id=title)


def _structures(cas: Json) -> Any:
    """WebAnno and early INCEpTION wrote a CAS by view and type, and apart what others refer to."""
    if STRUCTURES in cas:
        return cas[STRUCTURES]
    shared = [{"%ID": key, **each} for key, each in cas.get("_referenced_fss", {}).items()]
    listed = [
        {"_type": name, **each}
        for view in cas["_views"].values()
        for name, members in view.items()
        for each in members
        if isinstance(each, dict)
    ]
    return [s | {"%TYPE": s.pop("_type"), "@sofa": s.pop("sofa", None)} for s in shared + listed]


def _annotation(structure: Json, context: Context) -> Annotation:
    start, end = integer(structure.get("begin", 0)), integer(structure["end"])
    if start is None or end is None:
        raise context.error(f"annotation {structure.get('%ID')} has no offsets. Export it again.")
    features: dict[str, Any] = {k: v for k, v in structure.items() if k[:1] not in "%@#"}
    return Annotation(str(structure.get("%TYPE")), start, end, features)
