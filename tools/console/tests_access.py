"""Every page is usable in a narrow window, in both themes, and with a screen reader."""

import console_routes
import installs
from console_sample import archive_awkward, archive_sample, bundle_with_an_erasure, use_endpoint
from console_stage import Stage

AXE = "axe-core@4.14.1"
SERIOUS = """axe.run({resultTypes: ['violations']}).then(({violations}) => violations
    .filter(({impact}) => ['serious', 'critical'].includes(impact))
    .map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 120)} ${nodes[0].failureSummary}`))"""


def test_every_page_fits_a_phone_and_passes_axe_in_both_themes(stage: Stage) -> None:
    browser, axe = stage.browser, (installs.npm(AXE) / "axe-core/axe.min.js").read_text()
    findings: list[str] = []
    backgrounds: set[str] = set()
    examined: set[str] = set()

    def examine(page: str) -> None:
        assert browser.count("h1") == 1, page
        examined.add(browser.evaluate("location.pathname.split('/').pop()"))
        browser.evaluate(axe + ";0")
        for width, theme in ((375, "dark"), (1280, "light")):
            browser.window(width, 800, theme)
            assert browser.evaluate("document.documentElement.scrollWidth") <= width, (page, width)
            backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
            findings.extend(f"{page} ({theme}) {finding}" for finding in browser.evaluate(SERIOUS))

    examine("an empty archive")
    archive_sample(stage.home)
    archive_awkward(stage.home)
    bundle = bundle_with_an_erasure(stage.home)
    stage.break_plugin()
    use_endpoint(stage.home, stage.neighbour.address)
    stage.home.summa("summarize", stage.code(), "--yes")
    stage.visit(f"conversation?code={stage.code()}")
    browser.click(".menu summary")
    examine("a conversation with its menu open")
    stage.visit("connections")
    browser.fill("[name=path]", str(bundle))
    browser.submit("form.connection button")
    browser.wait_for("still here")
    examine("an outcome with a next step")
    stage.visit("documents")
    pages = [browser.evaluate("document.querySelector('.row').getAttribute('href')") + "&q=godwit"]
    pages += [f"{page}?code={stage.code()}" for page in ("packet", "forget")]
    pages += [f"conversation?code={stage.code()}&record=4", f"conversation?code={stage.code('report')}"]
    pages += ["", "search?q=charge", "documents", "savings", "summarize", "connect?host=codex"]
    pages += ["connect?host=claude-code&remove=1", "forget?carried=0"]
    for page in [*pages, "forget?everything=1", "nowhere", "settings"]:
        stage.visit(page)
        examine(page)
    browser.fill("#max_chars", "many")
    browser.submit("#shortening button")
    examine("a refusal")
    browser.fill("#max_age_days", "0.0000001")
    browser.submit("#storage button")
    examine("a limit that erases")
    browser.follow("#storage button", "Discard")
    browser.fill("#text", "WEBHOOKS")
    browser.submit("#erase button", "Find")
    examine("a text to forget")
    stage.hang_endpoint()
    stage.visit("settings")
    browser.submit("button", "Save and test")
    examine("work")
    stage.make_documents_due()
    stage.visit("settings")
    browser.submit("button", "Compact now")
    examine("a compaction that erases")
    assert examined >= console_routes.pages(), console_routes.pages() - examined
    assert not findings, "\n".join(findings)
    assert len(backgrounds) == 2
    browser.click("#theme")
    stage.visit("")
    assert browser.evaluate("getComputedStyle(document.body).colorScheme") == "dark"
