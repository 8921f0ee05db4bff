"""Builds each case in PsyNeuLink from its model file, and records what Python mode computes."""
