"""Turns filters into a selection of mail."""
