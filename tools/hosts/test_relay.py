"""One task travels through all six hosts and back."""

from host_claude_code import ClaudeCode
from host_codex import Codex
from host_dsh import Dsh
from host_hermes import Hermes
from host_opencode import OpenCode
from host_pi import Pi
from rig import Driver, find, long_text

TASK = "Move the billing tables to the new schema, and keep the old column names."
DETAIL = "the ledger is frozen until week 41"


def test_a_task_is_handed_through_every_host(
    claude: ClaudeCode, codex: Codex, hermes: Hermes, pi: Pi, dsh: Dsh, opencode: OpenCode
) -> None:
    machine = claude.machine
    machine.summa("setup", "--yes")
    codex.connect()  # It also needs the user's trust.
    notes = machine.write("notes.txt", long_text(20_000, DETAIL))
    claude.turn(TASK, claude.shell("cat notes.txt"), "claude-code did its part.")
    claude.stop()
    claude.new_conversation()
    notes.unlink()
    first = machine.summa_json("list")["conversations"][0]["code"]

    previous: Driver = claude
    hosts = codex, hermes, pi, dsh, opencode, claude
    for host in hosts:
        handoff = host.tool("lcm_continue", conversation=previous.name)
        host.turn(f"Continue what I was doing in {previous.name}.", handoff, f"{host.name} did its part.")
        packet = host.result(handoff)
        assert f"{previous.name} did its part." in packet and TASK in packet and first in packet, packet
        host.stop()
        previous = host

    assert not any(DETAIL in r.text for host in hosts for r in host.model.requests)
    hits = claude.use(claude.tool("lcm_find", query="ledger frozen", conversation=first))
    document = int(find(r"(?s)\A.*?doc_id=(\d+)", hits))
    assert DETAIL in claude.use(claude.tool("read", doc_id=document, offset=8000))
