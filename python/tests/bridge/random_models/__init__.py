"""Seeded random compositions, compared with PsyNeuLink's Python mode."""
