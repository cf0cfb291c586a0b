"""Which documents are kept from training, so that scores are honest and stay comparable."""

import hashlib
import unicodedata

from sqlite_utils import Database

SMALLEST_IMPORT_TO_DRAW_FROM = 100
HELD_OUT_ONE_IN = 10
KEYS = 2**63

IS_HELD_OUT = "exists (select 1 from held_out where held_out.key = documents.key)"


def text_key(text: str) -> int:
    """A hash that texts share if they differ only in case, spacing or Unicode form."""
    normalised = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return int.from_bytes(hashlib.blake2b(normalised.encode(), digest_size=8).digest()) % KEYS


def draw_held_out(db: Database, first_new_id: int) -> None:
    """Holds out at most a tenth of the documents from this id on, by the hash of their text.

    Text that the project already had, in any spelling, may have been trained on. It is passed over.
    """
    new, held = db.execute(
        f"select count(*), total({IS_HELD_OUT}) from documents where id >= ?", [first_new_id]
    ).fetchone()
    if new < SMALLEST_IMPORT_TO_DRAW_FROM:
        return
    db.execute(
        f"""insert into held_out (key) select key from (
            select key, sum(count(*)) over (order by key) as drawn from documents
            where key < ? and not {IS_HELD_OUT} group by key having min(id) >= ?
        ) where drawn <= ?""",
        [KEYS // HELD_OUT_ONE_IN, first_new_id, new // HELD_OUT_ONE_IN - held],
    )
