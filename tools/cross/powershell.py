"""Tries the hook command that the Windows program writes for Codex, in PowerShell for Linux."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import installs

# Takes the place of summa.exe, and says how it was called.
STAND_IN = '#!/bin/sh\nprintf "%s\\n" "$SUMMA_DIR" "$*" "$(cat)"\n'


def check_codex_hooks(summa: Path, wine: dict[str, str]) -> None:
    shell = shutil.which("pwsh") or installs.conda("powershell=7.6.6") / "pwsh"
    for user, data_name in (("plain", None), ("Jo Smith", None), ("O'Neil’s $x & (co)", "my; data")):
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch, user)
            home.mkdir()
            data = home / (data_name or ".summa")
            chosen = _in_wine(data) if data_name else ""
            variables = {**wine, "SUMMA_DIR": chosen, "SCRATCH": _in_wine(home), "SUMMA": _in_wine(summa)}
            # Wine sets this variable itself, so it is changed inside.
            (home / "connect.cmd").write_text(
                '@set "USERPROFILE=%SCRATCH%"\n@"%SUMMA%" connect codex --yes\n'
            )
            line = ["wine", "cmd", "/c", "connect.cmd"]
            subprocess.run(line, env=variables, cwd=home, check=True, stdout=subprocess.DEVNULL)
            hooks = json.loads((home / ".codex/hooks.json").read_text())["hooks"]
            command = hooks["Stop"][0]["hooks"][0]["command"]
            (data / "bin/summa.exe").write_text(STAND_IN)
            (data / "bin/summa.exe").chmod(0o700)
            quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
            said = subprocess.run(
                [shell, "-NoProfile", "-Command", command.replace("Z:/", "/")],
                env={"PATH": os.environ["PATH"], "HOME": scratch, "LANG": "C.UTF-8", **quiet},
                input="the event",
                capture_output=True,
                text=True,
            )
            if said.stdout.splitlines() != [chosen, "hook codex", "the event"]:
                sys.exit(f"PowerShell did not run summa for {command}:\n{said.stdout}{said.stderr}")
            print(f"PowerShell runs {command}")


def _in_wine(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")
