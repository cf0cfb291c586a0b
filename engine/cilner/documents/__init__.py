"""The project store: types, documents, and what people and models said about them."""

from cilner.documents.comments import Comment as Comment
from cilner.documents.importing import ImportReport as ImportReport
from cilner.documents.sampling import Passage as Passage, take_turns as take_turns, up_to as up_to
from cilner.documents.sources import (
    EDITOR as EDITOR,
    Removal as Removal,
    SourceSummary as SourceSummary,
)
from cilner.documents.stored import Entry as Entry, StoredDocument as StoredDocument
from cilner.documents.types import (
    HOTKEYS as HOTKEYS,
    PALETTE as PALETTE,
    EntityType as EntityType,
    fold as fold,
)
from cilner.documents.undoing import TypeChange as TypeChange
