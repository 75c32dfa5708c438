"""summa in the real Claude Code, judged from the requests that the model received."""

from host_claude_code import ClaudeCode
from rig import long_text


def test_without_summa_a_large_output_arrives_whole(claude: ClaudeCode) -> None:
    text = long_text(20_000)
    claude.machine.write("build.log", text)
    assert claude.use(claude.shell("cat build.log")) == text.strip()
