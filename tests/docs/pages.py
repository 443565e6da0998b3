"""The manual's pages, and the parts of their Markdown that tests look at."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md")), ROOT / "CONTRIBUTING.md"]
# The examples of the last release's manual. Here too, the README is first.
RELEASED_PAGES = sorted((ROOT / "tests" / "releases" / "7bb17f9" / "manual").glob("*.md"))

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [dedent(code) for tag, code in _BLOCK.findall(page.read_text()) if tag == language]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def defined_names(page):
    """Whatever stands in backticks in the first cell of a table's row."""
    cells = re.findall(r"^\|([^|]*)\|", prose(page), re.MULTILINE)
    return [name for cell in cells for name in re.findall(r"`([^`]+)`", cell)]


def page_name(page):
    return page.name
