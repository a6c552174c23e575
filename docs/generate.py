"""Rewrites what the docs take from elsewhere: the tables of results, and the API reference.

A page asks for one with a line `<!-- generated: NAME -->`, which `<!-- end -->` closes.
"""

import importlib
import inspect
import re
import textwrap
from functools import partial
from pathlib import Path

from sessiongraph.benchmark import SUITES, Cell, Record
from sessiongraph.benchmark.report import Table
from sessiongraph.benchmark.summary import Runs, summarise, tables

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGES = (
    "",
    ".nn",
    ".ops",
    ".transforms",
    ".datasets",
    ".models",
    ".testing",
    ".benchmark",
    ".plots",
)


def records(pattern):
    return [Record.load(path) for path in sorted(RESULTS.glob(f"{pattern}.json"))]


def results(name):
    return Record.load(RESULTS / f"{name}.json").results


def table(*rows):
    return Table("", [list(row) for row in rows]).markdown().lstrip()


def runs_of(row, data):
    """By the records' names and settings, so that no dataset is needed."""
    changes = "".join(f"_{name}={value}" for name, value in row.settings.items())
    found = records(f"cells/{row.model}_{data}{changes}_seed?") or [
        record
        for record in records(f"cells/{row.model}_{data}_seed?")
        if row.settings.items() <= record.settings.items()
    ]
    cells = [Cell(record.name, None, record.settings, record.seed) for record in found]
    return Runs(row, data, cells, RESULTS / "cells")


def suite_frame(name):
    suite = SUITES[name]
    grid = [runs_of(row, data) for data in suite.data for row in suite.rows]
    grid = [r for r in grid if r.row.model != "user-popular" or "mrr" in suite.metrics(r.data)]
    for runs in grid:
        runs.records[:] = [record for record in runs.records if record.seed in suite.seeds]
    return summarise(suite, grid, None)


def suite_tables(name):
    return "\n".join(table.markdown() for table in tables(SUITES[name], suite_frame(name), None))


def as_markdown(docstring):
    """From Google's style with Sphinx's roles."""
    text = re.sub(
        r"\.\. math::\n((?: +.*\n?)+)",
        lambda m: f"$$\n{textwrap.dedent(m[1]).strip()}\n$$\n",
        docstring,
    )
    text = re.sub(r":math:`([^`]+)`", lambda m: f"${' '.join(m[1].split())}$", text)
    text = re.sub(r":\w+:`(?:~[\w.]+\.)?([^`]+)`", r"`\1`", text).replace("``", "`")

    def section(match):
        body = textwrap.dedent(match[2])
        if match[1] in ("Args", "Attributes", "Raises"):
            body = re.sub(r"^([*\w]+)", r"- `\1`", body, flags=re.MULTILINE)
        return f"*{match[1]}*\n\n{body}"

    return re.sub(r"^(\w+):\n((?: +.*\n?)+)", section, text, flags=re.MULTILINE)


def entry(name, thing, level="###"):
    parameters = []
    for parameter in inspect.signature(thing).parameters.values():
        default = getattr(parameter.default, "__name__", repr(parameter.default))
        text = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        if parameter.kind == parameter.KEYWORD_ONLY and not any("*" in p for p in parameters):
            parameters.append("*")
        parameters.append(text + f"={default}" * (parameter.default is not parameter.empty))
    call = f"{name}({', '.join(p for p in parameters if p != 'self')})"
    return f"{level} {name}\n\n`{call}`\n\n{as_markdown(inspect.getdoc(thing))}\n"


def api():
    parts = []
    for package in PACKAGES:
        module = importlib.import_module(f"sessiongraph{package}")
        parts.append(f"## {module.__name__}\n")
        for name in getattr(module, "__all__", ["check_model"]):
            thing = getattr(module, name)
            if callable(thing) and name != "InputError":
                parts.append(entry(name, thing))
            if name in ("Recommender", "Model", "EmbeddingModel"):
                methods = ((n, m) for n, m in vars(thing).items() if inspect.isfunction(m))
                parts += [
                    entry(f"{name}.{n}", m, "####") for n, m in methods if n[0] != "_" and m.__doc__
                ]
    return "\n".join(parts)


BLOCKS = {"api": api} | {name: partial(suite_tables, name) for name in SUITES}


def generated(page):
    """The page as it should be."""
    block = r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)"
    return re.sub(
        block, lambda m: m[1] + BLOCKS[m[2]]() + m[3], page.read_text("utf-8"), flags=re.DOTALL
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(generated(page), "utf-8")
