"""Made-up Claude Code conversations, and a scripted writer for their summaries."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from console_home import Home

TITLE = "Stop checkout from charging twice"
# Each step: the request, the file that it concerns, and the reply, whose first sentence is its summary.
STEPS = [
    ("Some customers were charged twice last week. Find out why.", "checkout",
     "A gateway timeout makes `submit_order` retry a charge that had gone through."),
    ("How often has that happened?", "ledger", "The ledger shows 37 doubled charges."),
    ("Write a test that reproduces it first.", "gateway", "A gateway that drops its reply reproduces it."),
    ("What would the fix be? No schema change if we can avoid it.", "orders",
     "Chose an idempotency key from the order id and attempt, with no new column."),
    ("Go ahead. Send the key with every charge.", "gateway",
     "Every charge now carries an `Idempotency-Key` header.\n\n"
     "```rust\nlet key = IdempotencyKey::of(order.id, order.attempt);\n"
     "gateway.charge(order.total, &card, key).await?;\n```\n\n"
     "A retry sends the **same** key, so the gateway returns the first charge."),
    ("What if the customer changes card between tries?", "checkout",
     "A new card starts a new attempt, and so gets a new key."),
    ("Make the retries back off.", "retry", "Retries wait 200 ms and double, five times at most."),
    ("Two tabs can still submit at once, can't they?", "orders", "A row lock lets one submit through."),
    ("Do refunds have the same problem?", "refunds", "Refunds did, and now use the same keys."),
    ("And webhooks that arrive twice?", "webhooks", "Webhooks are deduplicated by event id."),
    ("Count the retries for the dashboard.", "metrics", "Added the counter `charge_retries_total`."),
    ("Keep card data out of the retry logs.", "retry", "Retry logs hold only the order id."),
    ("Write a script that refunds the 37.", "refunds", "The refund script is a dry run by default."),
    ("The dry run lists 39. Why?", "ledger", "Two were real second orders, and are now left out."),
    ("Put the new path behind a flag.", "flags", "The flag `idempotent_charges` guards the new path."),
    ("Try it under load.", "gateway", "No charge was doubled in the load test."),
    ("Update the runbook.", "runbook", "The runbook covers timeouts and the flag."),
    ("Tidy up the old retry helper.", "retry", "Removed `retry_blindly` and its callers."),
    ("Draft the pull request.", "changelog", "The pull request is drafted."),
    ("What is left before we ship?", "flags", "Only turning the flag on in staging is left."),
]  # fmt: skip
SHORTENED_STEP, COMMITTED_STEP, FOLDED_STEP = 2, 4, 13
OPENING_TOKENS = 18_000
FILLER = "Nothing of note happened on this line of the report.\n"
FOLD = "[summa] Compacted conversation"
BURIED = "ledger_holds_one_charge_for_case_0217"


class Chat:
    """Plays Claude Code: writes its transcript, and fires its hooks."""

    def __init__(self, home: Home, session: str) -> None:
        self.home, self.session, self.rows = home, session, 0
        self.context_tokens = OPENING_TOKENS
        self.project = home.root / "storefront"
        self.path = home.root / f".claude/projects/storefront/{session}.jsonl"
        for folder in (self.project / ".git", self.path.parent):
            folder.mkdir(parents=True, exist_ok=True)

    def append(self, row: dict[str, Any]) -> None:
        with self.path.open("a") as transcript:
            print(json.dumps({"sessionId": self.session, **row}), file=transcript)

    def say(self, role: str, content: Any) -> None:
        parent = f"{self.session}-{self.rows}" if self.rows else None
        self.rows += 1
        uuid, time = f"{self.session}-{self.rows}", datetime.now(UTC) - timedelta(minutes=12)
        place = {"cwd": str(self.project), "gitBranch": "idempotent-charges", "timestamp": time.isoformat()}
        message = {"id": f"msg-{uuid}", "role": role, "content": content}
        if role == "assistant":
            usage = {"input_tokens": 3, "cache_creation_input_tokens": 400, "output_tokens": 120}
            message |= {
                "model": "claude-sonnet-4-5",
                "usage": usage | {"cache_read_input_tokens": self.context_tokens},
            }
        self.context_tokens += len(json.dumps(content)) // 3
        self.append({"type": role, "uuid": uuid, "parentUuid": parent, "message": message, **place})

    def reply(self, text: str) -> None:
        self.say("assistant", [{"type": "text", "text": text}])

    def compact(self, summary: str) -> None:
        self.append({"type": "system", "subtype": "compact_boundary", "uuid": f"boundary-{self.rows}"})
        message = {"role": "user", "content": summary}
        self.append(
            {"type": "user", "uuid": f"summary-{self.rows}", "isCompactSummary": True, "message": message}
        )
        self.context_tokens = OPENING_TOKENS

    def hook(self, name: str, **fields: Any) -> Any:
        place = {"session_id": self.session, "transcript_path": str(self.path), "cwd": str(self.project)}
        event = json.dumps({"hook_event_name": name, **place, **fields})
        return json.loads(self.home.summa("hook", "claude-code", stdin=event) or "null")

    def use(self, tool: str, arguments: dict[str, str], output: str) -> None:
        call = f"call-{self.session}-{self.rows}"
        self.say("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}])
        if len(output) > 8000:
            response = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
            fields = {"tool_name": tool, "tool_input": arguments, "tool_response": response}
            reply = self.hook("PostToolUse", tool_use_id=call, **fields)
            output = reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
        self.say("user", [{"type": "tool_result", "tool_use_id": call, "content": output}])


def archive_sample(home: Home, is_folded: bool = False) -> None:
    home.summa("config", "set", "summary.leaf_chars", "1000")
    chat = Chat(home, "checkout")
    for index, (request, module, reply) in enumerate(STEPS):
        chat.say("user", request)
        cases = 400 if index == SHORTENED_STEP else 11
        tests = "".join(
            f"test {module}::ledger_holds_one_charge_for_case_{n:04} ... ok\n" for n in range(cases)
        )
        source = "".join(f"pub fn {module}_step_{n}(order: &Order) -> Result<()>;\n" for n in range(4))
        chat.use("Read", {"file_path": f"src/{module}.rs"}, f"//! The shop's {module}.\n{source}")
        change = {
            "old_string": "let key = None;\ncharge(key)",
            "new_string": "let key = order.key();\ncharge(key)",
        }
        chat.use("Edit", {"file_path": f"src/{module}.rs", **change}, "The file has been updated.")
        chat.use("Bash", {"command": f"cargo test {module}"}, f"running {cases} tests\n{tests}")
        chat.reply(reply + "\n\nThe tests pass.")
        if index == COMMITTED_STEP:
            subject = "Send an idempotency key with every charge"
            chat.use(
                "Bash",
                {"command": f"git commit -am '{subject}'"},
                f"[idempotent-charges 4f2a91c] {subject}\n",
            )
        if index == FOLDED_STEP and is_folded:
            chat.compact(f"{FOLD}: the ledger of the work so far.")
    chat.append({"type": "custom-title", "customTitle": TITLE})
    chat.hook("Stop")


def archive_awkward(home: Home) -> None:
    """Real history's shapes: long records, a huge line, a compaction, a fold, a fork and an orphan."""
    chat = Chat(home, "awkward")
    chat.say("user", f"Read the report on __init__.py\n{FILLER * 500}The bittern is at its end.")
    chat.use("Bash", {"command": "cat notes"}, f"{FILLER * 130}a curlew\n{FILLER * 10}")
    chat.use("Bash", {"command": "cat app.min.js"}, "a=1;" * 20_000 + " godwit " + "b=2;" * 9000)
    chat.reply(f"{FILLER * 200}\n| bird | count |\n|---|---|\n| **avocet** | 3 |\n\n```\n{'wide ' * 90}\n```")
    chat.compact("The report was read, and it lists four birds.")
    chat.say("user", "Commit it")
    chat.use(
        "Bash",
        {"command": "git commit -am 'List the birds'"},
        "[main 1db3bcf] List the birds\n 1 file changed",
    )
    chat.reply("Committed.")
    chat.compact(f"{FOLD}: the ledger names the commit.")
    chat.say("user", "Go on")
    chat.reply("Nothing is left.")
    chat.hook("Stop")

    fork = Chat(home, "fork")
    fork.path.write_text(chat.path.read_text().replace('"sessionId": "awkward"', '"sessionId": "fork"'))
    fork.say("user", "Try it the other way")
    fork.hook("Stop")

    orphan = Chat(home, "absent")
    orphan.path = orphan.path.parent / "absent/subagents/agent-a1.jsonl"
    orphan.path.parent.mkdir(parents=True)
    task = {"role": "user", "content": "Look for plovers"}
    orphan.append({"type": "user", "uuid": "task", "agentId": "a1", "isSidechain": True, "message": task})
    home.summa("import", str(orphan.path))


