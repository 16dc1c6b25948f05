"""JMAP (RFC 8620 and 8621)."""
