"""The data types and the errors that all other packages share. Nothing here does any I/O."""
