"""Calls the summa program, which makes every decision. No failure here reaches Hermes."""

import json
import logging
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from . import internals

Json = dict[str, Any]

FILE_NAME = "summa.exe" if os.name == "nt" else "summa"
HOOK_SECONDS = 6
# After a hook has hung, the next ones are skipped for this long rather than slow every step.
REST_SECONDS = 60
MISSING = (
    "summa's program is missing, so nothing is shortened or archived. "
    "Run `cargo run --release -- setup` in a clone of its repository, then start Hermes again."
)

log = logging.getLogger(__name__)


class Program:
    def __init__(self) -> None:
        try:
            # `summa connect` writes this file; `hermes plugins install` does not.
            self.settings: Json = json.loads(Path(__file__).with_name("summa.json").read_bytes())
        except (OSError, ValueError):
            self.settings = {}
        self._resting_until = 0.0

    def path(self) -> str | None:
        placed = Path(os.environ.get("SUMMA_DIR") or Path.home() / ".summa") / "bin" / FILE_NAME
        places = [self.settings["program"]] if "program" in self.settings else [str(placed), "summa"]
        return next(filter(None, map(shutil.which, places)), None)

    def run(self, arguments: list[str], given: Json, seconds: float) -> str:
        """Returns stdout, or raises an error that says why there is none."""
        path = self.path()
        if not path:
            raise OSError(MISSING)
        folder = self.settings.get("data_folder")
        done = subprocess.run(
            [path, *arguments],
            input=json.dumps(given, default=str),
            env={**os.environ, "SUMMA_DIR": folder} if folder else None,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            check=False,
            # On Windows a gateway would otherwise show a console window at each hook.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        if done.returncode:
            raise OSError(done.stderr.strip() or f"summa exited with {done.returncode}; run `summa doctor`")
        return done.stdout

    def hook(self, event: str, session: str, seconds: float = HOOK_SECONDS, **fields: object) -> Json:
        """The reply to an event, which is empty if anything fails.

        No event names a model, since Hermes would refuse a summary that asked for one, even its own.
        """
        if not session or time.monotonic() < self._resting_until:
            return {}
        try:
            if _is_background_review():
                return {}
            place = {"cwd": working_folder(), "transcript": database()}
            given = {"event": event, "session": session, **place, **fields}
            reply = json.loads(self.run(["hook", "hermes"], given, seconds) or "{}")
        except Exception as error:  # noqa: BLE001 - Hermes goes on without summa
            if isinstance(error, subprocess.TimeoutExpired):
                self._resting_until = time.monotonic() + REST_SECONDS
            log.warning("summa's %s hook failed: %s", event, error)
            return {}
        return reply if isinstance(reply, dict) else {}


def _is_background_review() -> bool:
    """Hermes reviews its skills in the background under the user's session id, and stores none of it."""
    origin = internals.WRITE_ORIGIN.find()
    return bool(origin and origin() == "background_review")


def working_folder() -> str:
    return str((internals.FOLDER.find() or os.getcwd)())


def database() -> Path:
    home = internals.HOME.find()
    return Path(home() if home else os.environ.get("HERMES_HOME") or Path.home() / ".hermes") / "state.db"


def text(reply: Json, field: str) -> str:
    value = reply.get(field)
    return value if isinstance(value, str) else ""


summa = Program()