def bundle_with_an_erasure(home: Home) -> Path:
    """Archives a conversation, and returns a bundle from elsewhere in which its reply was forgotten."""
    laptop, bundle = Home(home.program, home.root / "laptop"), home.root / "laptop.summa"
    chat = Chat(laptop, "door")
    chat.say("user", "How do I get in?")
    chat.reply("The word is dunlin.")
    chat.hook("Stop")
    laptop.summa("export", "--format", "bundle", "--output", str(bundle))
    home.summa("import", str(bundle))
    laptop.summa("forget", "--containing", "dunlin", "--yes")
    bundle.unlink()
    laptop.summa("export", "--format", "bundle", "--output", str(bundle))
    return bundle


def summarise(prompt: str) -> str:
    """The opening sentences of the replies or summaries in the prompt, with their citations."""
    replies = re.findall(r"^\[summa\] (r\d+) assistant\n(.+)\.$", prompt, re.MULTILINE)
    below = re.findall(r"^\[summa\] summary of records .*\n(.+?\]\.)", prompt, re.MULTILINE)
    return " ".join([f"{text} [{record}]." for record, text in replies] + below[:3]) or "Ran the tests."


def use_endpoint(home: Home, address: str) -> None:
    settings = {"api.kind": "openai", "api.url": address, "model": "scripted", "writer": "api"}
    for key, value in settings.items():
        home.summa("config", "set", f"summary.{key}", value)
