"""Finding a person's mail, and checking that everything works."""
