"""Runs each test in a fresh home with its own console, all in one browser."""

import argparse
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import console_routes
import console_sample
import console_timing
import tests_access
import tests_changes
import tests_journeys
import tests_keyboard
import tests_reading
from chromium import Browser
from console_home import Home, Neighbour
from console_stage import Stage

REPOSITORY = Path(__file__).resolve().parents[2]


def main() -> int:
    parser = argparse.ArgumentParser(description="Tests the console in real Chromium.")
    parser.add_argument("names", nargs="*", help="run the tests whose names contain one of these")
    parser.add_argument("--summa", type=Path, default=REPOSITORY / "target/debug/summa", help="the binary")
    parser.add_argument("--screenshot", type=Path, metavar="PNG", help="only take the manual's picture")
    parser.add_argument("--time", action="store_true", help="only time a long conversation's pages")
    options = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        parser.error("chromium is not on PATH; on Debian, `apt-get install chromium`")
    if not options.summa.is_file():
        parser.error(f"{options.summa} does not exist; run `cargo build`, or give --summa")
    tests = {
        name.removeprefix("test_"): test
        for module in (tests_journeys, tests_changes, tests_reading, tests_access, tests_keyboard)
        for name, test in vars(module).items()
        if name.startswith("test_") and any(part in name for part in options.names or [""])
    }
    if options.screenshot:
        tests = {"screenshot": partial(take_screenshot, options.screenshot)}
    if options.time:
        tests = {"time": console_timing.time_pages}
    if not tests:
        parser.error("no test matches")
    with tempfile.TemporaryDirectory(prefix="summa-console-", ignore_cleanup_errors=True) as scratch:
        folder, summa = Path(scratch).resolve(), options.summa.resolve()
        with closing(Browser(chromium, folder / "browser")) as browser:
            passed = sum(run(name, test, browser, Home(summa, folder / name)) for name, test in tests.items())
    print(f"{passed} passed, {len(tests) - passed} failed")
    is_whole_run = not (options.names or options.screenshot or options.time)
    return int(passed < len(tests) or (is_whole_run and not sent_every_form(browser)))


def sent_every_form(browser: Browser) -> bool:
    ways = {"double-clicked": browser.double_clicked, "sent by keyboard": browser.keyed}
    gaps = [
        f"FAILED `{path}` was never {way}" for way in ways for path in console_routes.changes() - ways[way]
    ]
    print("\n".join(gaps) or "Each form was double-clicked, and sent by keyboard")
    return not gaps


def run(name: str, test: Callable[[Stage], None], browser: Browser, home: Home) -> bool:
    started = time.monotonic()
    try:
        with closing(home), closing(Neighbour(console_sample.summarise)) as neighbour:
            browser.complaints()
            browser.window(1280, 860)
            browser.open(home.start_console())
            test(Stage(browser, home, neighbour, browser.evaluate("location.href")))
            complaints = browser.complaints()
            assert not complaints, complaints
    except Exception:  # The other tests still run.
        print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
        return False
    print(f"ok     {name} ({time.monotonic() - started:.0f} s)", flush=True)
    return True


def take_screenshot(path: Path, stage: Stage) -> None:
    console_sample.archive_sample(stage.home, is_folded=True)
    console_sample.use_endpoint(stage.home, stage.neighbour.address)
    stage.home.summa("summarize", "--yes")
    stage.browser.window(1280, 1100)
    stage.visit("")
    stage.browser.follow(".row", console_sample.TITLE)
    stage.browser.send("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)
    stage.browser.screenshot(path)
