"""Answers about mail other than search: lists, bodies, threads, people, counts, attachments."""
