"""The two SQLite databases. No other package knows how mail is stored."""
