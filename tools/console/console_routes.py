"""The console's routes, read from its source, so that a new one cannot go untested."""

import re
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src/console/routes.rs"
# Parts of a page, downloads, and answers that only a script reads.
NO_PAGES = {"state", "context", "bill", "estimate", "export", "news", "progress"}


def paths(function: str) -> set[str]:
    arms = SOURCE.read_text().split(f"fn {function}(")[1].split("\n}")[0]
    found = set(re.findall(r'^ +"([\w-]*)" =>', arms, re.MULTILINE))
    assert found, f"{SOURCE} has no routes in `{function}`"
    return found


def pages() -> set[str]:
    return paths("reading") - NO_PAGES


def changes() -> set[str]:
    return paths("changing")
