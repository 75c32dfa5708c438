"""Private turns and `SUMMA_DISABLE` in a real host. Claude Code's test is with its other commands."""

from collections.abc import Callable

from host_codex import Codex
from host_dsh import Dsh
from host_hermes import Hermes
from host_opencode import OpenCode
from host_pi import Pi
from rig import Driver, said


def check_private_turns(host: Driver, switch: Callable[[str], object]) -> None:
    """It starts before the first turn, when summa may not have heard of the session."""
    switch("")
    host.turn("the quince is hidden")
    switch("--off")
    host.turn("the medlar is shown")
    switch("")
    host.turn("the quince is hidden again")
    host.stop()
    host.machine.summa("import")
    assert host.machine.summa_json("forget", "--containing", "quince", "--yes")["forgotten"] == 0
    assert host.machine.summa_json("forget", "--containing", "medlar", "--yes")["forgotten"] > 0


def check_the_variable(host: Driver) -> None:
    """The host is started again with the variable, and again without it."""
    host.connect()
    host.turn("before")
    host.stop()
    host.machine.env["SUMMA_DISABLE"] = "1"
    host.turn("the quince is hidden")
    host.stop()
    del host.machine.env["SUMMA_DISABLE"]
    host.turn("after")
    host.stop()
    host.machine.summa("import")
    assert said(host, "user")[-1] == "after", said(host, "user")
    assert host.machine.summa_json("forget", "--containing", "quince", "--yes")["forgotten"] == 0


def test_the_variable_in_pi(pi: Pi) -> None:
    check_the_variable(pi)


def test_the_variable_in_hermes(hermes: Hermes) -> None:
    check_the_variable(hermes)


def test_the_variable_in_dsh(dsh: Dsh) -> None:
    check_the_variable(dsh)


def test_the_variable_in_codex(codex: Codex) -> None:
    check_the_variable(codex)


def test_the_variable_in_opencode(opencode: OpenCode) -> None:
    check_the_variable(opencode)


def test_the_private_command_in_pi(pi: Pi) -> None:
    pi.connect()
    check_private_turns(pi, lambda flag: pi.ask("prompt", message=f"/summa-private {flag}"))


def test_the_private_command_in_hermes(hermes: Hermes) -> None:
    hermes.connect()
    check_private_turns(hermes, lambda flag: hermes.send(f"/summa-private {flag}"))
    assert "is private" in hermes.screen


def test_the_private_command_in_dsh(dsh: Dsh) -> None:
    dsh.connect()
    dsh.profile = "web"
    check_private_turns(dsh, lambda flag: dsh.send(f"/summa-private {flag}"))


def test_the_private_command_in_codex(codex: Codex) -> None:
    def switch(flag: str) -> None:
        # This is what the terminal sends for a line that starts with `!`.
        command = f"{codex.machine.program} private {flag}"
        codex.ask("thread/shellCommand", threadId=codex.thread, command=command)
        codex.process.until(lambda event: event.get("method") == "turn/completed")

    codex.connect()
    codex.thread = codex.ask("thread/start", cwd=str(codex.machine.project))["thread"]["id"]
    check_private_turns(codex, switch)
