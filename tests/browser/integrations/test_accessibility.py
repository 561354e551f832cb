"""axe-core finds nothing wrong with the element, in any state."""

import pytest
from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.views import PUT, Thumbs, tag
from tests.support.processes import ROOT

pytestmark = in_browser_loop

AXE = ROOT / ".ci/js/node_modules/axe-core/axe.min.js"  # .ci/js/install puts it there.
PAGES = {
    "light": "html { color: #1f1f1f; background: white }",
    "dark": "html { color-scheme: dark; color: #ececec; background: #1b1b1b }",
}


@pytest.mark.parametrize("theme", PAGES)
@pytest.mark.parametrize("flags", [["--max-note-bytes", "100"]])
async def test_no_state_of_the_element_has_a_violation(open_host, site, relay, theme):
    site.files["/theme.css"] = PAGES[theme]
    body = f'<link rel="stylesheet" href="/theme.css"><main><h1>Chat</h1>{tag("a1")}{tag("a2")}</main>'
    page = await open_host(body, via=relay)
    await page.emulate_media(reduced_motion="reduce")  # Or a colour could be measured halfway through a fade.
    await page.evaluate(AXE.read_text("utf-8"))
    thumbs = Thumbs(page)

    async def check(*visible):
        for locator in visible:
            await expect(locator).to_be_visible()
        found = await page.evaluate("axe.run({preload: false}).then((results) => results.violations)")
        assert [(rule["id"], node["failureSummary"]) for rule in found for node in rule["nodes"]] == []

    await check(thumbs.reason)
    await thumbs.start_note("Too long. " * 11)
    await check(thumbs.element.get_by_text("too many"))
    await thumbs.note.fill("Shorter")
    relay.fail_next(PUT, -32011)
    await thumbs.save.click()
    await check(thumbs.status.get_by_text("Not saved."))
    await thumbs.note.press("Escape")
    await check(thumbs.retry)
    await thumbs.down.click()
    await check(thumbs.undo, thumbs.show_draft)
    await thumbs.show_draft.click()
    await check(thumbs.element.get_by_text("Saving marks this"))
    await thumbs.set_attribute("disabled", "")
    await check()
