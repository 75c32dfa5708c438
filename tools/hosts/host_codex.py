"""Codex, as one app server that stays for many turns. Its commands run in the workspace-write sandbox."""

import json
from pathlib import Path

import installs
from line_process import LineProcess
from rig import Driver, Machine
from scripted import Call, Json, Kind, Request
from wire_responses import Responses

# The one bundled model that calls tools directly. The others send scripts.
DIRECT_MODEL = "gpt-5.5"
COMPACTION_TOKENS = 80_000


class Codex(Driver):
    name = "codex"
    wire = Responses()

    @staticmethod
    def install() -> list[Path]:
        modules = installs.npm("@openai/codex@0.177.3")
        return [next(modules.glob("@openai/codex-*/vendor/*/bin"))]

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        machine.env["CODEX_API_KEY"] = "made-up"
        self.home = machine.home / ".codex"
        self.config = machine.write(
            self.home / "config.toml",
            f"""# The user's own settings.
model_provider = "scripted"
sandbox_mode = "workspace-write"
approval_policy = "never"
model_auto_compact_token_limit = {COMPACTION_TOKENS}

[sandbox_workspace_write]
exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "CODEX_API_KEY"
wire_api = "responses"

[projects."{machine.project}"]
trust_level = "trusted"
""",
        )
        # It holds for the next conversation.
        self.uses_scripts = False
        self.thread: str | None = None
        self.last_turn = ""
        self._process: LineProcess | None = None
        self._asked = 0

    def classify(self, request: Request) -> Kind:
        about = json.loads(request.headers.get("x-codex-turn-metadata", "{}"))
        if about.get("request_kind") == "compaction":
            return "compaction"
        is_own_turn = about.get("thread_id") == self.thread and about.get("request_kind", "turn") == "turn"
        return "turn" if is_own_turn else "side"

    def shell(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command})

    def script(self, source: str) -> Call:
        return Call("exec", {"input": source})

    def tool(self, name: str, **arguments: object) -> Call:
        return Call(f"mcp__summa.{name}", arguments)

    def connect(self, *options: str) -> None:
        self.machine.summa("connect", self.name, "--yes", *options)
        self.trust()

    def hooks(self) -> list[Json]:
        return list(self.ask("hooks/list", cwds=[str(self.machine.project)])["data"][0]["hooks"])

    def trust(self) -> None:
        """Stands in for the user of this scratch home, who approves its hooks in `/hooks`."""
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self.hooks()}
        self.ask(
            "config/batchWrite", edits=[{"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state}]
        )

    @property
    def process(self) -> LineProcess:
        if not self._process:
            self._process = LineProcess(self.machine, "codex", "app-server")
            client = {"name": "tests", "version": "1"}
            self.ask("initialize", clientInfo=client, capabilities={"experimentalApi": True})
            self._process.tell({"method": "initialized"})
            if self.thread:
                self.ask("thread/resume", threadId=self.thread)
        return self._process

    def ask(self, method: str, **params: object) -> Json:
        process = self.process
        self._asked += 1
        process.tell({"id": self._asked, "method": method, "params": params})
        answer = process.until(lambda event: event.get("id") == self._asked and "method" not in event)
        assert "result" in answer, answer
        return dict(answer["result"])

    def new_conversation(self) -> None:
        self.thread = None

    def send(self, prompt: str) -> None:
        if not self.thread:
            model = None if self.uses_scripts else DIRECT_MODEL
            self.thread = self.ask("thread/start", cwd=str(self.machine.project), model=model)["thread"]["id"]
        turn = self.ask("turn/start", threadId=self.thread, input=[{"type": "text", "text": prompt}])["turn"]
        self.last_turn = turn["id"]
        end = self.process.until(
            lambda event: (
                event.get("method") == "turn/completed" and event["params"]["turn"]["id"] == turn["id"]
            )
        )
        assert end["params"]["turn"]["status"] == "completed", end

    def stop(self) -> None:
        """The next `send` resumes the conversation."""
        process, self._process = self._process, None
        if process:
            process.stop()
