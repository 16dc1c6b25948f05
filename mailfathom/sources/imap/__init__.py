"""IMAP (RFC 3501), with CONDSTORE, IDLE and Gmail's extensions."""
