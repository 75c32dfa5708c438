"""Wine and the cross compiler, with a Windows folder of their own in the cache."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import installs

COMPILER = "x86_64-w64-mingw32-gcc"
CRASH_HANDLER = r"HKLM\Software\Microsoft\Windows NT\CurrentVersion\AeDebug"
ADDR_NO_RANDOMIZE = 0x0040000
DEBIAN_PACKAGES = {"wine": ("wine", "wine64"), COMPILER: ("gcc-mingw-w64-x86-64-win32",)}


def install() -> None:
    missing = [
        name for program, names in DEBIAN_PACKAGES.items() if not shutil.which(program) for name in names
    ]
    if not missing:
        return
    if not shutil.which("apt-get"):
        sys.exit(f"put {' and '.join(DEBIAN_PACKAGES)} on PATH")
    apt = [
        *([] if os.geteuid() == 0 else ["sudo"]),
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "-qq",
    ]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", "--no-install-recommends", *missing], check=True)


def fix_addresses() -> None:
    """Turns off random addresses for all that this process starts.

    Debian's Wine reserves no addresses before it loads. About once in 10,000 starts, Linux puts its heap
    on a page that Windows needs, and the start fails with "Internal error".
    """
    if ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE) == -1:
        print("addresses stay random here, so Wine may now and then fail to start a process", file=sys.stderr)


@contextmanager
def running() -> Iterator[dict[str, str]]:
    """Gives the environment in which to run `wine`. At the end, whatever still runs in it is stopped."""
    fix_addresses()
    prefix = installs.cache() / "wine"
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            # No offer to download .NET or a browser, and no entries in the desktop's menu.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        }

        def run(*command: str | Path, check: bool = True) -> None:
            # Wine's services would keep any pipe open.
            quiet = subprocess.DEVNULL
            subprocess.run(command, env=environment, check=check, stdin=quiet, stdout=quiet, stderr=quiet)

        prefix.mkdir(parents=True, exist_ok=True)
        try:
            # A server that stays spares each process the start of Windows.
            run("wineserver", "--persistent", check=False)
            run("wine", "wineboot")
            # Wine starts its debugger at a crash even in a process that has turned error reports off.
            run("wine", "reg", "add", CRASH_HANDLER, "/v", "Debugger", "/d", "none", "/f")
            library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
            if not library.exists():
                run(COMPILER, "-shared", "-o", library, Path(__file__).with_name("bcryptprimitives.c"))
            yield environment
        finally:
            run("wineserver", "--kill", check=False)
