"""One module for each tool or group of tools: its request, its result and its function."""
