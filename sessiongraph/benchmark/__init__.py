"""The runner and the result record through which every published figure is made."""

from sessiongraph.benchmark.cells import accuracy_cell
from sessiongraph.benchmark.record import Record
from sessiongraph.benchmark.runner import Cell, run_cells

__all__ = ["Cell", "Record", "accuracy_cell", "run_cells"]
