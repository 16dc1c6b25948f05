"""The MCP server, which only translates between the protocol and `Mailbox`."""
