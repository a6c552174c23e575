"""The benchmark suites, and the runner and the records through which every figure is made."""

from sessiongraph.benchmark.cells import accuracy_cell
from sessiongraph.benchmark.record import Record
from sessiongraph.benchmark.report import Report
from sessiongraph.benchmark.run import run_suite
from sessiongraph.benchmark.runner import Cell, Failure, run_cells
from sessiongraph.benchmark.suites import SUITES

__all__ = [
    "SUITES",
    "Cell",
    "Failure",
    "Record",
    "Report",
    "accuracy_cell",
    "run_cells",
    "run_suite",
]
