"""Brings mail into the index: sync first, so that it is searchable, and then the slow work."""
