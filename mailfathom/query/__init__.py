"""Answers questions from a snapshot of the index."""
