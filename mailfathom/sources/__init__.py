"""One module for each place that mail is kept, behind the protocol in source.py."""
