"""mail.db, which holds what cannot be derived again: downloaded mail, and our drafts."""
