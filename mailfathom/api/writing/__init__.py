"""What the tools that write are made of: drafts, tags and exports."""
