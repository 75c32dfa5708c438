"""What a test works with: a scratch machine, and a driver for each host on it."""

import json
import re
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from scripted import Call, Kind, Model, Request, Step, Wire

REPOSITORY = Path(__file__).resolve().parents[2]
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
PATIENCE_SECONDS = 180
SHORTENED = "[summa] Output shortened:"
NATIVE_NAMES = {"save_file": "index_file", "save_text": "index_text"}
# The command of someone else's MCP server.
FILE_SERVER = [sys.executable, "-B", str(Path(__file__).with_name("stand_in_mcp_server.py"))]


class Machine:
    """One test's home folder, with a git project in it. The archive is at its default place, `data`."""

    def __init__(self, folder: Path, program: Path) -> None:
        self.folder, self.program = folder, program
        self.home = folder / "home"
        self.project, self.data = self.home / "project", self.home / ".summa"
        self.project.mkdir(parents=True)
        (folder / "tmp").mkdir()
        # All that any process gets. Drivers add to it, so summa's workers reach the scripted model too.
        self.env = {"HOME": str(self.home), "TMPDIR": f"{folder}/tmp", "PATH": SYSTEM_PATH, "LANG": "C.UTF-8"}
        self.run("git", "init", "--quiet", "--initial-branch=main")

    def add_to_path(self, *folders: Path) -> None:
        self.env["PATH"] = ":".join([*map(str, folders), self.env["PATH"]])

    def write(self, path: str | Path, text: str) -> Path:
        """A relative path is taken from the project."""
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def run(self, *command: str | Path, stdin: str = "", status: int | None = 0) -> str:
        """Runs a command in the project, checks its exit status unless that is `None`, and returns stdout."""
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            input=stdin,
            text=True,
            capture_output=True,
            check=False,
            timeout=PATIENCE_SECONDS,
        )
        report = f"{command} exited with {done.returncode}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
        with (self.folder / "commands.log").open("a") as log:
            print(report, file=log)
        assert status in (None, done.returncode), report
        return done.stdout

    def summa(self, *arguments: str | Path, stdin: str = "", status: int | None = 0) -> str:
        return self.run(self.program, *arguments, stdin=stdin, status=status)

    def summa_json(self, *arguments: str | Path) -> Any:
        return json.loads(self.summa(*arguments, "--json"))

    def configure(self, key: str, value: str | int) -> None:
        self.summa("config", "set", key, str(value))


class Driver(ABC):
    """One real host. A file `host_*.py` defines a subclass, and a test asks for it by a parameter's type."""

    # As in `summa connect`.
    name: ClassVar[str]
    wire: ClassVar[Wire]

    @staticmethod
    @abstractmethod
    def install() -> list[Path]:
        """Installs the pinned host, and returns the folders to put on PATH. Only this has a network."""

    def __init__(self, machine: Machine) -> None:
        """A subclass goes on to point the host at `self.model.url`. summa is not connected yet."""
        self.machine = machine
        self.model = Model(self.wire, self.classify, machine.folder / f"{self.name}-requests.jsonl")

    @abstractmethod
    def send(self, prompt: str) -> None:
        """Says this in the current conversation, starting one if need be, and waits for the turn's end."""

    @abstractmethod
    def new_conversation(self) -> None:
        """Makes the next `send` start afresh."""

    @abstractmethod
    def shell(self, command: str) -> Call: ...

    @abstractmethod
    def tool(self, name: str, **arguments: object) -> Call:
        """A call of one of summa's tools, by its name in the MCP server (`read`, `lcm_find`)."""

    def classify(self, request: Request) -> Kind:
        return "turn" if request.tools else "side"

    def connect(self) -> None:
        """Connects summa, with whatever else the host asks of its user."""
        self.machine.summa("connect", self.name, "--yes")

    def stop(self) -> None:  # noqa: B027 - only some hosts keep one
        """Ends the host's process, if it keeps one between turns."""

    def turn(self, prompt: str, *steps: Step) -> Request:
        """Plays one turn, and returns the last request that the agent made in it."""
        earlier = len(self.model.received("turn"))
        self.model.script.extend(steps)
        self.send(prompt)
        assert not self.model.faults, self.model.faults[0]
        assert not self.model.script, f"the turn ended with {len(self.model.script)} steps unplayed"
        assert len(self.model.received("turn")) > earlier, "the turn never reached the model"
        return self.model.received("turn")[-1]

    def result(self, call: Call) -> str:
        """What the model first received as this call's result."""
        results = (request.result(call) for request in self.model.requests)
        result = next((result for result in results if result is not None), None)
        assert result is not None, f"the model got no result for {call}"
        return result

    def use(self, call: Call) -> str:
        """Plays a turn of one call, and returns its result."""
        self.turn("Go on.", call)
        return self.result(call)


def native_name(name: str) -> str:
    """What one of summa's tools is called in a host that has them natively."""
    return name if name.startswith("lcm_") else f"summa_{NATIVE_NAMES.get(name, name)}"


def code(host: Driver) -> str:
    """That of the host's newest conversation."""
    return str(host.machine.summa_json("list", "--host", host.name)["conversations"][0]["code"])


def said(host: Driver, kind: str, conversation: str = "") -> list[str]:
    records = host.machine.summa_json("show", conversation or code(host))["records"]
    return [record["text"] for record in records if record["kind"] == kind]


def writers(host: Driver) -> list[str]:
    return [node["writer"] for node in host.machine.summa_json("outline", code(host))["nodes"]]


def long_text(chars: int, middle: str = "", name: str = "row") -> str:
    """Distinct lines of about this size in all, with `middle` as a line halfway."""
    lines = [
        f"{name} {number:05} holds the value {number * 7919 % 10007:05}." for number in range(chars // 20)
    ]
    lines = lines[: chars // (len(lines[0]) + 1)]
    if middle:
        lines.insert(len(lines) // 2, middle)
    return "\n".join(lines) + "\n"


def find(pattern: str, text: str) -> str:
    """The first group of the last match."""
    matches = list(re.finditer(pattern, text))
    assert matches, f"no {pattern!r} in: {text[-2000:]}"
    return matches[-1][1]


def doc_id(text: str) -> int:
    return int(find(r"doc_id=(\d+)", text))


def eventually(what: str, holds: Callable[[], object]) -> None:
    """Waits for work that goes on in the background."""
    deadline = time.monotonic() + PATIENCE_SECONDS / 2
    while not holds():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.5)
