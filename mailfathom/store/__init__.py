"""index.db: its schema, and all the SQL that reads and writes it."""
