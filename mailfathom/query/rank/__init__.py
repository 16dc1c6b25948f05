"""Ranks the selected mail for a query. `search.py` names the stages."""
