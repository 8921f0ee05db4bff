"""Pictures of models and of results.

The engine decides what a figure shows, so that the command draws the same one. `_results` asks it for the
figure of a run or a sweep, `_figures` draws a figure with matplotlib, and `_graph` draws a model.
"""

from psyforge.plots._results import plot

__all__ = ["plot"]
