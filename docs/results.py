"""The docs' tables, from the records in ``benchmarks/results``."""

from functools import partial
from pathlib import Path
from statistics import mean

from sessiongraph.benchmark import SUITES, Cell, Record, speed
from sessiongraph.benchmark.published import SHOP_METRICS
from sessiongraph.benchmark.report import Table
from sessiongraph.benchmark.suites import Row
from sessiongraph.benchmark.summary import Runs, summarise, tables

RESULTS = Path(__file__).parent.parent / "benchmarks" / "results"
RECORDS = SUITES["records"]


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


def pair(runs, metrics=SHOP_METRICS):
    """The means of two metrics, in %."""
    return " / ".join(f"{100 * mean(run[name] for run in runs):.2f}" for name in metrics)


def by_dataset(rows, datasets=RECORDS.data):
    """A table of functions from a dataset's name to text."""
    return table(["", *datasets], *([name, *map(cell, datasets)] for name, cell in rows.items()))


def of_model(model, data):
    return [record.results for record in runs_of(Row(model), data).records]


def headline():
    def ours(model, data):
        model = model or ("iscon" if "mrr" in RECORDS.metrics(data) else "hearint")
        return pair([run["test"] for run in of_model(model, data)], RECORDS.metrics(data))

    def in_print(data):
        return " / ".join(f"{x:.2f}" for x in RECORDS.published["auto"][data].values())

    return by_dataset(
        {
            "Metrics, in %": lambda data: " / ".join(RECORDS.metrics(data)),
            "auto, the default": partial(ours, "auto"),
            "The best in print (others' figures)": in_print,
            "Our hearint, or our iscon in the last two": partial(ours, None),
        }
    )


def gaps():
    """Each recall over the paper's, with the runs that looked for a cause."""
    suite = SUITES["hearint"]

    def gap(row, data):
        theirs = suite.published[row.model][data]["recall@20"]
        return "".join(f"{x / theirs - 1:+.1%}" for x in runs_of(row, data).values("recall@20"))

    rows = sorted([*suite.rows, Row("sr-gnn", {"epochs": 4})], key=lambda row: row.label)
    return by_dataset({row.label: partial(gap, row) for row in rows}, suite.data)


def auto_parts():
    def part(key, data):
        return pair([run[key] for run in of_model("auto", data)], RECORDS.metrics(data))

    def slowdown(data):
        runs = of_model("auto", data)
        base = [e for run in runs for e in run["epochs"] if e["stage"] != "re-ranker"]
        return f"{sum(run['seconds'] for run in runs) / sum(e['train_seconds'] for e in base):.2f}"

    parts = {"auto": "test", "Its base": "base", "Repeats, auto": "repeats"}
    parts |= {
        "Repeats, base": "base repeats",
        "New items, auto": "new",
        "New items, base": "base new",
    }
    return by_dataset(
        {name: partial(part, key) for name, key in parts.items()}
        | {
            "Share of repeats": lambda d: f"{100 * of_model('auto', d)[0]['repeat_share']:.0f}",
            "The run's time over the base's epochs": slowdown,
            "Peak memory, GiB": lambda d: (
                f"{max(r.peak_memory_gib for r in records(f'cells/auto_{d}_*')):.2f}"
            ),
        }
    )


def features():
    found = {record.settings["data"]: record.results for record in records("features/*")}
    groups = dict.fromkeys(name for runs in found.values() for name in runs)

    def cell(name, data):
        if name not in found.get(data, {}):
            return "" if data in found else "not run"
        return pair([found[data][name]], RECORDS.metrics(data))

    return by_dataset({name: partial(cell, name) for name in sorted(groups, key="base".__eq__)})


def baseline_steps():
    rows = [["model", "step, ms", "its products, ms", "ratio", "RecBole, ms", "speed-up", "GiB"]]
    for record in records("speed/step_*"):
        if "name" in record.settings:
            keys = "step_ms", "products_ms", "over_products", "recbole_ms", "speed_up"
            found = [f"{record.results[k]:.1f}" if k in record.results else "" for k in keys]
            rows.append([record.settings["name"], *found, f"{record.peak_memory_gib:.1f}"])
    return table(*rows)


def comparison(work, found, ours, beside, other, *, as_gain=False):
    """A row with two figures of one record, whose keys end in their unit."""
    first, second = found[ours], found[other]
    unit = ours.rpartition("_")[2].replace("gib", "GiB")
    shown = [f"{x:,.0f} {unit}" if x > 100 else f"{x:.3g} {unit}" for x in (first, second)]
    ratio = f"{second / first:.1f}" if as_gain else f"{first / second:.2f}"
    return [work, shown[0], f"{shown[1]}, {beside}", ratio]


