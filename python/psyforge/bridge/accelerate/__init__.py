"""Runs live PsyNeuLink objects on psyforge, for `accelerate` and `check`. Start with `patches.py`."""
