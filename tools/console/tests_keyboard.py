"""Every job can be done by keyboard alone."""

import time
from collections.abc import Callable

from chromium import WAIT_SECONDS
from console_sample import TITLE, Chat, archive_sample, bundle_with_an_erasure
from console_stage import Stage


def test_finding_renaming_and_forgetting_by_keyboard(stage: Stage) -> None:
    browser = stage.browser
    archive_sample(stage.home)
    stage.visit("")
    browser.press("/")
    browser.send("Input.insertText", text="webhooks deduplicated")
    browser.leave(lambda: browser.press("Enter"))
    browser.enter(".hit")
    assert "deduplicated by event id" in browser.text(".record.chosen")
    browser.enter(".back")
    browser.enter(".row", TITLE)
    browser.enter(".cover")
    browser.tab_to(".menu summary")
    browser.press("Enter")
    browser.key_in("[name=title]", "Double charges")
    browser.enter(".menu button")
    assert browser.text("h1") == "Double charges"
    browser.tab_to(".menu summary")
    browser.press("Enter")
    browser.enter(".menu a", "Forget")
    browser.enter("button", "Forget for good")
    browser.wait_for("Nothing is archived yet")


def test_connecting_importing_and_setting_by_keyboard(stage: Stage) -> None:
    browser = stage.browser
    Chat(stage.home, "earlier").say("user", "An earlier question")
    browser.enter(".sidebar nav a", "Connections")
    browser.enter("#claude-code a", "Connect")
    browser.enter("button", "Connect Claude Code")
    browser.enter("#claude-code button", "Import history")
    browser.wait_for("Imported 1 record")
    browser.enter(".sidebar nav a", "Settings")
    browser.tab_to("[name='fold.keep']:checked")
    browser.press("ArrowRight")
    browser.tab_to("[id='takeover.enabled']")
    browser.press(" ")
    browser.enter("#compaction button")
    assert (stage.setting("fold.keep"), stage.setting("takeover.enabled")) == ("40000", "true")


def test_repairing_choosing_a_writer_and_disconnecting_by_keyboard(stage: Stage) -> None:
    browser = stage.browser
    stage.break_plugin()
    browser.enter(".sidebar nav a", "Connections")
    browser.enter("#claude-code a", "Repair")
    browser.enter("button", "Repair Claude Code")
    browser.key_in("#claude-code [name=model]", "small")
    browser.enter("#claude-code button", "Save")
    assert stage.setting("hosts.claude-code.model") == "small"
    browser.enter("#claude-code a", "Disconnect")
    browser.enter("button", "Disconnect Claude Code")
    assert "is disconnected" in browser.text("#outcomes")


def test_handing_on_exporting_and_catching_up_by_keyboard(stage: Stage) -> None:
    browser, downloads = stage.browser, stage.home.root / "downloads"
    stage.open_sample()
    browser.send("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    browser.send("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))
    for control, text in (
        ("#theme", ""),
        ("button", "Copy handoff"),
        (".menu summary", ""),
        (".menu a", "Markdown"),
    ):
        browser.tab_to(control, text)
        browser.press("Enter")
    assert browser.evaluate("navigator.clipboard.readText()").endswith(stage.code())
    exported = downloads / f"summa-{stage.code()}.md"
    eventually(lambda: exported.exists() and TITLE in exported.read_text())
    browser.tab_to("#theme")
    assert browser.evaluate("document.documentElement.dataset.theme") == "dark"
    browser.press("Enter")
    browser.key_in("[name=record]", "100")
    browser.leave(lambda: browser.press("Enter"))
    assert browser.count("#r100.chosen") == 1
    asked, may_answer = stage.hang_endpoint()
    browser.enter(".layers .button", "Write")
    browser.enter(".dialog button")
    assert asked.wait(80)
    browser.enter("button", "Stop")
    may_answer.set()
    browser.wait_for("Stopped. Wrote 1 summary")


def test_erasing_in_bulk_by_keyboard(stage: Stage) -> None:
    browser, bundle = stage.browser, bundle_with_an_erasure(stage.home)
    archive_sample(stage.home)
    browser.enter(".sidebar nav a", "Connections")
    browser.key_in("[name=path]", str(bundle))
    browser.enter("form.connection button")
    browser.wait_for("still here")
    browser.enter(".notice a")
    browser.enter("button", "Forget for good")
    browser.wait_for("Erased 1 record")
    browser.enter(".sidebar nav a", "Settings")
    browser.key_in("#max_age_days", "0.0000001")
    browser.enter("#storage button")
    browser.enter(".question button")
    eventually(lambda: stage.documents() == 0)
    browser.enter("button", "Compact now")
    browser.wait_for("Compacted from")
    browser.key_in("#text", "row lock")
    browser.enter("#erase button", "Find")
    browser.enter("button", "Forget for good")
    browser.wait_for("Erased 1 record")
    browser.enter("#erase a", "Purge")
    browser.key_in("[name=word]", "purge")
    browser.enter("button", "Forget for good")
    browser.wait_for("Nothing is archived yet")


def eventually(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
