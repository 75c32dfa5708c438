"""summa in the real OpenCode, judged from the requests that the model received."""

import json
import sqlite3
from contextlib import closing

import checks_codex_pi as checks
import fold_story as story
from checks_codex_pi import FACT
from fold_story import PACKET, metered, packet
from host_opencode import WINDOW_TOKENS, OpenCode
from rig import FILE_SERVER, SHORTENED, code, eventually, find, long_text, said, writers
from scripted import HOST_SUMMARY, Call, Reply, Request

NEARLY_FULL = WINDOW_TOKENS - 5000


def assert_compacted_by_summa(request: Request) -> None:
    calls, results = (
        [entry.call_id for entry in request.entries if entry.role == role] for role in ("call", "result")
    )
    assert request.text.count(PACKET) == 1 and calls == results, request.text[-6000:]


def change_store(opencode: OpenCode, statement: str) -> int:
    """Stops OpenCode and edits its database. Returns how many rows changed."""
    opencode.stop()
    path = opencode.machine.home / ".local/share/opencode/opencode.db"
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).rowcount


def test_setup_imports_and_hooks_read_only_new_rows_of_a_known_store(opencode: OpenCode) -> None:
    machine = opencode.machine
    machine.write("build.log", long_text(30_000))
    assert "summa_read" not in opencode.turn("Moor the ketch.").tools
    opencode.stop()
    machine.summa("setup", "--yes")
    machine.configure("summary.writer", "off")
    assert "Moor the ketch." in opencode.use(opencode.tool("lcm_find", query="ketch"))
    machine.summa("doctor")

    # A hook that read the conversation from its start would take the edited prompt for a new one.
    assert change_store(opencode, "UPDATE session_message SET data = replace(data, 'Moor', 'Sink')")
    assert "Sink the ketch." in opencode.turn("Cast off.").text
    assert said(opencode, "user") == ["Moor the ketch.", "Go on.", "Cast off."]

    change_store(opencode, "CREATE TABLE session_v3 (id TEXT)")
    assert "row 00000" in opencode.use(opencode.shell("cat build.log"))
    assert said(opencode, "user")[-1] == "Cast off."
    assert "opencode.db" in machine.summa("doctor", status=1)

    machine.summa("disconnect", "opencode", "--yes")
    opencode.stop()
    assert "summa_read" not in opencode.turn("And now?").tools


def test_a_private_command_and_an_excluded_attachment_stay_out(opencode: OpenCode) -> None:
    machine = opencode.machine
    secret = machine.write(machine.home / "client/notes.txt", "The quince is attached.\n")
    machine.write("diary.txt", "The quince is printed.\n")
    machine.configure("exclude_projects", json.dumps([str(secret.parent)]))
    opencode.connect()
    opencode.turn("Begin.")
    opencode.act("command", name="summa-private", text="")
    opencode.act("shell", command="cat diary.txt")
    opencode.act("command", name="summa-private", text="--off")
    opencode.act("prompt", text="See this.", files=[{"uri": secret.as_uri()}])
    request = opencode.turn("Go on.")
    assert "quince is printed" in request.text and "quince is attached" in request.text
    opencode.stop()
    machine.summa("import")
    assert said(opencode, "user") == ["Begin.", "Go on."]
    assert machine.summa_json("forget", "--containing", "quince", "--yes")["forgotten"] == 0


def test_outputs_are_shortened_and_found_again(opencode: OpenCode) -> None:
    server = {"type": "local", "command": FILE_SERVER}
    opencode.configure(mcp={"files": server, "direct": server | {"codemode": False}})
    opencode.connect()
    checks.check_shortening_and_lookup(opencode)
    assert any(text.endswith("\nExited with code 3") for text in opencode.model.requests[-1].results)

    # OpenCode cuts the first three before any plugin sees them, and the last one afterwards.
    path = opencode.machine.write("long.log", original := long_text(150_000, FACT))
    calls = [
        hung := Call("shell", {"command": "cat long.log; sleep 60", "timeout": 2000}),
        opencode.shell("cat long.log"),
        Call("read", {"path": "long.log"}),
        Call("direct_fetch", {"path": str(path)}),
    ]
    write = Call("write", {"path": "long.log", "content": "gone"})
    ranged = Call("read", {"path": "long.log", "offset": 1, "limit": 400})
    fetch = f"await tools.files.fetch({json.dumps({'path': str(path)})})"
    script = Call("execute", {"code": f"return ({fetch}).toUpperCase()"})
    opencode.turn("Look further.", *calls, write, ranged, script)
    for call in calls:
        checks.assert_preview(opencode, call, original)
    assert opencode.result(hung).endswith("Timed out before completion")
    assert "Not written" in opencode.result(write) and path.read_text() == original
    assert "400: row 00399 holds" in opencode.result(ranged) and SHORTENED not in opencode.result(ranged)
    assert SHORTENED in opencode.result(script) and "ROW 00000 HOLDS" in opencode.result(script)
    checks.check_later_conversation(opencode)


