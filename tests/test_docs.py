import re
import shlex
from pathlib import Path

import pytest

from docs.generate import PAGES, generated
from docs.results import RESULTS, suite_frame
from sessiongraph.benchmark import SUITES, run_suite
from tests.helpers import needs_real_data, run, shop_frame


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_snippets_run(page, monkeypatch):
    monkeypatch.setattr("sessiongraph.benchmark.sources._SMALL_DEMO_SESSIONS", 60)
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists()

    frame = shop_frame(30)
    for name, part in {"clicks": frame[:100], "live": frame[100:], "today": frame[90:]}.items():
        part.to_csv(f"{name}.csv", index=False)
    Path("sold-out.txt").write_text("007")
    for snippet in blocks(page, "python"):
        exec(snippet, {})
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("sessiongraph") and re.search(r"\.csv| model|--quick", line):
            assert run(shlex.split(line, comments=True)[1:]).exit_code == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_parts_are_current(page):
    assert page.read_text("utf-8") == generated(page), "Run: python -m docs.generate"


@needs_real_data
@pytest.mark.parametrize("name", SUITES)
def test_the_documented_records_hold_for_todays_recipes(name):
    holding = run_suite(name, run=False, out=None, records=RESULTS / "cells").frame.dropna(
        subset="mean"
    )
    assert suite_frame(name)["mean"].dropna().tolist() == holding["mean"].tolist()
