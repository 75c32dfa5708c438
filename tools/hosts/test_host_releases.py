"""summa beside hosts that are, or are not, the releases that it was tested with."""

from host_claude_code import ClaudeCode
from host_codex import Codex
from host_dsh import Dsh
from host_hermes import Hermes
from host_pi import Pi
from rig import SHORTENED, long_text

# A plugin that loads before summa's, and changes Hermes as a later release might.
LATER_HERMES = """
import sys
from agent.context_compressor import ContextCompressor
from hermes_cli import plugins
from tools import skill_provenance


def register(ctx):
    should_compress = ContextCompressor.should_compress
    ContextCompressor.should_compress = lambda self, tokens=None: should_compress(self, tokens)
    plugins.VALID_HOOKS.discard("on_session_finalize")
    origin = skill_provenance.get_current_write_origin
    skill_provenance.get_current_write_origin = lambda session: origin()
"""


def test_doctor_knows_each_tested_version(claude: ClaudeCode, _c: Codex, _h: Hermes, _p: Pi, _d: Dsh) -> None:
    hosts = [host for host in claude.machine.summa_json("doctor")["hosts"] if host["installed"]]
    assert len(hosts) == 5
    for version in (host["version"] for host in hosts):
        assert version["found"] and version["found"] == version["tested"], version
        assert not version["newer_than_tested"]


def test_a_changed_hermes_is_told_what_is_lost_and_keeps_the_rest(hermes: Hermes) -> None:
    machine, later = hermes.machine, hermes.settings.with_name("plugins") / "later"
    machine.write(later / "plugin.yaml", "name: later\n")
    machine.write(later / "__init__.py", LATER_HERMES)
    hermes.settings.write_text(hermes.settings.read_text() + "plugins:\n  enabled:\n    - later\n")
    machine.configure("fold.enabled", "true")
    hermes.connect()
    machine.write("build.log", long_text(20_000))
    assert SHORTENED in hermes.use(hermes.shell("cat build.log"))
    logged = (hermes.settings.with_name("logs") / "errors.log").read_text()
    for loss in ("cannot fold or take", "does not notice the end", "cannot tell background reviews"):
        assert logged.count(f"summa {loss}") == 1, logged
    assert "has no parameter prompt_tokens" in hermes.screen
    assert "has no parameter prompt_tokens" in machine.summa("doctor", status=None)
