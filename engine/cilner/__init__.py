"""Add entity types to an NER model by marking only the new ones."""

from typing import TYPE_CHECKING, Any

from cilner.about import __version__
from cilner.data import Check, Document, Span
from cilner.errors import Cancelled, CilnerError
from cilner.progress import Progress

if TYPE_CHECKING:
    from cilner.project import Project

__all__ = [
    "Cancelled",
    "Check",
    "CilnerError",
    "Document",
    "Progress",
    "Project",
    "Span",
    "__version__",
]


def __getattr__(name: str) -> Any:
    # spaCy imports this package whenever anyone makes a pipeline, so the store loads on demand.
    if name == "Project":
        from cilner.project import Project

        return Project
    raise AttributeError(f"module 'cilner' has no attribute '{name}'")
