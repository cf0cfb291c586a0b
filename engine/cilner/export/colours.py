"""The types' colours in displaCy."""

import re

from spacy.util import registry

from cilner.model.bundle import Manifest

# displaCy writes in black, which cannot be read on anything darker.
DARKEST = 130
# One table for all components, so that the model loaded last has its way.
_COLOURS: dict[str, str] = {}


def show_in_displacy(manifest: Manifest) -> None:
    """Makes the project's colours displaCy's defaults. Its `colors` option still wins."""
    colours = {
        row.name: _behind_black_text(row.colour)
        for row in manifest.rows
        if not row.retired and re.fullmatch(r"#[0-9a-fA-F]{6}", row.colour)
    }
    _COLOURS.update(colours)
    registry.displacy_colors.register("cilner", func=_COLOURS.copy)


def _behind_black_text(colour: str) -> str:
    red, green, blue = channels = bytes.fromhex(colour[1:])
    if 0.3 * red + 0.59 * green + 0.11 * blue >= DARKEST:
        return colour
    return "#" + bytes((channel + 255) // 2 for channel in channels).hex()
