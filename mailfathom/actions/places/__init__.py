"""How each kind of account saves a draft and changes tags."""
