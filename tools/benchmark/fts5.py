"""The baseline: Python parses transcripts into SQLite FTS5. Usage: fts5.py FOLDER DATABASE"""

import json
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path

PASSAGE_CHARS = 1500
TEXT_FIELDS = {"content", "text", "thinking", "command", "arguments", "output", "old_string", "new_string"}


def texts(value: object, is_text: bool = False) -> Iterator[str]:
    if isinstance(value, str) and is_text:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item, is_text)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from texts(item, name in TEXT_FIELDS)


def passages(folder: Path) -> Iterator[tuple[str]]:
    for path in sorted(folder.rglob("*.jsonl")):
        with path.open("rb") as file:
            for line in file:
                row = json.loads(line)
                # Hosts' side copies of a message are left out, as summa leaves them out.
                payload = row.get("payload") if row.get("type") == "response_item" else row.get("data")
                for text in texts(row.get("message", payload)):
                    yield from ((text[at : at + PASSAGE_CHARS],) for at in range(0, len(text), PASSAGE_CHARS))


def best(database: sqlite3.Connection, question: str) -> list[tuple[str]]:
    query = " OR ".join(f'"{word}"' for word in question.split())
    sql = "SELECT text FROM passages WHERE passages MATCH ? ORDER BY bm25(passages) LIMIT 5"
    return database.execute(sql, (query,)).fetchall()


if __name__ == "__main__":
    with sqlite3.connect(sys.argv[2]) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("CREATE VIRTUAL TABLE passages USING fts5(text)")
        connection.executemany("INSERT INTO passages VALUES (?)", passages(Path(sys.argv[1])))
    connection.close()
