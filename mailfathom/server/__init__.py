"""The MCP tools. They shape what the library finds for a model, and add no logic of their own."""
