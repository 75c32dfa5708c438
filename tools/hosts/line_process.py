"""A host that stays for many turns, and is spoken to in JSON Lines."""

import json
import subprocess
import threading
from collections.abc import Callable

from rig import PATIENCE_SECONDS, Machine
from scripted import Json


class LineProcess:
    def __init__(self, machine: Machine, *command: str) -> None:
        self.name = command[0]
        # All that it has printed.
        self.events: list[Json] = []
        pipe = subprocess.PIPE
        with (machine.folder / f"{self.name}.log").open("a") as log:
            self._process = subprocess.Popen(
                command, cwd=machine.project, env=machine.env, stdin=pipe, stdout=pipe, stderr=log, text=True
            )

    def tell(self, message: Json) -> None:
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def until(self, wanted: Callable[[Json], bool]) -> Json:
        """Shows each new message to `wanted`, which may also answer it."""
        assert self._process.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, self._process.kill)
        watchdog.start()
        try:
            for line in self._process.stdout:
                event: Json = json.loads(line)
                self.events.append(event)
                if wanted(event):
                    return event
            raise AssertionError(f"{self.name} ended or hung after {self.events[-3:]}")
        finally:
            watchdog.cancel()

    def stop(self) -> None:
        try:
            self._process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            self._process.kill()
