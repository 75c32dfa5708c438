"""Which conversations touched a file, asked of a large archive."""

from collections.abc import Callable
from pathlib import Path

from .generate import Transcript, Words
from .measure import Archive, Json

LIST_FILE = "`list --file`, a name that every conversation has"
MOST_SECONDS = 0.1
FILES_EACH = 10


def list_file(archive: Archive, words: Words, conversations: int) -> Callable[[], float]:
    """Adds conversations that each edit ten files of one name, the worst case for an index by name."""
    folder = archive.home / "edits"
    for number in range(conversations):
        transcript = Transcript(folder / f"edits-{number}.jsonl", archive.project, words)
        rows = [transcript.row("user", words.text(100))]
        for part in range(FILES_EACH):
            rows += _edit(transcript, archive.project / f"src/part{part}/mod.rs")
        transcript.append(rows)
    archive.run("import", folder)
    archive.settle()
    question = ("list", "--all-projects", "--file", "part3/mod.rs", "--limit", str(conversations))
    assert len(archive.json(*question)["conversations"]) == conversations
    return lambda: archive.run(*question).seconds


def _edit(transcript: Transcript, path: Path) -> list[Json]:
    call = f"toolu_{transcript.words.random.getrandbits(96):024x}"
    use = {"type": "tool_use", "id": call, "name": "Edit", "input": {"file_path": str(path)}}
    result = {"type": "tool_result", "tool_use_id": call, "content": "updated"}
    return [transcript.row("assistant", [use]), transcript.row("user", [result])]
