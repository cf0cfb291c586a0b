"""INCEpTION's layers, of which only some hold entities. WebAnno TSV and UIMA CAS share this."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from cilner.formats.names import plain_name
from cilner.formats.options import Note
from cilner.formats.record import excerpt
from cilner.formats.shapes.fields import Context
from cilner.formats.spans.fields import Unreadable, find_label, first_string

# The tool's own layers for words, sentences, grammar and layout.
_BUILT_IN = re.compile(
    r"uima\..*|.*\.(?:dkpro\.core\.api|webanno\.api|ukp\.inception)\.(?!ner\.).*"
    r"|.*\.(?:syntax|textspan|structured)\..*|(?:.*\.)?(?:Token|Sentence|Paragraph|Lemma|POS)"
    r"|DocumentMetaData|TagsetDescription|Stem|MorphologicalFeatures|POS_\w+|Coreference\w+"
)
_GENERAL = ("NamedEntity", "Entity", "Span")


class Annotation(NamedTuple):
    layer: str
    """Its full name, such as webanno.custom.Drug."""
    start: int
    end: int
    features: dict[str, Any]


def labelled(annotations: Sequence[Annotation], context: Context) -> list[tuple[Annotation, Any]]:
    """Those that are entities, each with its label. A layer without values is itself the type."""
    options = context.options
    asked = {plain_name(name) for name in options.span_columns or ()}
    by_layer: defaultdict[str, list[Annotation]] = defaultdict(list)
    for annotation in () if options.texts_only else annotations:
        by_layer[annotation.layer].append(annotation)
    found = []
    for layer, members in by_layer.items():
        short = layer.rpartition(".")[2]
        if not (asked & {layer.casefold(), short.casefold()} if asked else _is_entity(layer)):
            if _is_entity(layer):
                context.skip(f"the layer {excerpt(short)} was not asked for")
            continue
        feature = _label_feature(short, members, context)
        fixed = None if feature else options.label or (None if short in _GENERAL else short)
        found += [(each, each.features.get(feature or "", fixed)) for each in members]
        if options.explain:
            role = f"with the label in {excerpt(feature)}" if feature else "which is their type"
            message = f"marks are in the layer {excerpt(short)}, {role}"
            context.on_note(Note(context.place, "read", message))
    return sorted(found, key=lambda pair: pair[0][1:3])


def _is_entity(layer: str) -> bool:
    return not _BUILT_IN.fullmatch(layer)


def _label_feature(layer: str, members: Sequence[Annotation], context: Context) -> str | None:
    features = [member.features for member in members]
    names = list(
        dict.fromkeys(
            name
            for each in features
            for name, value in each.items()
            if (word := first_string(value))
            and word not in ("true", "false")
            and not word.isdecimal()
        )
    )
    if "value" in names and not context.options.label_column:
        return "value"
    try:
        return find_label(features, names, context.options)
    except Unreadable as problem:
        raise context.error(f"in the layer {excerpt(layer)}, ", problem.message, ".") from None
