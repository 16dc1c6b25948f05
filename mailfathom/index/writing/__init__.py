"""Everything that changes index.db. `IndexWriter` is the way in."""
