"""From the bytes of a mail to a Message. Nothing here touches the index or a source."""
