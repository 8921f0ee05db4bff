"""Turns live PsyNeuLink objects into a model's document. Start with `model.py`."""
