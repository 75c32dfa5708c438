"""Forms and actions: nothing typed is lost, and each action happens once and says how it ended."""

import threading

from console_sample import TITLE, Chat, archive_sample, bundle_with_an_erasure, use_endpoint
from console_stage import Stage

MODEL, EXCLUDED = "[name='summary.model']", "[name=exclude_projects]"


def test_typing_survives_another_save_a_refusal_and_back(stage: Stage) -> None:
    browser = stage.browser
    stage.visit("settings")
    browser.fill(MODEL, "small-model")
    browser.click("#strip_images")
    browser.fill("#max_chars", "many")
    browser.submit("#shortening button")
    assert browser.count(".refused") == 1
    browser.fill(EXCLUDED, "~/client")
    browser.submit("#privacy button")
    browser.follow(".sidebar nav a", "Documents")
    stage.home.summa("config", "set", "disable", "true")
    browser.back()
    assert (browser.value(MODEL), browser.value("#max_chars")) == ("small-model", "many")
    assert stage.setting("summary.model") == "" and "Not saved yet" in browser.text("#summaries")
    browser.fill("#max_chars", "9,000")
    browser.submit("#shortening button")
    assert [stage.setting(key) for key in ("max_chars", "strip_images", "disable")] == [
        "9000",
        "true",
        "true",
    ]
    browser.follow("#summaries button", "Discard")
    assert browser.value(MODEL) == "" and not browser.count(".unsaved")


def test_a_pasted_key_stays_out_of_the_browsers_storage(stage: Stage) -> None:
    browser, key = stage.browser, "k9Qw3Er7Ty1Ui5Op8As2Df6Gh"
    stage.visit("settings")
    browser.fill("[name='summary.api.key_file']", key)
    assert key not in browser.evaluate("JSON.stringify(sessionStorage)")
    browser.submit("#endpoint button")
    assert "not the key itself" in browser.text(".refusal")
    assert key not in browser.evaluate("document.body.innerHTML")


def test_whatever_erases_asks_first_and_back_is_no_error(stage: Stage) -> None:
    browser, home = stage.browser, stage.home
    archive_sample(home)
    stage.visit("settings")
    browser.fill("#max_age_days", "0.0000001")
    browser.submit("#storage button")
    assert "text of 1 document" in browser.text(".question") and browser.is_in_view(".question strong")
    browser.submit(".question button")
    assert "erases the text of 1 document" in browser.text("#storage .notice")
    home.summa("compact")
    assert stage.documents() == 0

    browser.fill("#text", "webhooks ARE deduplicated ")
    browser.submit("#erase button", "Find")
    browser.submit(".spelling button")
    browser.submit("button", "Forget for good")
    browser.wait_for("Erased")
    assert "1 transcript row" in browser.text(".notice")
    browser.back()
    assert browser.text("h1") == "Settings"
    browser.follow("#erase a", "Purge")
    browser.fill("[name=word]", "purge")
    browser.submit(".dialog button")
    browser.wait_for("transcript rows")
    stage.visit("connections")
    browser.submit("#claude-code button", "Import history")
    browser.wait_for("Nothing new")
    assert "forgotten" in browser.text("#outcomes")


def test_compacting_asks_before_documents_expire(stage: Stage) -> None:
    browser = stage.browser
    archive_sample(stage.home)
    stage.visit("settings")
    browser.submit("button", "Compact now")
    browser.wait_for("Compacted from")
    stage.make_documents_due()
    browser.submit("button", "Compact now")
    assert "erase 1 document?" in browser.text("h1") and stage.documents() == 1
    browser.submit("button", "Compact and erase")
    browser.wait_for("1 document expired")


def test_a_document_a_bundles_erasure_and_a_project_are_each_erased_once(stage: Stage) -> None:
    browser, bundle = stage.browser, bundle_with_an_erasure(stage.home)
    archive_sample(stage.home)
    stage.visit("documents")
    browser.follow(".row")
    browser.follow(".heading a", "Forget")
    browser.submit("button", "Forget for good")
    browser.wait_for("(1 document")
    stage.visit("connections")
    browser.fill("[name=path]", str(bundle))
    browser.submit("form.connection button")
    browser.wait_for("still here: 1 record")
    browser.follow(".notice a", "Erase them")
    browser.submit("button", "Forget for good")
    browser.wait_for("Erased 1 record")
    stage.visit(f"?project={stage.home.root}/storefront")
    browser.follow("a", "Forget project")
    browser.submit("button", "Forget for good")
    browser.wait_for("transcript rows")
    assert TITLE not in browser.text() and len(stage.home.conversations()) == 1


