"""Copies state between PsyNeuLink's objects and a simulator. Start with `transfer.py`."""
