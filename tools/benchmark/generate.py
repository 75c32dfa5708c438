"""Varied text, and Claude Code transcripts made of it."""

import itertools
import json
import random
import re
import sysconfig
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .measure import Json

START = datetime(2026, 1, 1, tzinfo=UTC)
QUESTION_OPENINGS = ["why does the", "where did we", "how is the", "what was the", "which of the"]


class Words:
    """Draws words as often as they occur in Python's standard library, so no passage repeats."""

    def __init__(self) -> None:
        library = Path(sysconfig.get_path("stdlib"))
        counts: Counter[str] = Counter()
        for path in sorted([*library.glob("*.py"), *library.glob("[a-r]*/*.py")]):
            counts.update(re.findall(r"[A-Za-z_]\w{0,30}", path.read_text(errors="ignore")))
        self.words, self.weights = list(counts), list(itertools.accumulate(counts.values()))
        self.random = random.Random(1)

    def some(self, count: int) -> list[str]:
        return self.random.choices(self.words, cum_weights=self.weights, k=count)

    def question(self) -> str:
        return " ".join([self.random.choice(QUESTION_OPENINGS), *self.some(7)])

    def misspelt(self) -> str:
        """A long word with two of its letters swapped, so that it is no word."""
        while True:
            word = self.some(1)[0]
            typed = word[:3] + word[4:2:-1] + word[5:]
            if re.fullmatch("[a-z]{8,}", word) and typed not in self.words:
                return typed

    def text(self, chars: int) -> str:
        words = self.some(chars // 5 + 4)
        return "\n".join(" ".join(words[at : at + 10]) for at in range(0, len(words), 10))[:chars]


class Transcript:
    def __init__(self, path: Path, folder: Path, words: Words) -> None:
        self.path, self.folder, self.words, self.session = path, folder, words, path.stem
        self.count = 0
        self.last: str | None = None
        path.parent.mkdir(parents=True, exist_ok=True)

    def add_turns(self, turns: int, chars: int) -> list[Json]:
        """Four rows a turn, of `chars` characters on average."""
        rows = []
        for _ in range(turns):
            call = f"toolu_{self.words.random.getrandbits(96):024x}"
            command = {"command": self.words.text(chars // 4)}
            result = {"type": "tool_result", "tool_use_id": call, "content": self.words.text(chars * 9 // 4)}
            rows += [
                self.row("user", self.words.text(chars // 2)),
                self.row("assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": command}]),
                self.row("user", [result]),
                self.row("assistant", [{"type": "text", "text": self.words.text(chars)}]),
            ]
        self.append(rows)
        return rows

    def row(self, role: str, content: Json) -> Json:
        parent, self.last = self.last, f"{self.words.random.getrandbits(128):032x}"
        self.count += 1
        return {
            "parentUuid": parent,
            "cwd": str(self.folder),
            "sessionId": self.session,
            "type": role,
            "message": {"id": f"msg_{self.count}", "role": role, "content": content},
            "uuid": self.last,
            "timestamp": (START + timedelta(seconds=self.count)).isoformat(),
        }

    def append(self, rows: list[Json]) -> None:
        with self.path.open("a") as file:
            file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)

    def event(self, name: str, **fields: Json) -> Json:
        session = {"session_id": self.session, "transcript_path": str(self.path), "cwd": str(self.folder)}
        return {**session, "hook_event_name": name, **fields}


def dense_rows(size: int) -> list[tuple[str, Json]]:
    """Rows of about this size made of tiny JSON values, each as its role and content."""
    objects = [{"a": 0}] * (size // len('{"a":0},'))

    def call(values: Json) -> tuple[str, Json]:
        return "assistant", [{"type": "tool_use", "id": "dense", "name": "Plot", "input": {"values": values}}]

    return [
        ("user", objects),
        ("assistant", objects),
        ("user", [{"type": "tool_result", "tool_use_id": "dense", "content": objects}]),
        call(objects),
        call([0] * (size // len("0,"))),
        call(["a"] * (size // len('"a",'))),
    ]


def history(folder: Path, records: int, words: Words) -> Path:
    """Conversations of 1,000 records, with 200 characters of text each."""
    for number in range(max(1, records // 1000)):
        Transcript(folder / f"{folder.name}-{number}.jsonl", folder, words).add_turns(250, 200)
    return folder
