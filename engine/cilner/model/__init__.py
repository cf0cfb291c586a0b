"""What a version is made of, and how it turns texts into scored spans."""

from cilner.model.bundle import Manifest as Manifest
from cilner.model.decode import (
    Ancestors as Ancestors,
    cross as cross,
    decode_flat as decode_flat,
    find_ancestors as find_ancestors,
)
from cilner.model.tagger import Tagger as Tagger
