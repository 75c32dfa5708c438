"""A Hermes session of any length, and the hook that captures one more turn of it."""

import json
import sqlite3
from collections.abc import Callable

from .generate import START, Words
from .measure import Archive

SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, parent_session_id TEXT, started_at REAL,
        ended_at REAL, end_reason TEXT, cwd TEXT);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, timestamp REAL,
        active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);
    CREATE INDEX messages_by_session ON messages (session_id, timestamp);
"""
SESSION = "bench"


def turn_end(archive: Archive, words: Words, messages: int) -> Callable[[], float]:
    """Each call adds a turn to a session that began with so many messages, and times the hook."""
    store, event = archive.home / "state.db", archive.home / "event.json"
    # It stays open, as Hermes' own connection does.
    database = sqlite3.connect(store)
    database.executescript(SCHEMA)
    opening = (SESSION, START.timestamp(), str(archive.project))
    database.execute("INSERT INTO sessions (id, source, started_at, cwd) VALUES (?, 'cli', ?, ?)", opening)
    fields = {"session": SESSION, "transcript": str(store), "cwd": str(archive.project)}
    event.write_text(json.dumps({"event": "turn_end", **fields}))
    written = 0

    def add(count: int) -> None:
        nonlocal written
        rows = [
            (SESSION, ("user", "assistant")[number % 2], words.text(600), START.timestamp() + number + 1)
            for number in range(written, written + count)
        ]
        with database:
            database.executemany(
                "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)", rows
            )
        written += count

    def log_bytes() -> int:
        return sum(path.stat().st_size for path in (archive.data / "log").glob("*.seg"))

    def capture() -> float:
        add(2)
        before = log_bytes()
        seconds = archive.run("hook", "hermes", stdin=event).seconds
        if log_bytes() == before or (archive.data / "errors.log").exists():
            raise RuntimeError(f"the hook stored nothing; see {archive.data}/errors.log")
        return seconds

    add(messages)
    archive.run("import", store)
    capture()
    archive.settle()
    return capture
