"""The text, or the picture, in an attached file."""
