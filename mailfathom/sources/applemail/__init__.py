"""Apple Mail's store under ~/Library/Mail, or any tree of .emlx files."""
