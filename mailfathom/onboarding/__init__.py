"""From an empty machine to a connected assistant: finding mail, clients, and what is wrong."""
