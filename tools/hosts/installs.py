"""Pinned packages, installed once into a cache outside the checkout."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

INSTALL_SECONDS = 900


def cache() -> Path:
    general = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SUMMA_CACHE") or general / "summa-dev").resolve()


def npm(*packages: str) -> Path:
    """Returns the `node_modules` folder that holds the packages."""

    def install(folder: Path) -> None:
        _run("npm", "install", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", folder, *packages)

    return _once(packages, install) / "node_modules"


def pypi(*packages: str) -> Path:
    """Returns the `bin` folder of a virtual environment that holds the packages."""

    def install(folder: Path) -> None:
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *packages)

    return _once(packages, install) / "bin"


def conda(*packages: str) -> Path:
    """Returns the `bin` folder of an environment that holds these packages of conda-forge."""

    def install(folder: Path) -> None:
        _run("micromamba", "create", "-qy", "-p", folder / "env", "-c", "conda-forge", *packages)

    return _once(packages, install) / "env/bin"


def _once(packages: Sequence[str], install: Callable[[Path], None]) -> Path:
    folder = cache() / "hosts" / re.sub(r"[^\w.]+", "-", " ".join(packages)).strip("-")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".installed").exists():
            print("installing", *packages, file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / ".installed").touch()
    return folder


def _run(*command: str | Path) -> None:
    if not shutil.which(command[0]):
        sys.exit(f"`{command[0]}` is needed to install the hosts and tools; put it on PATH")
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr, timeout=INSTALL_SECONDS)
