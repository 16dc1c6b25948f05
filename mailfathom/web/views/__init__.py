"""Each view asks the mailbox, and hands the answer to a template."""
