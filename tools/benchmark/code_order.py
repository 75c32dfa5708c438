"""Traces which functions hooks and the MCP server run, and writes the linker script that orders them."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import latency
from .generate import Words, history
from .measure import Archive, Server

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = """\
/* Written by tools/order-code; do not edit. Puts the functions of hooks and the MCP server side by side,
   so that a process maps few pages. A name that no longer exists is ignored. */
SECTIONS {{
  .text.hot : {{
{groups}    /* The compiler marks these functions as rare, but many run once in every process. */
    *(.text.unlikely.*)
  }}
}} INSERT BEFORE .text;
"""


def build_with_names() -> Path:
    command = ["cargo", "rustc", "--locked", "--release", "--bin", "summa", "--", "-C", "strip=none"]
    subprocess.run(command, cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/summa"


def exact(symbol: str) -> str:
    """The compiler may add a suffix to a Rust symbol."""
    return f"{symbol}*" if symbol.startswith(("_ZN", "_R")) else symbol


def pattern(symbol: str) -> str:
    """Matches the function in any build: the hashes in a Rust symbol depend on the compiler and its flags."""
    if symbol.startswith("_ZN"):
        return re.sub(r"17h[0-9a-f]{16}E.*", "17h*", symbol)
    if not symbol.startswith("_R"):
        return symbol
    # A v0 name, which starts with `_R`, has a hash for each crate, and offsets that depend on the hashes.
    return re.sub(r"(Cs[0-9A-Za-z]{8,11}|B[0-9A-Za-z]{1,2})_", "*", symbol) + "*"


def names_by_function(program: Path) -> list[set[str]]:
    """The compiler merges equal functions. A trace gives one name, and the section may bear another."""
    listing = subprocess.run(["nm", "--defined-only", program], check=True, capture_output=True, text=True)
    names: dict[str, set[str]] = {}
    for address, _, name in (line.split(maxsplit=2) for line in listing.stdout.splitlines()):
        names.setdefault(address, set()).add(name.split(".llvm.")[0])
    return list(names.values())


def traced(archive: Archive, work: Callable[[], object], times: int = 1) -> set[str]:
    """The symbols of the functions that `work` runs. Those of glibc match no section, so they stay put."""
    with tempfile.TemporaryDirectory() as folder:
        program, tracer = archive.program, Path(folder) / "summa"
        command = [shutil.which("valgrind") or "valgrind", "--quiet", "--tool=callgrind", "--demangle=no"]
        command += ["--separate-recs=1", "--compress-strings=no", f"--callgrind-out-file={folder}/%p.trace"]
        tracer.write_text(f'#!/bin/sh\nexec {shlex.join([*command, str(program)])} "$@"\n')
        tracer.chmod(0o755)
        archive.program = tracer
        for _ in range(times):
            work()
        archive.program = program
        text = "".join(path.read_text() for path in Path(folder).glob("*.trace"))
    found = {name.split(".llvm.")[0] for name in re.findall(r"^fn=([A-Za-z_][\w.$]+)$", text, re.MULTILINE)}
    if not any(name.startswith(("_ZN", "_R")) for name in found):
        raise RuntimeError("valgrind saw no Rust function")
    return found


def searches(archive: Archive) -> None:
    server, words = Server(archive), Words()
    for _ in range(10):
        server.call("search", query=words.question())
    server.close()


def other_tools(archive: Archive) -> None:
    server, words = Server(archive), Words()
    server.call("search", query=words.misspelt())
    server.call("search", query="return self", mode="exact")
    server.call("search", query=r"raise\s+\w+Error", mode="regex")
    server.call("read", doc_id=100)
    server.call("lcm_find")
    conversation = re.findall(r"#[0-9a-f]{5,}", server.call("lcm_find", query=words.question()))[0]
    server.call("lcm_outline", conversation=conversation)
    server.call("lcm_read", conversation=conversation, **{"from": 1, "to": 10})
    server.call("lcm_continue", conversation=conversation)
    server.call("stats")
    server.call("save_text", text=words.text(5000), label="notes")
    server.call("search", query=words.question())
    server.close()


def groups(
    traces: dict[str, set[str]], name_of: Callable[[str], str], sections: list[str], remark: str
) -> str:
    """Each kind of work gets a group of its functions, less those of the groups before it."""
    text, placed = "", set[str]()
    for title, symbols in traces.items():
        names = set(map(name_of, symbols)) - placed
        placed |= names
        lines = "".join(f"{section}.{name}\n" for name in sorted(names) for section in sections)
        text += f"    /* {title}, {remark}. */\n    *(\n{lines}    )\n"
    return text


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not (shutil.which("valgrind") and shutil.which("nm")):
        sys.exit("order-code: it needs valgrind and nm on PATH")
    program = build_with_names()
    with tempfile.TemporaryDirectory() as scratch:
        archive = Archive(program, Path(scratch) / "home")
        archive.run("import", history(Path(scratch) / "history", 20_000, Words()))
        hooks = latency.hooks(archive, Words(), "live")
        archive.settle()
        # Hooks usually find the latest records in the active segment, which settling has left empty.
        hooks[latency.CAPTURE]()
        short = {
            "A hook with a small output": traced(archive, hooks[latency.SMALL]),
            "Capturing a turn": traced(archive, hooks[latency.CAPTURE], times=5),
            "A hook with a large output": traced(archive, hooks[latency.LARGE], times=5),
            "Starting the MCP server": traced(archive, lambda: Server(archive).close()),
        }
        archive.settle()
        long = {
            "Its searches": traced(archive, lambda: searches(archive)),
            "Its other tools": traced(archive, lambda: other_tools(archive)),
        }
    functions = names_by_function(program)
    with_aliases = {
        title: set[str]().union(*(names for names in functions if names & symbols))
        for title, symbols in short.items()
    }
    # A pattern also matches a generic function's copies for all other types, which spreads the ones that run.
    # Exact names avoid that, but match only this build. They come first for hooks and the server's start.
    text = groups(with_aliases, exact, [".text", ".text.unlikely"], "by exact names")
    text += groups(short | long, pattern, [".text"], "in any build")
    (ROOT / "hot-code.ld").write_text(SCRIPT.format(groups=text))
    print(f"hot-code.ld has {text.count('.text.')} names")
    return 0
