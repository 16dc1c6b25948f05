"""Which mail a request means, and in what order."""
