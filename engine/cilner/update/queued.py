"""How much text was checked for a type in the editor, which serves it from the queue."""

from cilner.documents.changelog import CHECKED_RANGES
from cilner.documents.database import Database
from cilner.documents.holdout import IS_HELD_OUT
from cilner.documents.sources import EDITOR
from cilner.documents.types import EntityType


def count_editor_checks(database: Database, entity_type: EntityType) -> int:
    """The checks in training text."""
    ((count,),) = database.rows(
        f"""select count(*) from entries
        cross join ({CHECKED_RANGES}) checked on checked.entry_id = entries.id
        cross join documents on documents.id = document_id
        where source_id = (select id from sources where name = ?) and not {IS_HELD_OUT}""",
        [entity_type.id, EDITOR],
    )
    return int(count)
