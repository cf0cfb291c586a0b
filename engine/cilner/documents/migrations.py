"""The database's tables, as the steps that build them. A format version is a count of steps.

To change the format, append a step. Never edit one that has been released.
"""

from collections.abc import Callable
from functools import partial

from sqlite_utils import Database

_FIRST_TABLES = """
create table settings (key text primary key, value text not null);

-- One import, one Label Studio project, or the editor.
create table sources (
    id integer primary key,
    name text not null unique,
    kind text not null,
    digest blob,
    changed_at text not null
);

create table types (
    id integer primary key autoincrement,
    name text not null,
    folded_name text not null unique,
    description text not null default '',
    colour text not null,
    hotkey text,
    terms text not null default '[]',
    parent_id integer references types on delete set null,
    retired integer not null default 0,
    -- The revision at which its meaning last changed. An older version must learn it afresh.
    redefined integer not null default 0,
    source_id integer references sources on delete set null
);

-- `key` hashes the normalised text, so near-copies share it.
create table documents (
    id integer primary key autoincrement,
    digest blob not null unique,
    key integer not null,
    text text not null
);
create index documents_by_key on documents (key);

-- What one source said about one document at one time.
create table entries (
    id integer primary key autoincrement,
    document_id integer not null references documents,
    source_id integer not null references sources,
    revision integer not null,
    digest blob,
    ref text,
    author text,
    time text,
    passthrough text
);
create index entries_by_document on entries (document_id);
create index entries_by_revision on entries (revision);
create index entries_by_source on entries (source_id, ref);

create table marks (
    entry_id integer not null references entries on delete cascade,
    start integer not null,
    end integer not null,
    type_id integer not null references types,
    kind text not null check (kind in ('entity', 'rejected', 'unsure')),
    primary key (entry_id, start, end, type_id, kind)
) without rowid;
create index marks_by_type on marks (type_id, kind);

-- Thousands of checks share one set of types.
create table type_sets (id integer primary key, type_ids text not null);
create unique index type_sets_by_types on type_sets (type_ids);
create table checks (
    entry_id integer not null references entries on delete cascade,
    start integer not null,
    end integer not null,
    type_set_id integer not null references type_sets,
    primary key (entry_id, start, end, type_set_id)
) without rowid;

-- Text that wants another look for a type, since the type was redefined, merged or split.
create table sent_back (
    document_id integer not null references documents on delete cascade,
    type_id integer not null references types on delete cascade,
    start integer not null,
    end integer not null,
    primary key (document_id, type_id, start, end)
) without rowid;

-- A guess was made by one of the project's versions, or came in an entry.
create table guesses (
    document_id integer not null references documents on delete cascade,
    entry_id integer references entries on delete cascade,
    version integer,
    start integer not null,
    end integer not null,
    type_id integer not null references types on delete cascade,
    score real not null
);
create index guesses_by_document on guesses (document_id);
create index guesses_by_entry on guesses (entry_id);

-- A key with an entry came with --test, and leaves with it. One drawn by its hash stays for ever.
create table held_out (key integer not null, entry_id integer references entries on delete cascade);
create index held_out_by_key on held_out (key);
create index held_out_by_entry on held_out (entry_id);

create table versions (
    number integer primary key autoincrement,
    parent integer,
    revision integer not null,
    created_at text not null,
    method text not null,
    type_ids text not null,
    details text not null,
    files text not null,
    accepted_at text,
    accepted_by text,
    discarded integer not null default 0
)
"""

