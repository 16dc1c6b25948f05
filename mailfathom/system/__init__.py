"""What the operating system provides: folders, private files, locks, logs and processes."""
