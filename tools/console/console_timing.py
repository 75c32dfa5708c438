"""How long a page of a very long conversation takes to serve."""

import statistics

from console_sample import FILLER, Chat
from console_stage import Stage

REQUESTS = 9
LIMIT_MS = 50
FETCH = """(async () => {
    const start = performance.now(), answer = await fetch('%s');
    await answer.text();
    return answer.ok && performance.now() - start;
})()"""


def time_pages(stage: Stage) -> None:
    for records in (50, 50_000):
        chat = Chat(stage.home, f"long-{records}")
        for turn in range(records // 4):
            chat.say("user", f"Step {turn} of {records} records")
            chat.use("Bash", {"command": f"make step-{turn}"}, FILLER * 10)
            chat.reply(f"Step {turn} is done.")
        stage.home.summa("import", str(chat.path))
        stage.home.summa("compact")
        page = f"conversation?code={stage.code(f'of {records} records')}"
        for name, address in (("first", page), ("middle", f"{page}&record={records // 2}")):
            times = [stage.browser.evaluate(FETCH % address) for _ in range(REQUESTS)]
            print(f"{records:>6} records, {name} page: median {statistics.median(times):.0f} ms")
            assert all(times) and statistics.median(times) < LIMIT_MS, times
