"""Runs programs in scratch homes, and times them."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = Any


@dataclass(frozen=True)
class Measured:
    seconds: float
    output: bytes


def timed(
    command: Sequence[str | Path], environment: Mapping[str, str], stdin: Path | None = None
) -> Measured:
    """The wall time of a whole process. It is spawned without a fork, whose cost would hide a hook's."""
    reader, writer = os.pipe()
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, str(stdin or os.devnull), os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, writer, 1),
    ]
    start = time.perf_counter()
    process = os.posix_spawn(command[0], tuple(command), environment, file_actions=streams)
    os.close(writer)
    with open(reader, "rb") as stream:
        output = stream.read()
    _, status = os.waitpid(process, 0)
    seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{' '.join(map(str, command))} failed")
    return Measured(seconds, output)


def medians(work: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Runs each piece once a round, so that the machine's moods touch all alike. The first round warms up."""
    times = [{name: run() for name, run in work.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(one[name] for one in times[1:]) for name in work}


class Archive:
    """One build of summa with one scratch home."""

    def __init__(self, program: Path, home: Path) -> None:
        self.program, self.home = program, home
        self.data, self.project = home / ".summa", home / "project"
        self.project.mkdir(parents=True, exist_ok=True)
        self.environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "SUMMA_PROJECT": str(self.project)}

    def run(self, *arguments: str | Path, stdin: Path | None = None) -> Measured:
        return timed([self.program, *arguments], self.environment, stdin)

    def json(self, *arguments: str | Path) -> Json:
        return json.loads(self.run(*arguments, "--json").output)

    def with_peak(self, *arguments: str | Path) -> tuple[float, int]:
        """Seconds, and peak resident bytes. GNU time starts it, since a child inherits its parent's peak."""
        report = self.home / "peak"
        command: list[str | Path] = [
            "/usr/bin/time",
            "--format=%M",
            "--output",
            report,
            self.program,
            *arguments,
        ]
        return timed(command, self.environment).seconds, int(report.read_text()) * 1024

    def settle(self) -> None:
        """Waits for the background child, and does whatever it left."""
        self.run("compact")

    def allocated_bytes(self) -> int:
        return sum(path.lstat().st_blocks * 512 for path in self.data.rglob("*"))


class Server:
    """`summa mcp`, with its tools listed."""

    def __init__(self, archive: Archive) -> None:
        start = time.perf_counter()
        self.process = subprocess.Popen(
            [archive.program, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=archive.environment
        )
        client = {"name": "bench", "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        )
        self._send({"method": "notifications/initialized"})
        self.tools = self.request("tools/list", {})["tools"]
        self.seconds_to_list = time.perf_counter() - start

    def request(self, method: str, params: Json) -> Json:
        self._send({"id": 1, "method": method, "params": params})
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool: str, **arguments: Json) -> str:
        answer = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not answer["isError"], answer
        return str(answer["content"][0]["text"])

    def resident_bytes(self) -> tuple[float, float]:
        """All of them, and those that no file backs, which other processes cannot share."""
        resident, of_files = map(int, Path(f"/proc/{self.process.pid}/statm").read_text().split()[1:3])
        page = os.sysconf("SC_PAGE_SIZE")
        return resident * page, (resident - of_files) * page

    def close(self) -> None:
        self.process.communicate(timeout=30)

    def _send(self, message: Json) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
