"""Add entity types to an NER model by marking only the new ones."""

from typing import TYPE_CHECKING

from cilner.about import __version__
from cilner.data import Check, Document, Span, whole_text as whole_text
from cilner.errors import (
    BusyError as BusyError,
    Cancelled,
    CilnerError,
    InputError as InputError,
    ModelError as ModelError,
    NothingToLearnError as NothingToLearnError,
    ProjectError as ProjectError,
    explain_disk_errors as explain_disk_errors,
)
from cilner.lazy import lazy_exports
from cilner.progress import (
    OnProgress as OnProgress,
    Progress,
    Stage as Stage,
    ignore_progress as ignore_progress,
)

if TYPE_CHECKING:
    from cilner.backup import UNSAVED as UNSAVED, Backup as Backup
    from cilner.project import DATABASE as DATABASE, Project
    from cilner.user import user_folder as user_folder
else:
    # spaCy imports this package whenever anyone makes a pipeline, so the store loads on demand.
    __getattr__ = lazy_exports(
        __name__,
        {
            "backup": ["Backup", "UNSAVED"],
            "project": ["DATABASE", "Project"],
            "user": ["user_folder"],
        },
    )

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
