"""Turns the bytes of a mail into a Message. Nothing here touches the index or a source."""
