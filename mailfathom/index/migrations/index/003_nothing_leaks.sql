-- What the source is known not to show, as sentences, one to a line.
ALTER TABLE accounts ADD COLUMN notices TEXT NOT NULL DEFAULT '';

-- Messages whose copies differ in their files or recipients, so that they hold something of each.
CREATE TABLE merged_messages (
    message INTEGER PRIMARY KEY,
    request INTEGER                     -- A random number while it has to be derived again.
);

-- Every copy is read once more, to find those that differ.
UPDATE locations SET stamp = '' WHERE message IN (
    SELECT message FROM locations GROUP BY message HAVING count(*) > 1
);
UPDATE feeds SET cursor = NULL;
