"""What runs in the background: who starts it, how much of it, and what happens when it dies."""
