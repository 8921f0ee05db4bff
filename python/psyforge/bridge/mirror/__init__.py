"""Keeps a composition compiled from one call to the next, and lets its live objects catch up when they are used.

Start with `mirror.py`.
"""
