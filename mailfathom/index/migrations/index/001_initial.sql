-- Ids with AUTOINCREMENT are never reused, so a reader can follow a table by its largest id.
-- A *_key is a 64-bit hash (mail/ids.py).

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    settings TEXT,                      -- when they change, the account is listed again
    matched_exclusions TEXT NOT NULL DEFAULT '[]',
    synced_at INTEGER,                  -- when the last sync without a problem ended
    problem TEXT,
    complete_since INTEGER              -- of a remote account: all mail from then on is here
) WITHOUT ROWID;

CREATE TABLE feeds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    cursor TEXT,
    UNIQUE (account, name)
);

CREATE TABLE folders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    path TEXT NOT NULL,
    role TEXT NOT NULL,
    synced_at INTEGER,
    is_stale INTEGER NOT NULL DEFAULT 0,
    UNIQUE (account, path)
);

-- A row is never updated: a change of flags replaces it.
CREATE TABLE locations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    message INTEGER NOT NULL,
    folder INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    keywords TEXT NOT NULL,             -- one a line
    feed INTEGER NOT NULL,
    key TEXT NOT NULL,
    stamp TEXT NOT NULL,                -- '' asks the next sync to read the mail again
    size INTEGER NOT NULL,
    remote_id TEXT NOT NULL
);
CREATE INDEX locations_by_key ON locations (feed, key);
CREATE INDEX locations_by_message ON locations (message);

-- Entries that were read but not indexed: they failed, or are in an excluded folder.
CREATE TABLE skipped (
    feed INTEGER NOT NULL,
    key TEXT NOT NULL,
    stamp TEXT NOT NULL,
    problem TEXT,
    excluded_id TEXT,                   -- this entry is in an excluded folder
    withheld_id TEXT,                   -- this entry is elsewhere, but the same message
    PRIMARY KEY (feed, key)
) WITHOUT ROWID;
CREATE INDEX skipped_by_excluded_id ON skipped (excluded_id) WHERE excluded_id IS NOT NULL;

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    received_at INTEGER NOT NULL,       -- 0 if undated
    copy_key INTEGER NOT NULL,
    thread INTEGER NOT NULL,            -- the key of the root reference
    sender INTEGER NOT NULL,
    topic_key INTEGER NOT NULL,         -- of the subject without "Re:"; 0 if that is empty
    internet_key INTEGER NOT NULL,
    parent_key INTEGER NOT NULL,
    traits INTEGER NOT NULL,            -- records.Trait
    pipeline INTEGER NOT NULL,
    stored_id TEXT NOT NULL UNIQUE,
    sent_at INTEGER,
    internet_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    folded_subject TEXT                 -- only if it is not ASCII, whose case LIKE ignores
);
CREATE INDEX messages_by_thread ON messages (thread);

-- The thread of each reference that is not a root, whether or not we hold that mail.
CREATE TABLE thread_references (key INTEGER PRIMARY KEY, thread INTEGER NOT NULL);
CREATE INDEX thread_references_by_thread ON thread_references (thread);

CREATE TABLE bodies (
    message INTEGER PRIMARY KEY,
    body BLOB NOT NULL                  -- records.pack_body
);

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    address_key INTEGER NOT NULL,
    domain_key INTEGER NOT NULL,
    is_robot INTEGER NOT NULL,
    address TEXT NOT NULL,
    name TEXT NOT NULL,
    words TEXT NOT NULL                 -- of both, folded, with a space around each
);
CREATE INDEX people_by_address ON people (address_key);

-- One row a message, since a row a recipient would be most of the rows in the index.
CREATE TABLE recipients (
    message INTEGER PRIMARY KEY,
    packed BLOB NOT NULL                -- for each, an int32: person * 4 + Field
);

-- Text is folded before it gets here (mail/folding.py). `lead` repeats the first words of `own`,
-- where a mail says what it is about, so that they can weigh more.
CREATE VIRTUAL TABLE message_words USING fts5 (
    subject, sender, recipients, own, quoted, file_names, lead,
    tokenize = 'porter ascii', content = '', contentless_delete = 1
);
INSERT INTO message_words (message_words, rank) VALUES ('hashsize', 33554432), ('automerge', 12);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (message_words, row);

CREATE TABLE attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    message INTEGER NOT NULL,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',   -- or 'read', or 'unreadable'
    UNIQUE (message, position)
);
CREATE INDEX attachments_pending ON attachments (message) WHERE state = 'pending';

CREATE TABLE attachment_texts (attachment INTEGER PRIMARY KEY, text BLOB NOT NULL);

CREATE VIRTUAL TABLE attachment_words USING fts5 (
    name, text, tokenize = 'porter ascii', content = '', contentless_delete = 1
);

-- Messages that still need their first passage embedded (stage 0), or the others (stage 1).
CREATE TABLE backlog (
    message INTEGER PRIMARY KEY,
    stage INTEGER NOT NULL,
    received_at INTEGER NOT NULL
);
CREATE INDEX backlog_in_order ON backlog (stage, received_at DESC);

-- The vec0 table `vectors`, made when the model is known, has a row for each of these.
CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, text_key INTEGER NOT NULL UNIQUE);

CREATE TABLE message_passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    message INTEGER NOT NULL,
    position INTEGER NOT NULL,
    passage INTEGER NOT NULL
);
CREATE INDEX message_passages_by_message ON message_passages (message);

INSERT INTO meta VALUES ('born', random());
