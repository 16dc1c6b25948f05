"""The only code that writes outside the index: drafts, tags and export. Nothing sends."""
