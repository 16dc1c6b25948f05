-- The address in List-Unsubscribe. It is kept here, since scans of `messages` must stay quick.
ALTER TABLE bodies ADD COLUMN unsubscribe TEXT NOT NULL DEFAULT '';

-- What each mail says about an event. Mails about the same event have the same series_key.
CREATE TABLE events (
    message INTEGER NOT NULL,
    series_key INTEGER NOT NULL,
    first INTEGER NOT NULL,             -- when its first repeat starts, or 0
    last INTEGER NOT NULL,              -- when its last repeat ends, or 0
    event BLOB NOT NULL                 -- records.pack_event
);
CREATE INDEX events_by_message ON events (message);
CREATE INDEX events_by_series ON events (series_key);