def ratios():
    def line(work, name, ours, beside, other):
        return comparison(work, results(f"speed/{name}"), ours, beside, other)

    bare = "the bare product and top-k"
    return table(
        ["Work", "Ours", "Beside", "Ratio"],
        line(
            "A HearInt step on Tmall at batch 100",
            "step_tmall",
            "step_ms",
            "its three catalogue products",
            "products_ms",
        ),
        line(
            "Evaluating Tmall's test part",
            "answers_tmall",
            "evaluate_ours_ms",
            bare,
            "evaluate_bare_ms",
        ),
        line("Recommending for it", "answers_tmall", "batch_ours_ms", bare, "batch_bare_ms"),
        line("The same for one session", "answers_tmall", "single_ours_ms", bare, "single_bare_ms"),
        line(
            "Recommending for it, by auto",
            "auto_tmall",
            "batch_auto_ms",
            "by HearInt",
            "batch_hearint_ms",
        ),
        line(
            "The same for one session",
            "auto_tmall",
            "single_auto_ms",
            "by HearInt",
            "single_hearint_ms",
        ),
        line(
            "A whole run on a tiny log",
            "start-up",
            "second_run_s",
            "importing torch and PyG",
            "import_s",
        ),
        line(
            "Reading 10 million events",
            "reading",
            "10m_s",
            "pyarrow's read, encoding and sort",
            "bare_10m_s",
        ),
        line("The same", "reading", "10m_s", "for 1 million", "1m_s"),
        line(
            "An epoch of ISCON on 250,000 events", "iscon_growth", "large_s", "on 25,000", "small_s"
        ),
    )


def every_feature():
    cells = speed.cells(["auto"], quick=False, device="cpu")
    return speed.report(cells, RESULTS / "cells").markdown()


def million():
    found = results("scaling/million")
    rows = {"events": ",", "items": ",", "epoch_s": ",.0f", "whole_run_s": ",.0f"}
    rows |= dict.fromkeys(["recall@20", "recent_recall@20", "popular_recall@20"], ".2%")
    lines = (
        [key, *(format(found[size + key], form) for size in ("small_", ""))]
        for key, form in rows.items()
    )
    peak = records("scaling/million")[0].peak_memory_gib
    ratio = f"{found['large_over_small']:.2f}"
    return table(
        ["", "a tenth", "all"],
        *lines,
        ["epoch, over a tenth's", "", ratio],
        ["peak GiB", "", f"{peak:.2f}"],
    )


def sampled():
    rows = [["hearint on Diginetica", "recall@20 / MRR@20"]]
    for name, changes in {"All 43,097 items": "", "4,096 samples": "_softmax_samples=4096"}.items():
        found = [
            record.results["test"] for record in records(f"cells/hearint_diginetica{changes}_seed0")
        ]
        rows.append([name, pair(found) if found else "not run"])
    return table(*rows)


def gpu():
    attention, loss, run = (
        results(f"gpu/{name}") for name in ("attention", "catalogue", "hearint_tmall")
    )

    line, scatter = partial(comparison, as_gain=True), "PyG's scatter path"
    both_ways, forward = (scatter, "scatter_ms"), (scatter, "scatter_forward_ms")
    with_sort, large_loss = "The same, with sorting the edges", "1,024 sessions over 100,000 items"
    return table(
        ["Work", "Ours", "Beside", "Factor"],
        line("A HearInt epoch on Tmall", run, "epoch_s", "with no graph", "no_graph_epoch_s"),
        line("The same", run, "epoch_s", "in deterministic mode", "deterministic_epoch_s"),
        line("Attention on a million edges, forward and back", attention, "sorted_ms", *both_ways),
        line(with_sort, attention, "unsorted_ms", *both_ways),
        line("Forward alone", attention, "sorted_forward_ms", *forward),
        line(with_sort, attention, "unsorted_forward_ms", *forward),
        line(f"The loss of {large_loss}", loss, "kernel_ms", "its definition", "definition_ms"),
        line("Its memory", loss, "kernel_gib", "its definition", "definition_gib"),
    )


def validation():
    rows = [["Data", "Contrastive loss", "Best epoch", "recall@20 / MRR@20"]]
    for record in records("validation/*"):
        epochs, settings = record.results["epochs"], record.settings
        best = max(epochs, key=lambda epoch: epoch["validation"]["ndcg@20"])
        place = f"{best['epoch']} of {len(epochs)}"
        rows.append([settings["data"], settings["negatives"], place, pair([best["validation"]])])
    return table(*rows)


def defaults():
    def cell(events, data):
        found = [record.results for record in records(f"defaults/{data}_{events}")]
        values = [pair([runs[name]], ["ndcg@20"]) for runs in found for name in ("sized", "paper")]
        return "{} ({})".format(*values) if found else "not run"

    rows = {f"{events:,} events": partial(cell, events) for events in (2_000, 10_000, 100_000)}
    return by_dataset(rows, ["e-shop", "retailrocket", "diginetica"])


def catch_up():
    rows = [["recall@20 / MRR@20", "Before", "Caught up", "Trained anew on 90%"]]
    for record in records("catch-up/*"):
        name = "{data}, {events:,} events".format(**record.settings)
        rows.append([name, *(pair([metrics]) for metrics in record.results.values())])
    return table(*rows)


TABLES = {
    function.__name__: function
    for function in (
        headline,
        gaps,
        auto_parts,
        features,
        baseline_steps,
        ratios,
        every_feature,
        million,
        sampled,
        gpu,
        validation,
        defaults,
        catch_up,
    )
}
TABLES |= {name: partial(suite_tables, name) for name in SUITES}
