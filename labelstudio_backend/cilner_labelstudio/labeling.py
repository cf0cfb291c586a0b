"""Reading and extending a labeling config: the XML that lays out a Label Studio project."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from defusedxml import ElementTree

from cilner_labelstudio.errors import ConfigError

BLANK_CONFIG = """<View>
  <Labels name="label" toName="text">
  </Labels>
  <Text name="text" value="$text"/>
</View>"""

_VARIABLE = re.compile(r"\$([\w.-]+)")
_START_TAG = re.compile(rb"""<([^\s/>]+)(?:"[^"]*"|'[^']*'|[^"'>])*?(/?)>""")
_REMEDY = (
    'Under Settings > Labeling Interface, give it <Labels name="label" toName="text"> '
    'and <Text name="text" value="$text"/>.'
)


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    """What annotations store: the alias where there is one."""
    shown: str
    control: str


@dataclass(frozen=True, slots=True)
class Config:
    """The first text that a config offers labels for."""

    text_name: str
    data_key: str
    controls: tuple[str, ...]
    labels: tuple[Label, ...]
    variables: tuple[str, ...]
    """Every key that the config expects in a task's data."""
    other_texts: tuple[str, ...]

    def text_of(self, data: Mapping[str, Any]) -> str | None:
        found: Any = data.get(self.data_key)
        if found is None and "." in self.data_key:
            found = data
            for key in self.data_key.split("."):
                found = found.get(key) if isinstance(found, dict) else None
        if found is None:
            # The key of a text file that was uploaded before the project had a config.
            found = data.get("$undefined$")
        return str(found) if type(found) in (str, int, float) else None

    def data_for(self, text: str) -> dict[str, Any]:
        """Task data that Label Studio will accept: every variable has a value."""
        data: dict[str, Any] = {}
        for variable in sorted(self.variables, key=len, reverse=True):
            *path, last = variable.split(".")
            inner = data
            for key in path:
                inner = inner.setdefault(key, {})
            inner.setdefault(last, text if variable == self.data_key else "")
        return data


@lru_cache(maxsize=16)
def parse_config(xml: str) -> Config:
    try:
        root = ElementTree.fromstring(xml, forbid_dtd=True)
    except (ElementTree.ParseError, ValueError) as error:
        raise ConfigError(f"The labeling config is not plain XML ({error}). {_REMEDY}") from None
    by_name = {element.get("name"): element for element in root.iter() if element.get("name")}
    pairs = [
        (control, by_name[target])
        for control in root.iter()
        if control.tag.endswith("Labels") and control.get("name")
        for target in map(str.strip, control.get("toName", "").split(","))
        if target in by_name
    ]
    usable = [(control, text) for control, text in pairs if not _fault(control, text)]
    if not usable:
        cause = _fault(*pairs[0]) if pairs else "it has no <Labels> tag that points at a <Text>"
        raise ConfigError(f"The labeling config has no text labels: {cause}. {_REMEDY}")
    first = usable[0][1]
    controls = [control for control, text in usable if text is first]
    values = (element.get("value", "") for element in root.iter())
    return Config(
        first.attrib["name"],
        first.attrib["value"].strip().removeprefix("$"),
        tuple(control.attrib["name"] for control in controls),
        tuple(
            Label(label.get("alias") or shown, shown, control.attrib["name"])
            for control in controls
            for label in control.iter("Label")
            if (shown := label.get("value"))
        ),
        tuple(dict.fromkeys(name for value in values for name in _VARIABLE.findall(value))),
        tuple(dict.fromkeys(text.attrib["name"] for _, text in usable if text is not first)),
    )


def add_labels(xml: str, labels: Iterable[tuple[str, str]]) -> str:
    """Adds (name, colour) pairs at the end of the first <Labels> tag. No other byte changes."""
    tags = [f"<Label value={quoteattr(name)} background={quoteattr(c)}/>" for name, c in labels]
    if not tags:
        return xml
    source = xml.encode()
    start, end = _locate(source, parse_config(xml).controls[0])
    opening = _START_TAG.match(source, start)
    if opening and opening[2]:
        source = source[: opening.end() - 2] + b"></Labels>" + source[opening.end() :]
        end = opening.end() - 1
    before, after = source[:end].decode(), source[end:].decode()
    margin = before[len(before.rstrip()) :]
    gap = f"{margin}  " if "\n" in margin else ""
    return before.rstrip() + "".join(gap + tag for tag in tags) + margin + after


def _fault(control: Element, text: Element) -> str | None:
    if (control.tag, text.tag) != ("Labels", "Text"):
        return f"it marks <{text.tag}> with <{control.tag}>, whose offsets are not a text's"
    if text.get("valueType", "text").lower() != "text":
        return "its <Text> is fetched from a URL, and cilner reads only text that is in the task"
    if not _VARIABLE.fullmatch(text.get("value", "").strip()):
        return "the value of its <Text> is not one $variable"
    return None


def _locate(source: bytes, control: str) -> tuple[int, int]:
    """Where a control's start tag and end tag begin."""
    parser = expat.ParserCreate("utf-8")
    opened: list[tuple[str | None, int]] = []
    places = {}

    def on_end(tag: str) -> None:
        name, start = opened.pop()
        places[tag, name] = start, parser.CurrentByteIndex

    parser.StartElementHandler = lambda _, attributes: opened.append(
        (attributes.get("name"), parser.CurrentByteIndex)
    )
    parser.EndElementHandler = on_end
    parser.Parse(source, True)
    return places["Labels", control]
