-- Ranges of 16,384 rows as arrays, which a large index loads from (index/blocks.py). The triggers
-- drop a block as soon as one of its rows changes. Apart from a message's thread, what a block
-- holds is never updated in place: its row is deleted, and inserted again.
CREATE TABLE blocks (
    source TEXT NOT NULL,               -- the table whose ids the range is of
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    arrays BLOB NOT NULL,
    PRIMARY KEY (source, number, name)
);

CREATE TRIGGER message_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM blocks WHERE source = 'messages' AND number = old.id / 16384;
END;
CREATE TRIGGER thread_changed AFTER UPDATE OF thread ON messages BEGIN
    DELETE FROM blocks WHERE source = 'messages' AND number = old.id / 16384 AND name = 'thread';
END;
CREATE TRIGGER location_deleted AFTER DELETE ON locations BEGIN
    DELETE FROM blocks WHERE source = 'locations' AND number = old.id / 16384;
END;
CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
    DELETE FROM blocks WHERE source = 'passages' AND number = old.id / 16384;
END;
CREATE TRIGGER link_deleted AFTER DELETE ON message_passages BEGIN
    DELETE FROM blocks WHERE source = 'message_passages' AND number = old.id / 16384;
END;
