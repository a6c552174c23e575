"""A suite's results, and their tables as text."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sessiongraph.benchmark.runner import Failure
from sessiongraph.files import write_atomically
from sessiongraph.spreadsheets import FORMULA

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "†": r"\dag{}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Table:
    """Cells of text. The first row is the heading, and the first column names the rows."""

    caption: str
    rows: list[list[str]]

    def markdown(self) -> str:
        rows = [
            [re.sub(r"([|\\*`<\[]|\b_|_\b)", r"\\\1", cell) for cell in row] for row in self.rows
        ]
        lines = ["| " + " | ".join(row) + " |" for row in rows]
        return "\n".join([self.caption, "", lines[0], "|---" * len(rows[0]) + "|", *lines[1:], ""])

    def latex(self) -> str:
        """It needs the package ``booktabs``."""
        escapes = str.maketrans(_LATEX)
        head, *body = (" & ".join(c.translate(escapes) for c in row) + r" \\" for row in self.rows)
        return "\n".join(
            [
                r"\begin{table}",
                rf"\caption{{{self.caption.translate(escapes)}}}",
                rf"\begin{{tabular}}{{l{'r' * (len(self.rows[0]) - 1)}}}",
                *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
                *(r"\end{tabular}", r"\end{table}", ""),
            ]
        )


@dataclass(frozen=True)
class Report:
    """What :func:`run_suite` returns.

    Attributes:
        frame: Every figure, one in each row.
        tables: The main ones, laid out for reading.
        failures: The cells that failed in this run.
    """

    frame: pd.DataFrame
    tables: list[Table]
    failures: list[Failure] = field(default_factory=list)

    def markdown(self) -> str:
        return "\n".join(table.markdown() for table in self.tables)

    def latex(self) -> str:
        return "\n".join(table.latex() for table in self.tables)

    def csv(self) -> str:
        return self.frame.replace(FORMULA, r"'\g<0>", regex=True).to_csv(index=False)

    def save(self, folder: Path, name: str) -> None:
        """Writes ``name.md``, ``name.csv`` and ``name.tex``."""
        for ending, text in {"md": self.markdown(), "csv": self.csv(), "tex": self.latex()}.items():
            write_atomically(folder / f"{name}.{ending}", text.encode())
