"""Hermes Agent, as its interactive CLI on a pseudo-terminal, which stays for many turns."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
import threading
import time
from pathlib import Path

import installs
from rig import PATIENCE_SECONDS, Driver, Machine, eventually, native_name
from scripted import Call, Kind, Request
from wire_chat import ChatCompletions

PROMPT = "❯"


class Hermes(Driver):
    name = "hermes"
    wire = ChatCompletions()

    @staticmethod
    def install() -> list[Path]:
        # The environment's `python3` must not stand in for the system's.
        folder = installs.pypi("hermes-agent[mcp]==0.19.0")
        link = folder.parent / "path" / "hermes"
        link.parent.mkdir(exist_ok=True)
        if not link.exists():
            link.symlink_to(folder / "hermes")
        return [link.parent]

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._mark, self._screen = machine.folder / "hermes-mark", machine.folder / "hermes-screen.log"
        self.settings = machine.write(
            machine.home / ".hermes/config.yaml",
            f"""# The scripted model.
model:
  provider: custom
  default: scripted
  base_url: {self.model.url}/v1
  api_key: made-up
  context_length: 200000
security: {{tirith_enabled: false, allow_lazy_installs: false}}
approvals: {{mode: "off", destructive_slash_confirm: false}}
# A background review of skills or memory would take steps from the script.
skills: {{creation_nudge_interval: 0}}
memory: {{nudge_interval: 0}}
# Input is handled in order, so this command tells when what came before it is done.
quick_commands:
  mark: {{type: exec, command: "touch {self._mark}"}}
""",
        )
        self._resume = False
        self._process: subprocess.Popen[bytes] | None = None
        self._terminal = -1

    @property
    def screen(self) -> str:
        return self._screen.read_text(errors="replace")

    def classify(self, request: Request) -> Kind:
        return (
            "compaction"
            if "context checkpoint" in request.text and not request.tools
            else super().classify(request)
        )

    def shell(self, command: str) -> Call:
        return Call("terminal", {"command": command})

    def tool(self, name: str, **arguments: object) -> Call:
        return Call(native_name(name), arguments)

    def new_conversation(self) -> None:
        self._resume = False
        if self._process:
            self.send("/new")

    def send(self, prompt: str) -> None:
        process = self._process or self._start()
        self._resume = True
        self._mark.unlink(missing_ok=True)
        self._type(prompt)
        if prompt.startswith("/"):
            self._await_still_screen()
        self._type("/mark")
        eventually("Hermes is idle", lambda: self._mark.exists() or process.poll() is not None)
        assert process.poll() is None, "Hermes ended in the middle of a turn"

    def stop(self) -> None:
        """The next `send` resumes the conversation."""
        process, self._process = self._process, None
        if process:
            try:
                self._type("/quit")
                process.wait(PATIENCE_SECONDS)
            finally:
                process.kill()
                os.close(self._terminal)

    def _start(self) -> subprocess.Popen[bytes]:
        self._terminal, far_end = pty.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        process = self._process = subprocess.Popen(
            ["hermes", "chat", *(["--continue"] if self._resume else [])],
            cwd=self.machine.project,
            env=self.machine.env | {"TERM": "xterm"},
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
            start_new_session=True,
        )
        os.close(far_end)
        self._screen.write_text("")
        threading.Thread(target=self._record, args=(self._terminal,), daemon=True).start()
        eventually("Hermes takes input", lambda: PROMPT in self.screen or process.poll() is not None)
        assert process.poll() is None, self.screen
        return process

    def _await_still_screen(self) -> None:
        """Hermes drops what is typed while a command's spinner turns."""

        def is_still() -> bool:
            size = self._screen.stat().st_size
            time.sleep(1)
            return self._screen.stat().st_size == size

        eventually("the command is done", is_still)

    def _record(self, terminal: int) -> None:
        with self._screen.open("ab", buffering=0) as screen:
            try:
                while shown := os.read(terminal, 65536):
                    screen.write(shown)
            except OSError:
                pass  # The far end has closed.

    def _type(self, line: str) -> None:
        # Ctrl-U clears what /undo leaves there. As a paste, the line opens no completion menu.
        os.write(self._terminal, f"\x15\x1b[200~{line}\x1b[201~\r".encode())
        time.sleep(0.1)
