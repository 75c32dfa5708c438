"""OpenCode, as one server that stays for many turns, or as one process a turn."""

import base64
import json
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import installs
from rig import PATIENCE_SECONDS, Driver, Machine, eventually, native_name
from scripted import Call, Json, Kind, Request
from wire_chat import ChatCompletions

WINDOW_TOKENS = 100_000
PASSWORD = "made-up"


class OpenCode(Driver):
    name = "opencode"
    wire = ChatCompletions()

    @staticmethod
    def install() -> list[Path]:
        return [installs.npm(package) / ".bin" for package in ("@opencode/cli@2.2.5", "opencode-ai@1.19.5")]

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        machine.env |= {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
        }
        self.home = machine.home / ".config/opencode"
        self.configure()
        self.session: str | None = None
        # With these arguments, `send` uses `opencode run` and no server.
        self.run_arguments: list[str] | None = None
        self._server: subprocess.Popen[bytes] | None = None
        self._port = 0

    def configure(self, window: int = WINDOW_TOKENS, **settings: object) -> None:
        """Writes the host's settings anew."""
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "made-up"},
            "models": {name: {"limit": {"context": window, "output": 4000}} for name in ("large", "small")},
        }
        usual = {"model": "scripted/large", "share": "disabled", "snapshot": False}
        usual |= {"enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        self.machine.write(self.home / "opencode.json", json.dumps(usual | settings, indent=2))

    def use_version(self, major: int) -> None:
        """Both versions are called `opencode`, so this puts one of them first on PATH."""
        package = {1: "opencode-ai-", 2: "opencode-cli-"}[major]
        self.machine.add_to_path(
            next(Path(it) for it in self.machine.env["PATH"].split(":") if package in it)
        )

    def classify(self, request: Request) -> Kind:
        return "compaction" if "<template>" in request.news else super().classify(request)

    def shell(self, command: str) -> Call:
        return Call("shell", {"command": command})

    def tool(self, name: str, **arguments: object) -> Call:
        return Call(native_name(name), arguments)

    def api(self, path: str, body: Json | None = None) -> Any:
        """Posts the body, or gets the path if there is none."""
        self._start()
        login = base64.b64encode(f"opencode:{PASSWORD}".encode()).decode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{self._port}/api/{path}",
            None if body is None else json.dumps(body).encode(),
            {"authorization": f"Basic {login}", "content-type": "application/json"},
        )
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as response:
                return json.loads(response.read() or "{}").get("data")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{path}: {error.code} {error.read().decode()}") from None

    def begin(self, action: str, **body: object) -> Any:
        """Starts something in the current conversation, without waiting for its end."""
        if not self.session:
            location = {"directory": str(self.machine.project)}
            # Without a title OpenCode would ask the model for one.
            self.session = self.api("session", {"location": location, "title": "Test"})["id"]
        return self.api(f"session/{self.session}/{action}", body)

    def wait(self) -> None:
        self.api(f"experimental/session/{self.session}/wait", {})

    def act(self, action: str, **body: object) -> Any:
        answer = self.begin(action, **body)
        self.wait()
        return answer

    def new_conversation(self) -> None:
        self.session = None

    def send(self, prompt: str) -> None:
        if self.run_arguments is None:
            self.act("prompt", text=prompt)
            return
        resume = ["--session", self.session] if self.session else []
        printed = self.machine.run(
            "opencode", "run", "--format", "json", *self.run_arguments, *resume, stdin=prompt
        )
        self.session = json.loads(printed.splitlines()[0])["sessionID"]

    def stop(self) -> None:
        """The next `send` resumes the conversation."""
        server, self._server = self._server, None
        if server:
            server.terminate()
            server.wait(PATIENCE_SECONDS)

    def _start(self) -> None:
        if self._server:
            return
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        with (self.machine.folder / "opencode.log").open("a") as log:
            self._server = subprocess.Popen(
                ["opencode", "serve", "--hostname", "127.0.0.1", "--port", str(self._port)],
                cwd=self.machine.project,
                env=self.machine.env | {"OPENCODE_PASSWORD": PASSWORD},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        listening = f"127.0.0.1:{self._port}"
        eventually("OpenCode listens", lambda: listening in Path(log.name).read_text())
