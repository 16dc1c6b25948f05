"""`Mailbox`, which takes typed requests and gives typed results. Every front end calls it."""
