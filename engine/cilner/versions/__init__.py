"""The history of versions, and which one is accepted."""

from cilner.versions.history import Version as Version
from cilner.versions.pruning import USUALLY_KEPT as USUALLY_KEPT, Pruning as Pruning