def test_reverts_forks_subagents_and_privacy_reach_the_archive(opencode: OpenCode) -> None:
    opencode.configure(permission={"bash": {"rm *": "deny"}})
    opencode.connect()
    brief = Call("subagent", {"agent": "general", "description": "Count", "prompt": "Count the gulls."})
    opencode.turn("Paint the tower.", brief, "Nine gulls.", opencode.shell("rm tower"), "It is white.")
    parent = code(opencode)
    opencode.model.script.append("It is red.")
    regretted = opencode.act("prompt", text="Make it red.")
    opencode.begin("revert/stage", messageID=regretted["id"])
    assert "Make it red." not in opencode.turn("Make it blue.", "It is blue.").text

    opencode.session = opencode.begin("fork")["id"]
    opencode.turn("Add a stripe.")
    fork = code(opencode)
    assert fork != parent and said(opencode, "user") == ["Add a stripe."]
    opencode.act("command", name="summa-private", text="")
    assert "is private" in opencode.turn("The door code is 8812.").text
    opencode.act("command", name="summa-private", text="--off")
    opencode.turn("Add a flag.")

    opencode.new_conversation()
    handoff = opencode.use(opencode.tool("lcm_continue", conversation=fork))
    assert all(text in handoff for text in ("Paint the tower.", "Make it blue.", "Add a flag.")), handoff
    assert "Make it red." not in handoff and "8812" not in handoff and "rm tower" in handoff, handoff
    assert "abandoned" in opencode.use(opencode.tool("lcm_find", query="red", conversation=parent))
    listed = opencode.machine.summa_json("list", "--subagents")["conversations"]
    assert sorted(it["is_subagent"] for it in listed if it["parent"] == parent) == [False, True], listed
    opencode.stop()
    assert opencode.machine.summa_json("import")["records"] == 0


def test_state_returns_after_a_compaction_and_a_resume(opencode: OpenCode) -> None:
    opencode.connect()
    opencode.model.answers["compaction"] = f"## Objective\n- {HOST_SUMMARY}"
    write = Call("write", {"path": "lamp.txt", "content": "bright"})
    full = Reply(calls=[opencode.shell("true")], tokens=NEARLY_FULL)
    last = opencode.turn(
        "Make a lamp.", write, opencode.shell("sh no-such-lens"), full, opencode.shell("pwd")
    )
    *_, compacted, _ = turns = opencode.model.received("turn")
    assert len(turns) == 5 and HOST_SUMMARY in compacted.text and compacted.result(write) is None
    assert last.entries[: len(compacted.entries)] == compacted.entries, "the prompt cache would be lost"
    opencode.stop()

    opencode.run_arguments = ["--standalone"]
    for request in compacted, opencode.turn("And now?"):
        state = request.entries[-1].text
        assert all(fact in state for fact in ("lamp.txt", "no-such-lens", code(opencode))), state
    assert said(opencode, "user") == ["Make a lamp.", "And now?"]
    assert f"opencode --session {opencode.session}" in opencode.machine.summa("resume", "--print")


def test_the_host_writer_feeds_a_takeover(opencode: OpenCode) -> None:
    machine = opencode.machine
    for key, value in {"enabled": "true", "keep": "1000", "threshold": "50000"}.items():
        machine.configure(f"takeover.{key}", value)
    opencode.connect()
    checks.check_host_writer(opencode, "small")
    early, *later = checks.work(opencode, 4)
    opencode.turn("Read them all.", early, *later)
    eventually("the summaries are written", lambda: writers(opencode).count("digest") <= 1)
    request = opencode.turn("Polish the lens.", Reply(calls=[opencode.shell("echo shiny")], tokens=60_000))
    assert_compacted_by_summa(request)
    assert request.result(early) is None and request.results[-1] == "shiny\n"
    assert not opencode.model.received("compaction")

    # With no OpenCode running, a worker starts one.
    machine.configure("summary.writer", "off")
    opencode.new_conversation()
    opencode.turn("Read two.", *later[:2])
    opencode.stop()
    machine.configure("summary.writer", "host")
    machine.summa("summarize", code(opencode), "--yes")
    assert "host" in writers(opencode) and opencode.model.requests[-1].body["model"] == "small"
    assert machine.summa_json("import")["records"] == 0


