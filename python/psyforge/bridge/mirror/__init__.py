"""Keeps a composition compiled between calls, and lets its live objects catch up when they are used.

Start with `mirror.py`.
"""
