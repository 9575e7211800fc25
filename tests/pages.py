"""Reads the manual, and runs its examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def run(page, **given):
    """Run a page's Python in order, as one script, and return its variables."""
    names = {"__name__": "__main__", **given}
    for number, code in enumerate(blocks(page), start=1):
        exec(compile(code, f"{page}, example {number}", "exec"), names)
    return names
