"""Translates Python functions into syntax trees of the expression language. Start with `functions.py`."""
