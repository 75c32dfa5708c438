"""Makes logs with real tools, each with one failure among hundreds of passes or warnings."""

import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import installs

TESTS = 360
PYTEST = "pytest==8.4.2"
# Names that speak of failure, so that a preview cannot do well by showing every line with such a word.
TOPICS = ["parses_input", "reports_error", "fails_cleanly", "writes_file", "handles_panic", "retries"]


@dataclass(frozen=True)
class Log:
    group: str
    text: str
    exit_code: int
    name: str
    """The failing test's name, or the place of the error."""
    message: str
    """What went wrong."""


def name(number: int) -> str:
    return f"{TOPICS[number % len(TOPICS)]}_{number:03}"


def write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def run(folder: Path, command: list[str], broken: int = 0) -> tuple[str, int]:
    environment = {**os.environ, "BROKEN": str(broken), "CARGO_TARGET_DIR": str(folder / "target")}
    environment |= {"RUST_BACKTRACE": str(broken % 2), "npm_config_update_notifier": "false"}
    done = subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300
    )
    return done.stdout.decode(errors="replace"), done.returncode


def thirds() -> Iterator[tuple[int, range]]:
    return enumerate(range(start, start + TESTS // 3) for start in range(0, TESTS, TESTS // 3))


def cargo(folder: Path, places: list[int]) -> Iterator[Log]:
    check = """
fn check(n: u32) {
    if std::env::var("BROKEN").unwrap() != n.to_string() { return }
    match n % 3 {
        0 => assert_eq!(n, 0, "totals differ"),
        1 => panic!("totals differ"),
        _ => Err("totals differ").unwrap(),
    }
}
"""
    manifest = '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n'
    write(folder, {"Cargo.toml": manifest, "src/lib.rs": ""})
    for part, numbers in thirds():
        tests = "".join(f"#[test] fn {name(n)}() {{ check({n}) }}\n" for n in numbers)
        write(folder, {f"tests/part{part}.rs": check + tests})
    for index, place in enumerate(places):
        colour = "always" if index % 2 else "never"
        command = ["cargo", "test", "--offline", "--tests", "--no-fail-fast", f"--color={colour}"]
        yield Log("cargo test", *run(folder, command, place), name(place), "totals differ")
    for place in places:
        # The compiler reports a type error before any lint, but a denied lint among the warnings.
        bodies = (f"{'#[deny(unused)] ' * (n == place // 4)}let x = 1; 0" for n in range(TESTS // 4))
        write(
            folder,
            {"src/lib.rs": "".join(f"pub fn {name(n)}() -> u8 {{ {b} }}\n" for n, b in enumerate(bodies))},
        )
        output = run(folder, ["cargo", "check", "--offline", "--lib"])
        yield Log("cargo check", *output, f"src/lib.rs:{place // 4 + 1}:", "error: unused variable")


def pytest(folder: Path, places: list[int]) -> Iterator[Log]:
    check = """
import os, warnings
def check(n):
    if n % 20 == 0:
        warnings.warn(f"option {n} is going away", DeprecationWarning)
    if os.environ["BROKEN"] == str(n):
        if n % 2:
            raise ValueError("totals " + "differ")
        assert n == 0, "totals " + "differ"
"""
    write(
        folder, {"test_all.py": check + "".join(f"def test_{name(n)}(): check({n})\n" for n in range(TESTS))}
    )
    python = str(installs.pypi(PYTEST) / "python")
    options = [[], ["--color=yes"], ["-rN"], ["--tb=short", "--durations=30", "-vv"], ["-rA"]]
    for index, place in enumerate(places):
        command = [python, "-m", "pytest", "-v", *options[index % len(options)]]
        yield Log("pytest", *run(folder, command, place), name(place), "totals differ")


def npm(folder: Path, places: list[int]) -> Iterator[Log]:
    check = """
const { test } = require("node:test");
function check(n) {
  if (process.env.BROKEN !== String(n)) return;
  if (n % 2) throw new TypeError("totals " + "differ");
  require("node:assert").strictEqual(n, 0, "totals " + "differ");
}
"""
    tests = "".join(f'test("{name(n)}", () => check({n}));\n' for n in range(TESTS))
    write(folder, {"package.json": '{"scripts": {"test": "node"}}', "all.js": check + tests})
    for index, place in enumerate(places):
        command = ["npm", "test", "--", f"--test-reporter={'tap' if index % 2 else 'spec'}", "all.js"]
        yield Log("npm test", *run(folder, command, place), name(place), "totals differ")


def gcc(folder: Path, places: list[int]) -> Iterator[Log]:
    faults = [
        ("return missing;", "undeclared"),
        ("return 1 +;", "expected expression"),
        ("goto away;", "not defined"),
    ]
    for index, place in enumerate(places):
        fault, message = faults[index % len(faults)]
        bodies = (fault if n == place else "int error; return 0;" for n in range(TESTS))
        write(folder, {"all.c": "".join(f"int {name(n)}(void) {{ {b} }}\n" for n, b in enumerate(bodies))})
        colour = "always" if index % 2 else "never"
        output = run(folder, ["gcc", "-Wall", "-fsyntax-only", f"-fdiagnostics-color={colour}", "all.c"])
        yield Log("gcc", *output, f"all.c:{place + 1}:", message)


MAKERS: dict[str, Callable[[Path, list[int]], Iterator[Log]]] = {
    "cargo": cargo,
    "pytest": pytest,
    "npm": npm,
    "gcc": gcc,
}
