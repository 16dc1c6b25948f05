"""The page on which a person searches and reads. It is rendered on the server."""
