"""Finding and reading: what only a browser shows."""

from console_sample import Chat, archive_awkward, archive_sample, use_endpoint
from console_stage import Stage


def test_every_hit_opens_with_its_words_in_view(stage: Stage) -> None:
    browser = stage.browser
    archive_awkward(stage.home)
    for width in (1280, 375):
        browser.window(width, 800)
        for word in ("bittern", "curlew", "godwit", "avocet"):
            stage.visit(f"search?q={word}")
            browser.follow(".hit")
            assert browser.text("#match") == word and browser.is_in_view("#match"), (word, width)


def test_a_filter_shows_what_is_in_force_after_back(stage: Stage) -> None:
    browser = stage.browser
    archive_awkward(stage.home)
    stage.visit("")
    assert browser.count(".row") == 3
    browser.tab_to("select[name=host]")
    browser.leave(lambda: browser.press("P"))
    assert browser.value("select[name=host]") == "pi" and not browser.count(".row")
    browser.back()
    assert browser.value("select[name=host]") == "" and browser.count(".row") == 3


def test_each_citation_in_a_closed_card_leads_to_its_record(stage: Stage) -> None:
    browser = stage.browser
    archive_sample(stage.home)
    use_endpoint(stage.home, stage.neighbour.address)
    stage.neighbour.write = lambda _: "Found it [r2, r5], fixed it (r7) and tested it [r3-4]."
    stage.home.summa("summarize", "--yes")
    for cited, record in (("r5", "r5"), ("r7", "r7"), ("r3-4", "r3")):
        stage.visit(f"conversation?code={stage.code()}")
        browser.follow(".summary:not(.opened) .citation", cited)
        assert browser.count(f"#{record}.chosen") == 1


def test_a_conversation_opens_with_its_state_and_its_context(stage: Stage) -> None:
    browser = stage.browser
    archive_awkward(stage.home)
    stage.visit("?name=report")
    browser.follow(".row:not(:has(.tag))")
    assert "1db3bcf" in browser.text(".state") and browser.count(".context polyline") >= 1
    browser.follow(".context a", "Compaction")
    assert "it lists four birds" in browser.text(".record.chosen")
    browser.back()
    assert browser.count(".context .replaced") == 2
    browser.follow(".context a", "Fold")
    assert "the ledger names the commit" in browser.text(".record.chosen")


def test_the_bill_of_a_long_history_loads_and_its_pages_are_in_the_address(stage: Stage) -> None:
    browser = stage.browser
    for number in range(11):
        chat = Chat(stage.home, f"chat-{number}")
        for turn in range(50):
            chat.say("user", f"Step {turn} of task {number}")
            chat.reply("Done.")
    stage.home.summa("import", str(chat.path.parent))
    browser.window(1280, 500)
    stage.visit("savings")
    assert "550 requests" in browser.text(".leading") and "with the fold" in browser.text(".estimate")
    browser.follow("#conversations a", "Next")
    assert browser.count("#conversations tbody tr") == 1 and browser.is_in_view("#conversations h2")
    browser.back()
    assert browser.count("#conversations tbody tr") == 10
