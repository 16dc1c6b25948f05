-- The digests of the parts that stored_id does not cover. NULL until the mail is derived again.
ALTER TABLE messages ADD COLUMN parts BLOB;
-- The stored_id that this mail would have, had a different mail not taken it first.
ALTER TABLE messages ADD COLUMN variant_of TEXT;
CREATE INDEX messages_by_variant_of ON messages (variant_of) WHERE variant_of IS NOT NULL;

-- Ids that an earlier release gave to mail that now has another.
CREATE TABLE former_ids (stored_id TEXT PRIMARY KEY, message INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO meta SELECT 'first_row_of_version_2', coalesce(max(id), 0) + 1 FROM messages;

-- An int64 for each block at an edge of the text, and the blocks that have been learnt.
ALTER TABLE messages ADD COLUMN edge_keys BLOB NOT NULL DEFAULT x'';
CREATE TABLE boilerplate (key INTEGER PRIMARY KEY, voice INTEGER NOT NULL);

ALTER TABLE attachments ADD COLUMN is_inline INTEGER NOT NULL DEFAULT 0;

-- The key of the address without its +tag.
ALTER TABLE people ADD COLUMN mailbox_key INTEGER NOT NULL DEFAULT 0;
UPDATE people SET mailbox_key = address_key;

-- Each int32 was person * 4 + Field, and becomes person * 8 + Field.
UPDATE recipients SET packed = with_wider_fields(packed);

-- The pipeline that had derived all of the account's mail when its last sync ended.
ALTER TABLE accounts ADD COLUMN pipeline INTEGER;
UPDATE accounts SET pipeline = 1;
