"""The pages of current figures: one section for each benchmark, between two markers."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

PLOTS = Path(__file__).parents[1]
PAGES = (PLOTS.parent / "docs" / "benchmarks.md", PLOTS / "README.md")


class FailedBenchmarkError(Exception):
    """A benchmark found faults. Its `section` is still reported, and then the command fails."""

    def __init__(self, section: str) -> None:
        super().__init__(section)
        self.section = section


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def write_section(name: str, body: str, flags: Sequence[str] = ()) -> None:
    """Replace the section of one benchmark, or add it at the end of the last page."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    arguments = f'"{name} {" ".join(flags)} --write"' if flags else name
    footer = f"*`make bench ARGS={arguments}`; {_machine()}.*"
    section = f"{opening}\n{body.strip()}\n\n{footer}\n{closing}"
    path = next((path for path in PAGES if opening in path.read_text()), PAGES[-1])
    page, replaced = re.subn(
        f"{opening}.*{closing}", lambda _: section, path.read_text(), flags=re.DOTALL
    )
    path.write_text(page if replaced else f"{page}\n{section}\n")


def _machine() -> str:
    processors = Path("/proc/cpuinfo")
    facts = processors.read_text() if processors.exists() else ""
    named = re.search(r"model name\s*: (.*)", facts)
    # NumPy's float64 exp and tanh are several times faster with it.
    vectors = " with AVX-512" if "avx512f" in facts else ""
    return (
        f"{named[1] if named else platform.machine()}{vectors}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, SciPy {version('scipy')}, "
        f"{date.today()}"
    )
