"""An organisation's settings, and whether `doctor` judges them as the real Claude Code does."""

import json
import shlex
import shutil

from host_claude_code import TOOL_PREFIX, ClaudeCode
from scripted import Json

PLUGINS_ONLY = "strictPluginOnlyCustomization"


def test_doctor_fails_exactly_where_a_policy_takes_the_tools_away(claude: ClaudeCode) -> None:
    machine = claude.machine
    machine.summa("connect", "claude-code", "--yes")
    policy = machine.write(machine.folder / "policy/managed-settings.json", "{}")
    # Only the command that runs under this sees the policy, in an otherwise empty /etc.
    managed = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc"]
    managed += ["--ro-bind", str(policy.parent), "/etc/claude-code"]
    host = shlex.join([*managed, str(shutil.which("claude", path=machine.env["PATH"]))])
    launcher = machine.write(machine.folder / "launcher/claude", f'#!/bin/sh\nexec {host} "$@"\n')
    launcher.chmod(0o755)
    machine.add_to_path(launcher.parent)

    def check(settings: Json, has_tools: bool) -> None:
        policy.write_text(json.dumps(settings))
        tools = claude.turn("Hello.").tools
        claude.stop()
        claude.new_conversation()
        assert (TOOL_PREFIX + "search" in tools) == has_tools, settings
        machine.run(*managed, machine.program, "doctor", status=0 if has_tools else 1)

    servers = json.loads((machine.home / ".claude/skills/summa/.mcp.json").read_text())["mcpServers"]
    command = {"serverCommand": [servers["summa"]["command"], "mcp"]}
    check({PLUGINS_ONLY: []}, True)
    check({PLUGINS_ONLY: True}, False)
    check({PLUGINS_ONLY: ["agents"]}, False)
    check({"deniedMcpServers": [{"serverName": "summa"}]}, True)
    check({"deniedMcpServers": [{"serverName": "plugin:summa:summa"}]}, False)
    check({"deniedMcpServers": [command]}, False)
    check({"allowedMcpServers": [{"serverName": "summa"}]}, False)
    check({"allowedMcpServers": [command]}, True)
    machine.write(policy.with_name("managed-mcp.json"), '{"mcpServers": {}}')
    check({}, False)
