"""Where files live, and what the config file says."""
