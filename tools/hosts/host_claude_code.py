"""Claude Code, as one headless process that stays for many turns."""

import json
import subprocess
import threading
from pathlib import Path

import installs
from rig import PATIENCE_SECONDS, Driver, Machine
from scripted import Call, Json, Kind, Request
from wire_anthropic import Messages

TOOL_PREFIX = "mcp__plugin_summa_summa__"


class ClaudeCode(Driver):
    name = "claude-code"
    wire = Messages()

    @staticmethod
    def install() -> list[Path]:
        return [installs.npm("@anthropic-ai/claude-code@2.1.358") / ".bin"]

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        machine.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.settings = machine.home / ".claude/settings.json"
        # What the user would approve by hand. summa's tools are left to `connect`.
        self.allowed = ["Bash", "Write", "Edit", "Grep"]
        self.arguments: list[str] = []
        self.session: str | None = None
        # The host's output, and how the person answers a dialog.
        self.events: list[Json] = []
        self.dialog_answer: Json = {"action": "cancel"}
        self._process: subprocess.Popen[str] | None = None

    def classify(self, request: Request) -> Kind:
        return "compaction" if "<summary> block" in request.news else super().classify(request)

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def tool(self, name: str, **arguments: object) -> Call:
        return Call(TOOL_PREFIX + name, arguments)

    def new_conversation(self) -> None:
        if self._process:
            self.send("/clear")
        else:
            self.session = None

    def send(self, prompt: str) -> None:
        process = self._process = self._process or self._start()
        assert process.stdout
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            self._tell({"type": "user", "message": {"role": "user", "content": prompt}})
            for line in process.stdout:
                self.events.append(event := json.loads(line))
                if event["type"] == "control_request":
                    answer = {"request_id": event["request_id"], "response": self.dialog_answer}
                    self._tell({"type": "control_response", "response": {"subtype": "success", **answer}})
                elif event["type"] == "result":
                    self.session = event["session_id"]
                    return
            raise AssertionError("Claude Code ended in the middle of a turn")
        finally:
            watchdog.cancel()

    def stop(self) -> None:
        """The next `send` resumes the conversation."""
        process, self._process = self._process, None
        if process:
            try:
                process.communicate(timeout=PATIENCE_SECONDS)
            finally:
                process.kill()

    def _start(self) -> subprocess.Popen[str]:
        command = ["claude", "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
        command += ["--permission-mode=default", f"--allowedTools={','.join(self.allowed)}", *self.arguments]
        command += [f"--debug-file={self.machine.folder}/claude-code.log"]
        command += ["--resume", self.session] if self.session else []
        pipe, machine = subprocess.PIPE, self.machine
        return subprocess.Popen(
            command, cwd=machine.project, env=machine.env, stdin=pipe, stdout=pipe, text=True
        )

    def _tell(self, message: Json) -> None:
        assert self._process
        print(json.dumps(message), file=self._process.stdin, flush=True)
