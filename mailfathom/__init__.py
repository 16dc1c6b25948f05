"""Hybrid search over your own mail, served to assistants over MCP."""

__version__ = "0.1.0"
