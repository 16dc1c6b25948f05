"""The tools, by subject. A function's docstring is the description that a model reads."""
