"""Extracts the text or the picture from an attached file."""
