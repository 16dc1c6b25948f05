"""What the backends have in common, and the protocols that each of them implements."""
