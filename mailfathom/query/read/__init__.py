"""Reads mail without ranking it: bodies, threads, people, counts and pending replies."""
