"""Forgetting one conversation in a large archive, with hooks and searches running beside it."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import latency
from .generate import Words
from .measure import Archive

MOST_SECONDS, MOST_GROWTH = 2.0, 3
MOST_HOOK_SECONDS, MOST_SEARCH_SECONDS = 0.1, 1.0
ROUNDS = 5
# Keeps the loop of hooks from taking a whole core, as no agent does.
PAUSE_SECONDS = 0.02


@dataclass(frozen=True)
class Forgetting:
    """In seconds."""

    median: float
    slowest_hook: float
    slowest_search: float


def measure(archive: Archive, words: Words) -> Forgetting:
    """Erases some of the archive's generated conversations: alone, beside hooks, and beside searches."""
    listed = archive.json("list", "--all-projects", "--limit", "100000")["conversations"]
    codes = [one["code"].lstrip("#") for one in listed if one["records"] == 1000]
    # They lie evenly over the log, and so in different segments of it and of the index.
    chosen = codes[:: max(1, len(codes) // (3 * ROUNDS))][: 3 * ROUNDS]

    def forget(code: str) -> float:
        measured = archive.run("forget", "--conversation", code, "--yes")
        assert b"1,000 transcript rows" in measured.output, measured.output
        return measured.seconds

    def search() -> float:
        measured = archive.run("search", "--all-projects", " ".join(words.some(7)))
        assert b"doc_id" in measured.output, measured.output
        return measured.seconds

    def slowest_beside(codes: list[str], work: list[Callable[[], float]]) -> float:
        times: list[float] = []
        with ThreadPoolExecutor() as pool:
            erasing = pool.submit(lambda: [forget(code) for code in codes])
            while not times or not erasing.done():
                times += [run() for run in work]
                time.sleep(PAUSE_SECONDS)
            erasing.result()
        return max(times)

    alone = statistics.median(forget(code) for code in chosen[::3])
    hooks = list(latency.hooks(archive, words, "beside-forgetting").values())
    return Forgetting(alone, slowest_beside(chosen[1::3], hooks), slowest_beside(chosen[2::3], [search]))


def rows(tenth: Archive, whole: Archive, words: Words) -> list[tuple[str, float, float, float]]:
    """Each row's name, its target ratio, the measured seconds, and those of its baseline."""
    small, large = measure(tenth, words), measure(whole, words)
    return [
        ("Forgetting a conversation in the large archive", 1, large.median, MOST_SECONDS),
        ("The same, against a tenth of the archive", MOST_GROWTH, large.median, small.median),
        ("Slowest hook beside it", 1, large.slowest_hook, MOST_HOOK_SECONDS),
        ("Slowest search beside it", 1, large.slowest_search, MOST_SEARCH_SECONDS),
    ]
