"""Finds the text that servers add to a mail: footers, warning banners and legal notices.

Boilerplate is marked and never removed, so a mistake costs the reader one more call.
"""
