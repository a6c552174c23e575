"""`python -m docs.generate` rewrites the docs' tables of results, and the API reference.

A page asks for one with a line `<!-- generated: NAME -->`, which `<!-- end -->` closes.
"""

import re
from pathlib import Path

from docs.reference import api
from docs.results import TABLES

DOCS = Path(__file__).parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCKS = TABLES | {"api": api}


def generated(page):
    """The page as it should be."""
    block = r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)"
    return re.sub(
        block, lambda m: m[1] + BLOCKS[m[2]]() + m[3], page.read_text("utf-8"), flags=re.DOTALL
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(generated(page), "utf-8")
