"""Brings the index up to date: the diff, the mirror of a server, attachment text and vectors."""
