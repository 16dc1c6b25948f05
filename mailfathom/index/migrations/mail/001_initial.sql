-- What is costly to get back: downloaded mail, where each download stands, and our drafts.

CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    settings TEXT NOT NULL,             -- when they change, the server is listed again
    revision INTEGER NOT NULL,          -- the index's cursor: another one after each change
    folders TEXT NOT NULL DEFAULT '[]',
    is_listed INTEGER NOT NULL DEFAULT 0,
    synced_at INTEGER NOT NULL DEFAULT 0,
    paused_until INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE cursors (
    account TEXT NOT NULL,
    feed TEXT NOT NULL,
    cursor TEXT,
    PRIMARY KEY (account, feed)
) WITHOUT ROWID;

-- As sources.Entry. One whose stamp has no row in `mails` is still to be downloaded.
CREATE TABLE entries (
    account TEXT NOT NULL,
    feed TEXT NOT NULL,
    key TEXT NOT NULL,
    stamp TEXT NOT NULL,
    folders TEXT NOT NULL,
    size INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    keywords TEXT NOT NULL,
    arrived_at INTEGER,
    remote_id TEXT NOT NULL,
    is_held INTEGER NOT NULL,
    PRIMARY KEY (account, feed, key)
) WITHOUT ROWID;
CREATE INDEX entries_by_stamp ON entries (account, stamp);
CREATE INDEX entries_wanted ON entries (account, arrived_at DESC) WHERE NOT is_held;

CREATE TABLE mails (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    stamp TEXT NOT NULL,
    is_partial INTEGER NOT NULL,
    raw BLOB NOT NULL,                  -- zstd
    UNIQUE (account, stamp, is_partial)
);

-- For providers that limit a day's downloads.
CREATE TABLE downloads (
    account TEXT NOT NULL,
    hour INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (account, hour)
) WITHOUT ROWID;

CREATE TABLE drafts (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    place TEXT NOT NULL,                -- how its account finds it again
    message_id TEXT NOT NULL,
    digest TEXT NOT NULL,               -- of its content, to tell whether it has been edited
    request TEXT NOT NULL               -- the arguments that made it, as JSON
) WITHOUT ROWID;
