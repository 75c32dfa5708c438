"""Pi, as one RPC process that stays for many turns."""

import json
import shutil
import subprocess
from pathlib import Path

import installs
from line_process import LineProcess
from rig import Driver, Machine, native_name
from scripted import Call, Json, Kind, Request
from wire_chat import ChatCompletions

NODE_VERSION = 24
WINDOW_TOKENS = 100_000


class Pi(Driver):
    name = "pi"
    wire = ChatCompletions()

    @staticmethod
    def install() -> list[Path]:
        return [_node(), installs.npm("@earendil-works/pi-coding-agent@1.10.0") / ".bin"]

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        machine.env["PI_OFFLINE"] = "1"
        self.home = machine.home / ".pi/agent"
        models = [{"id": name, "contextWindow": WINDOW_TOKENS} for name in ("large", "small")]
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": "made-up"}
        providers = {"providers": {"scripted": provider | {"models": models}}}
        settings = {"defaultProvider": "scripted", "defaultModel": "large"}
        machine.write(self.home / "models.json", json.dumps(providers))
        machine.write(
            self.home / "settings.json", json.dumps(settings | {"compaction": {"keepRecentTokens": 200}})
        )
        self.arguments: list[str] = []
        self.session_file: str | None = None
        self._process: LineProcess | None = None

    def classify(self, request: Request) -> Kind:
        is_compaction = not request.tools and "context summarization assistant" in request.text
        return "compaction" if is_compaction else super().classify(request)

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command})

    def tool(self, name: str, **arguments: object) -> Call:
        return Call(native_name(name), arguments)

    @property
    def process(self) -> LineProcess:
        resume = ["--session", self.session_file] if self.session_file else []
        self._process = self._process or LineProcess(
            self.machine, "pi", "--mode", "rpc", *self.arguments, *resume
        )
        return self._process

    def ask(self, command: str, **fields: object) -> Json:
        self.process.tell({"type": command, **fields})
        response = self._until("response")
        assert response["success"], response
        return response.get("data") or {}

    def new_conversation(self) -> None:
        self.session_file = None
        if self._process:
            self.ask("new_session")

    def send(self, prompt: str) -> None:
        self.ask("prompt", message=prompt)
        self._until("agent_settled")
        self.session_file = self.ask("get_state")["sessionFile"]

    def stop(self) -> None:
        """The next `send` resumes the conversation."""
        process, self._process = self._process, None
        if process:
            process.stop()

    def _until(self, kind: str) -> Json:
        def wanted(event: Json) -> bool:
            assert event["type"] != "extension_error", event
            return bool(event["type"] == kind)

        return self.process.until(wanted)


def _node() -> Path:
    """The folder of a Node that is new enough: the one on PATH, else conda-forge's."""
    node = shutil.which("node")
    if node and int(subprocess.check_output([node, "-v"], text=True)[1:].split(".")[0]) >= NODE_VERSION:
        return Path(node).parent
    return installs.conda(f"nodejs={NODE_VERSION}")
