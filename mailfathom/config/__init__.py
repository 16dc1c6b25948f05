"""Reads and edits config.toml."""
