"""Models: which there are, how they get here, and the engines that run them."""
