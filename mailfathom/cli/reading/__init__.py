"""The commands that read mail. Each calls one tool, and prints its result for a person."""