# A table that refers to a document cascades from it, so that removing a source leaves no text.
_SECOND_TABLES = """
-- What a type was called before it was renamed.
create table former_names (
    folded_name text primary key,
    name text not null,
    type_id integer not null references types on delete cascade
) without rowid;
alter table types add column merged_into integer references types on delete set null;

-- A merge, split or redefinition. `undone` is the revision at which it was taken back.
create table type_changes (
    id integer primary key autoincrement,
    verb text not null check (verb in ('merge', 'split', 'redefine')),
    type_ids text not null,
    synonym integer not null default 0,
    revision integer not null,
    made_at text not null,
    undone integer,
    -- A JSON list of [type_id, column, before, after].
    settings text not null default '[]',
    entry_ids text not null default '[]',
    -- Whether an entry that it changed has been withdrawn since.
    lost_entries integer not null default 0
);
alter table sent_back add column change_id integer references type_changes;

-- What such a change added to entries, or took from them.
create table changed_marks (
    entry_id integer not null references entries on delete cascade,
    start integer not null,
    end integer not null,
    type_id integer not null references types on delete cascade,
    kind text not null,
    change_id integer not null references type_changes,
    added integer not null,
    primary key (entry_id, start, end, type_id, kind, change_id, added)
) without rowid;
create table changed_checks (
    entry_id integer not null references entries on delete cascade,
    start integer not null,
    end integer not null,
    type_id integer not null references types on delete cascade,
    change_id integer not null references type_changes,
    added integer not null,
    primary key (entry_id, start, end, type_id, change_id, added)
) without rowid;

-- How many of a type's marks and checks, said at one revision, were withdrawn at another.
create table withdrawals (
    type_id integer not null references types on delete cascade,
    said integer not null,
    withdrawn integer not null,
    count integer not null
);
-- Set once an entry stands in for one that was withdrawn: the revision of the older.
alter table entries add column first_revision integer;

-- Audited text is held out: a whole document by its key, and a passage of one by its range.
alter table held_out add column audited_id integer references documents on delete cascade;
create index held_out_by_audited on held_out (audited_id);
create table held_out_passages (
    document_id integer not null references documents on delete cascade,
    start integer not null,
    end integer not null,
    primary key (document_id, start, end)
) without rowid;

-- Entries without marks, from a tool that writes a text alike whether or not anyone opened it.
create table blank_entries (entry_id integer primary key references entries on delete cascade);

create table comments (
    document_id integer not null references documents on delete cascade,
    start integer not null,
    end integer not null,
    text text not null,
    flagged integer not null,
    primary key (document_id, start, end)
) without rowid;

-- `key` is the phrase as it is matched.
create table rules (
    id integer primary key autoincrement,
    type_id integer not null references types on delete cascade,
    action text not null check (action in ('always', 'never')),
    phrase text not null,
    match_case integer not null,
    key text not null,
    unique (type_id, key, match_case)
);

-- One model's candidates for each document, as JSON lists of [start, end, type_id, score].
create table passes (
    id integer primary key autoincrement,
    model text not null,
    floors text not null,
    used integer not null default 0
);
create table predictions (
    document_id integer not null references documents on delete cascade,
    pass_id integer not null references passes on delete cascade,
    candidates text not null,
    primary key (document_id, pass_id)
) without rowid;

-- The list of mentions, derived from marks, predictions and rules. It is up to date for the
-- documents in `listed`. A text is listed once for each entry that gave it an id or meta.
create table listed (document_id integer primary key references documents on delete cascade);
create trigger unlist_on_insert after insert on entries
    begin delete from listed where document_id = new.document_id; end;
create trigger unlist_on_delete after delete on entries
    begin delete from listed where document_id = old.document_id; end;
create table mentions (
    type_id integer not null references types on delete cascade,
    form text not null,
    text text not null,
    entry_id integer not null references entries on delete cascade,
    start integer not null,
    end integer not null,
    document_id integer not null,
    source text not null check (source in ('person', 'model', 'rule')),
    score real,
    primary key (type_id, form, text, entry_id, start, end)
) without rowid;
create index mentions_by_entry on mentions (entry_id);
create table meta_values (
    entry_id integer not null references entries on delete cascade,
    key text not null,
    value text not null,
    primary key (entry_id, key)
) without rowid;
create index meta_values_by_key on meta_values (key, value);

-- The passages that were drawn to audit a type, in the order in which they are to be checked.
create table audit_passages (
    id integer primary key,
    document_id integer not null references documents on delete cascade,
    start integer not null,
    end integer not null,
    type_id integer not null references types on delete cascade,
    unique (document_id, start, type_id)
);
-- Every passage's chance of having been drawn for a type, as (document id, start, chance) records.
create table audit_chances (
    type_id integer primary key references types on delete cascade,
    chances blob not null
);
"""


def _run(statements: str, db: Database) -> None:
    # executescript would commit the migration's transaction.
    for statement in statements.split(";\n"):
        db.execute(statement)


MIGRATIONS: list[Callable[[Database], None]] = [
    partial(_run, _FIRST_TABLES),
    partial(_run, _SECOND_TABLES),
]
