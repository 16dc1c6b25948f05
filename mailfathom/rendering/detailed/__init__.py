"""The detailed JSON of each result."""
