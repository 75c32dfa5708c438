"""Estimates what the `agent` writer would add to recorded conversations, beside what shortening saves there.

Each conversation is replayed as model requests. A request costs all the text since the last compaction, at
four characters a token, plus a fixed system prompt. The spans are those of summa's own tree.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import replay
import scratch

SYSTEM_TOKENS = 15_000
SUMMARY_TOKENS = 250
REMINDER_TOKENS = 80
TOKENS_PER_BATCH_NAMED = 45
BATCHES_NAMED = 8
FROM_MODEL = ("assistant", "thinking", "tool_call")


@dataclass(frozen=True)
class Span:
    id: str
    end: int
    children: tuple[str, ...]


def spans(summa: scratch.Summa, code: str, nodes: list[Any]) -> Iterator[Span]:
    for node in nodes:
        below = ask(summa, "outline", code, "--node", node["id"])["nodes"] if node["level"] else []
        yield from spans(summa, code, below)
        yield Span(node["id"], node["to"], tuple(child["id"] for child in below))


def ask(summa: scratch.Summa, *command: str | Path) -> Any:
    return json.loads(summa.run(*command, "--json"))


def savings_by_result(summa: scratch.Summa, path: Path) -> dict[str, int]:
    conversation = replay.read_conversation(path)
    play = replay.PLAYERS[conversation.host]
    sizes = {one.text: play(summa, "replay", str(at), one) for at, one in enumerate(conversation.results)}
    return {text: sent - shown for text, (sent, shown) in sizes.items()}


def cost(records: list[Any], tree: list[Span], saved: dict[str, int]) -> Counter[str]:
    """Summaries are written at each user turn: beside its first tool call, or in a request of their own."""
    counts: Counter[str] = Counter()
    context = kept_out = added = 0.0
    written: set[str] = set()
    for at, record in enumerate(records):
        if record["kind"] == "summary":
            context = kept_out = added = 0
        if record["kind"] in FROM_MODEL and (at == 0 or records[at - 1]["kind"] not in FROM_MODEL):
            counts.update(
                requests=1, input=int(SYSTEM_TOKENS + context), saved=int(kept_out), carried=int(added)
            )
        context += len(record["text"]) / 4
        kept_out += saved.get(record["text"], 0) / 4
        ready = [one for one in tree if one.end < record["record"] and written.issuperset(one.children)]
        due = [one.id for one in ready if one.id not in written][:BATCHES_NAMED]
        if record["kind"] == "user" and due:
            written.update(due)
            added += REMINDER_TOKENS + len(due) * (TOKENS_PER_BATCH_NAMED + SUMMARY_TOKENS)
            request = int(SYSTEM_TOKENS + context - kept_out + added)
            rest = (later["kind"] for later in records[at + 1 :] if later["kind"] in ("user", "tool_call"))
            is_alone = next(rest, "user") == "user"
            counts.update(summaries=len(due), reminders=1, all_alone=request)
            counts.update(alone=int(is_alone), alone_input=request * is_alone)
    return counts


def main() -> int:
    parser = scratch.parser(__doc__)
    parser.add_argument("folder", type=Path, help="transcripts of Claude Code, Codex or Pi")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for path in sorted(options.folder.resolve().rglob("*.jsonl")):
        if not replay.read_conversation(path).host:
            continue
        with scratch.summa(options.summa) as summa:
            summa.run("import", path)
            for main_conversation in ask(summa, "list", "--all-projects")["conversations"]:
                code = main_conversation["code"]
                tree = list(spans(summa, code, ask(summa, "outline", code)["nodes"]))
                total += cost(ask(summa, "show", code)["records"], tree, savings_by_result(summa, path))
                total["conversations"] += 1
    output = total["summaries"] * SUMMARY_TOKENS
    print(f"{total['conversations']} main conversations, {total['summaries']} summaries\n")
    rows: list[list[str | int]] = [
        ["Without summa", total["requests"], total["input"], "-"],
        ["Shortening saves", 0, total["saved"], 0],
        [
            "Writer, beside other calls where it can",
            total["alone"],
            total["carried"] + total["alone_input"],
            output,
        ],
        [
            "Writer, always in a request of its own",
            total["reminders"],
            total["carried"] + total["all_alone"],
            output,
        ],
    ]
    scratch.print_table(["", "Requests", "Input tokens", "Output tokens"], rows)
    return 0
