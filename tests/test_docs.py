import re
import shlex
from pathlib import Path

import pytest

from tests.helpers import REPOSITORY, run, shop_frame

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_snippets_run(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists()

    frame = shop_frame(30)
    for name, part in {"clicks": frame[:100], "live": frame[100:], "today": frame[90:]}.items():
        part.to_csv(f"{name}.csv", index=False)
    Path("sold-out.txt").write_text("007")
    for snippet in blocks(page, "python"):
        exec(snippet, {})
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("sessiongraph") and re.search(r"\.csv| model", line):
            assert run(shlex.split(line, comments=True)[1:]).exit_code == 0
