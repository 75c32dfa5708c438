"""Cargo for another system's target: the machine's own where rustup can add it, else conda-forge's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import installs

ROOT = Path(__file__).resolve().parents[2]
# conda-forge has no standard library for Windows' GNU target, so that one is built from `rust-src`.
CONDA_PACKAGES = ("rust=1.96.0", "rust-src=1.96.0", "rust-std-aarch64-apple-darwin=1.96.0")
RUSTUP_SECONDS = 180


@dataclass
class Cargo:
    options: list[str]
    environment: dict[str, str]

    def command(self, verb: str, *arguments: str) -> list[str]:
        return ["cargo", verb, "--locked", *self.options, *arguments]


def cargo_for(target: str, variables: Mapping[str, str]) -> Cargo:
    # Both targets share this folder, and so the build scripts and macros, which are built for this machine.
    folder = installs.cache() / "cross"
    cargo = Cargo(["--target", target], {**os.environ, **variables, "CARGO_TARGET_DIR": str(folder)})
    fallback_note = folder / "built-with-conda"
    if _has_library(target, os.environ) or (not fallback_note.exists() and _rustup_adds(target)):
        return cargo
    cargo.environment["PATH"] = f"{installs.conda(*CONDA_PACKAGES)}{os.pathsep}{os.environ['PATH']}"
    folder.mkdir(exist_ok=True)
    fallback_note.touch()
    if not _has_library(target, cargo.environment):
        cargo.options.append("-Zbuild-std")
        cargo.environment["RUSTC_BOOTSTRAP"] = "1"
    return cargo


def _has_library(target: str, environment: Mapping[str, str]) -> bool:
    question = ["rustc", "--print", "target-libdir", "--target", target]
    answer = subprocess.run(question, cwd=ROOT, env=environment, check=True, capture_output=True, text=True)
    return any(Path(answer.stdout.strip()).glob("libstd-*.rlib"))


def _rustup_adds(target: str) -> bool:
    if not shutil.which("rustup"):
        return False
    try:
        subprocess.run(["rustup", "target", "add", target], cwd=ROOT, check=True, timeout=RUSTUP_SECONDS)
    except subprocess.SubprocessError:
        print(f"rustup cannot add {target} here, so conda-forge's Rust is used", file=sys.stderr)
        return False
    return True
