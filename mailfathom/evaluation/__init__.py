"""Scores search on labelled queries."""
