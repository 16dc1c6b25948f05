"""The formats that wrap a mail's own text and files in a part that MIME cannot see into."""