def test_the_fold_calls_no_model_and_survives_a_resume(opencode: OpenCode) -> None:
    machine = opencode.machine
    settings = {"enabled": "true", "min_context": "10000", "keep": "3000"}
    for key, value in settings.items():
        machine.configure(f"fold.{key}", value)
    machine.configure("summary.writer", "off")
    opencode.connect()
    notes = machine.write("notes.txt", "The valve is shut.\n" * 40)
    steps: list[Call | Reply] = [Call("read", {"path": "notes.txt"})]
    for part in range(24):
        machine.write(
            f"part{part}.log", long_text(story.OUTPUT_CHARS, f"The key of part {part} is K{part}7.")
        )
        steps.append(Reply(calls=[opencode.shell(f"cat part{part}.log")], thinking=f"Thought {part}."))
    opencode.turn(story.PROMPTS[0], *map(metered, steps))
    requests = opencode.model.received("turn")
    first = story.first_after_folds(requests)[0]
    story.assert_sound(first)
    assert "Thought " not in str(first.body) and len(first.results[-1]) > 7000
    following = requests[requests.index(first) + 1]
    assert following.entries[: len(first.entries)] == first.entries, (
        "the stored fold differs from the sent one"
    )
    assert len(requests) == len(steps) + 1

    opencode.stop()
    write = Call("write", {"path": "notes.txt", "content": "x"})

    def look_up(request: Request) -> Call:
        assert "K37." not in request.text
        return opencode.tool("read", doc_id=int(find(r"doc_id=(\d+) .*cat part3\.log", packet(request))))

    request = opencode.turn(story.QUESTION, metered(look_up), metered(write))
    assert "The key of part 3 is K37." in request.text
    assert "Not written" in opencode.result(write) and notes.read_text().startswith("The valve")

    opencode.act("compact")
    request = opencode.turn("And now?")
    assert_compacted_by_summa(request)
    assert packet(request) != packet(first) and story.PROMPTS[0] in request.text

    # OpenCode would give another model the whole conversation again.
    opencode.act("model", model={"providerID": "scripted", "id": "small"})
    assert_compacted_by_summa(opencode.turn("And you?"))
    assert not opencode.model.received("compaction")
    assert sum("The key of part" in text for text in said(opencode, "tool_result")) == 24 + 1


def test_a_declined_fold_costs_no_summary_and_a_broken_binary_no_turn(opencode: OpenCode) -> None:
    opencode.machine.configure("fold.enabled", "true")
    opencode.configure(window=1_000_000)
    opencode.connect()
    calls = [Reply(calls=[opencode.shell(f"echo {index}")], tokens=300_000) for index in range(4)]
    assert len(opencode.turn("Count.", Reply(calls=[opencode.shell("true")]), *calls).results) == 5
    assert "nothing is older" in opencode.machine.summa("doctor", status=None)
    assert not opencode.model.received("compaction")

    # Endless output is cut off at once. Had it run into the time limit, the hooks would now be resting.
    program = opencode.machine.data / "bin/summa"
    working = program.rename(program.with_name("working"))
    opencode.machine.write(program, "#!/bin/sh\nexec yes\n").chmod(0o755)
    checks.assert_original_stands(opencode, "printing without end")
    working.replace(program)
    assert SHORTENED in opencode.use(opencode.shell("cat build.log"))

    for breakage in checks.breakages(opencode.machine):
        checks.assert_original_stands(opencode, breakage)
    opencode.stop()
    opencode.new_conversation()
    checks.assert_original_stands(opencode, "hanging from the start")
    assert "summa_read" not in opencode.model.received("turn")[-1].tools


def test_version_1_gets_the_tools_and_its_history_imports_once(opencode: OpenCode) -> None:
    machine, settings = opencode.machine, opencode.home / "opencode.json"
    opencode.use_version(1)
    opencode.run_arguments = []
    assert "only summa's tools" in machine.summa("connect", "opencode", "--yes")
    machine.write("long.log", long_text(150_000, FACT))
    dump = Call("bash", {"command": "cat long.log", "description": "Prints the log"})
    save, search = (
        Call("summa_save_text", {"text": "Tides turn.", "label": "sea"}),
        opencode.tool("search", query="tides"),
    )
    opencode.turn("Chart the bay.", dump, save, search, "It is charted.")
    assert "Tides turn." in opencode.result(search) and FACT not in opencode.result(dump)
    assert machine.summa_json("import")["not_understood"] == 0
    machine.configure("summary.leaf_chars", 1000)
    machine.configure("summary.writer", "host")
    machine.summa("summarize", code(opencode), "--yes")
    assert "host" in writers(opencode)
    machine.configure("summary.writer", "off")

    opencode.use_version(2)
    opencode.run_arguments = None
    machine.summa("connect", "opencode", "--yes")
    assert "summa" not in settings.read_text()
    eventually("version 2 has copied the conversation", lambda: opencode.api("session"))
    assert FACT in opencode.use(opencode.tool("search", query="heron pier"))
    opencode.stop()
    assert machine.summa_json("import")["records"] == 0
    assert said(opencode, "user") == ["Chart the bay.", "Go on."]
    assert said(opencode, "assistant") == ["It is charted.", "Done."]
    machine.summa("disconnect", "opencode", "--yes")
    assert not (opencode.home / "plugins/summa.js").exists()
