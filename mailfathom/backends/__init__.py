"""One package for each kind of account. `registry.py` finds them, and `common` serves them all."""