def test_the_count_of_a_long_purge_is_in_view(stage: Stage) -> None:
    for number in range(10):
        chat = Chat(stage.home, f"chat-{number}")
        chat.say("user", f"Request {number} has a title that is long enough to fill more than one line")
    stage.home.summa("import", str(chat.path.parent))
    stage.browser.window(375, 800)
    stage.visit("forget?everything=1")
    assert stage.browser.is_in_view("h1") and stage.browser.is_in_view(".dialog label span")


def test_a_plugin_that_lacks_a_file_is_repaired(stage: Stage) -> None:
    stage.break_plugin()
    stage.visit("connections")
    stage.browser.follow("#claude-code a", "Repair")
    stage.browser.submit("button", "Repair Claude Code")
    assert "connected again" in stage.browser.text("#outcomes")
    assert stage.browser.text("#claude-code .tag") == "Connected"


def test_a_title_that_is_not_saved_survives_back(stage: Stage) -> None:
    stage.open_sample()
    stage.browser.click(".menu summary")
    stage.browser.fill("[name=title]", "Half typed")
    stage.browser.follow(".button", "Preview packet")
    stage.browser.back()
    assert stage.browser.value("[name=title]") == "Half typed"


def catch_up_with_one_request_hanging(stage: Stage) -> threading.Event:
    """Returns the event that lets the endpoint answer."""
    archive_sample(stage.home)
    asked, may_answer = stage.hang_endpoint()
    stage.visit("summarize")
    stage.browser.submit(".dialog button")
    assert asked.wait(80)
    return may_answer


def test_a_catch_up_is_stopped(stage: Stage) -> None:
    may_answer = catch_up_with_one_request_hanging(stage)
    stage.browser.submit("button", "Stop")
    may_answer.set()
    stage.browser.wait_for("Stopped. Wrote 1 summary")
    assert stage.neighbour.requests == 1


def test_a_catch_up_obeys_a_new_budget_and_reports_to_another_page(stage: Stage) -> None:
    may_answer = catch_up_with_one_request_hanging(stage)
    stage.visit("settings#privacy")
    stage.home.summa("config", "set", "summary.daily_tokens", "0")
    may_answer.set()
    stage.browser.wait_for("Wrote 1 summary")
    assert stage.neighbour.requests == 1 and stage.browser.is_in_view("#outcomes .warn strong")


def test_a_catch_up_ends_when_its_project_is_excluded(stage: Stage) -> None:
    may_answer = catch_up_with_one_request_hanging(stage)
    stage.visit("settings")
    stage.browser.fill(EXCLUDED, "~/storefront")
    stage.browser.submit("#privacy button")
    may_answer.set()
    stage.browser.wait_for("Wrote ")
    assert stage.neighbour.requests == 1 and "exclude" in stage.browser.text("#outcomes")


def test_an_endpoint_that_refuses_is_quoted(stage: Stage) -> None:
    use_endpoint(stage.home, stage.neighbour.address)
    stage.neighbour.refusal = "this account is closed"
    stage.visit("settings")
    stage.browser.submit("button", "Save and test")
    stage.browser.wait_for("this account is closed")
    assert stage.neighbour.requests == 1 and stage.browser.count("#endpoint .bad") == 1


def test_a_writer_and_a_path_are_sent_once(stage: Stage) -> None:
    browser, path = stage.browser, stage.home.root / "chat.jsonl"
    (stage.home.root / ".codex").mkdir()
    path.write_text('{"role": "user", "content": "Hello"}\n')
    stage.visit("connections")
    browser.fill("[name=path]", "~/chat.json")
    browser.fill("#codex [name=model]", "small")
    browser.submit("#codex button", "Save")
    assert "Saved for Codex" in browser.text("#codex")
    browser.submit("form.connection button")
    assert browser.value("[name=path]") == "~/chat.json" and "Cannot open" in browser.text(".refusal")
    browser.fill("[name=path]", "~/chat.jsonl")
    browser.submit("form.connection button")
    browser.wait_for("Imported 1 record")
