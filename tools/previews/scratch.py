"""The real binary in a throwaway home, and the tables that both measurements print."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Summa:
    program: Path
    home: Path

    def run(self, *arguments: str | Path, given: str = "", exit_code: int = 0) -> str:
        done = subprocess.run(
            [self.program, *arguments],
            input=given.encode(errors="replace"),
            capture_output=True,
            cwd=self.home / "project",
            env={"HOME": str(self.home), "SUMMA_DIR": str(self.home / "data"), "PATH": os.defpath},
            timeout=120,
        )
        if done.returncode != exit_code:
            sys.exit(f"summa {arguments[0]} exited {done.returncode}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")

    def hook(self, host: str, event: dict[str, Any]) -> Any:
        return json.loads(self.run("hook", host, given=json.dumps(event)) or "{}")


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    default = CHECKOUT / "target/debug/summa"
    arguments.add_argument(
        "--summa", type=Path, default=default, metavar="PATH", help="the binary to measure"
    )
    return arguments


@contextmanager
def summa(program: Path) -> Iterator[Summa]:
    if not program.is_file():
        sys.exit(f"{program} does not exist; run `cargo build`, or name the binary with --summa")
    # A background child of summa's may still be writing at the end.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        Path(home, "project").mkdir()
        yield Summa(program.resolve(), Path(home).resolve())


def read(path: str | Path) -> str:
    try:
        return Path(path).read_bytes().decode(errors="replace")
    except OSError as error:
        sys.exit(f"cannot read {path}: {error.strerror}")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str | int]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else cell for cell in row), "|")
    print()
