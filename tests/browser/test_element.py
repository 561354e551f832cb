"""<message-feedback>, while all goes well."""

import pytest
from playwright.async_api import expect

from tests.browser.chromium import http_url, in_browser_loop
from tests.browser.views import MARKUP, Thumbs, tag

pytestmark = in_browser_loop


async def test_a_click_rates_and_a_second_click_retracts(thumbs, stored):
    await thumbs.up.click()
    await thumbs.shows("positive")
    await thumbs.up.click()
    await thumbs.shows(None)
    await stored.reaches(["positive", None])


async def test_a_click_shows_in_another_tab_and_on_the_dashboard(open_thumbs, dashboard):
    first, second = await open_thumbs(), await open_thumbs()
    await first.down.click()
    await second.shows("negative")
    await expect(dashboard.rows.first).to_contain_text("At least two hours")
    await expect(dashboard.rows.first.get_by_role("img", name="Negative")).to_be_visible()


async def test_a_reload_restores_the_thumb_note_and_category(thumbs, stored):
    await thumbs.down.click()
    await thumbs.start_note("  Too long\n")
    await thumbs.category.select_option(label="Task result")
    await thumbs.save.click()
    await stored.reaches(["negative", "negative /   Too long\n / task-result"])

    await thumbs.page.reload()
    await thumbs.shows("negative")
    await thumbs.note_button.click()
    await expect(thumbs.note).to_have_value("  Too long\n")
    await expect(thumbs.category).to_have_value("task-result")


async def test_flipping_the_thumb_keeps_neither_the_stored_reason_nor_the_draft(thumbs, stored):
    await stored.put("negative", note="Wrong", category="other")
    await expect(thumbs.reason).to_contain_text("Wrong")
    await thumbs.start_note("Very wrong")
    await thumbs.up.click()
    await stored.reaches(["negative / Wrong / other", "positive"])
    await expect(thumbs.reason).to_have_count(0)
    await thumbs.note_button.click()
    await expect(thumbs.note).to_have_value("")
    await expect(thumbs.category).to_have_value("")


async def test_a_blank_note_clears_the_note(open_thumbs, stored):
    thumbs = await open_thumbs("a1")
    await thumbs.start_note(" \n\u3000")
    await thumbs.save.click()
    await expect(thumbs.note_button).to_have_text("Add a note")
    await stored.reaches(["positive / Checking the starter was the missing step.", "positive"], message="a1")


async def test_markup_in_a_note_shows_as_text(thumbs):
    await thumbs.up.click()
    await thumbs.start_note(MARKUP)
    await thumbs.save.click()
    await expect(thumbs.reason).to_have_text(MARKUP)
    await expect(thumbs.page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("flags", [["--max-note-bytes", "100"]])
async def test_bytes_left_are_shown_near_the_limit_and_a_longer_note_cannot_be_saved(thumbs, stored):
    await thumbs.up.click()
    await thumbs.start_note("é" * 39)
    await expect(thumbs.note).to_have_accessible_description("")
    await thumbs.note.fill("é" * 45)
    await expect(thumbs.note).to_have_accessible_description("10 bytes left")
    await thumbs.note.fill("👍" * 25 + "!")
    await expect(thumbs.note).to_have_accessible_description("1 byte too many")
    await expect(thumbs.note).to_have_attribute("aria-invalid", "true")
    await expect(thumbs.save).to_be_disabled()

    await thumbs.note.fill("👍" * 25)
    await thumbs.save.click()
    await stored.reaches(["positive", "positive / " + "👍" * 25])


async def test_it_works_by_keyboard_alone(thumbs, stored):
    keys = thumbs.page.keyboard
    for key in ["Tab", "Tab", "Space", "Tab", "Enter"]:
        await keys.press(key)
    await expect(thumbs.note).to_be_focused()
    await keys.type("Vague")
    await keys.press("Escape")
    await expect(thumbs.note).to_be_hidden()
    await expect(thumbs.note_button).to_be_focused()

    for key in ["Enter", "Tab", "ArrowDown", "Control+Enter"]:
        await keys.press(key)
    await stored.reaches(["negative", "negative / Vague / task-result"])
    await expect(thumbs.note_button).to_be_focused()


async def test_a_screen_reader_gets_names_states_and_the_outcome(thumbs):
    await thumbs.down.click()
    await thumbs.note_button.click()
    await expect(thumbs.element).to_match_aria_snapshot("""
        - group "Rate this answer":
          - button "Good answer" [pressed=false]
          - button "Bad answer" [pressed]
          - button "Add a note" [expanded]
          - paragraph:
            - status: Saved
          - textbox "What went wrong?"
          - combobox "Category"
          - button "Cancel"
          - button "Save"
    """)


async def test_cancel_discards_the_draft(thumbs):
    await thumbs.up.click()
    await thumbs.start_note("Never mind")
    await thumbs.cancel.click()
    await thumbs.note_button.click()
    await expect(thumbs.note).to_have_value("")


async def test_it_follows_its_attributes_and_a_draft_stays_with_its_message(thumbs, stored):
    async def point_at(session, message):
        await thumbs.element.evaluate(
            "(e, [s, m]) => { e.setAttribute('session-id', s); e.setAttribute('message-id', m) }",
            [session, message],
        )

    await thumbs.up.click()
    await thumbs.start_note("For the bread")
    await point_at("demo-leap-year", "a1")
    await thumbs.shows("negative")
    await expect(thumbs.note).to_be_hidden()
    await stored.put("positive", "a1", "demo-leap-year")
    await thumbs.shows("positive")

    await point_at("demo-bread", "a2")
    await expect(thumbs.note).to_have_value("For the bread")
    await thumbs.element.evaluate("e => e.removeAttribute('message-id')")
    await expect(thumbs.up).to_be_disabled()


async def test_a_draft_survives_the_page_replacing_the_element(thumbs):
    await thumbs.up.click()
    await thumbs.start_note("Half a thou")
    await thumbs.element.evaluate("e => e.replaceWith(e.cloneNode())")
    await expect(thumbs.note).to_have_value("Half a thou")


async def test_css_variables_theme_it_under_the_hosts_strict_policy(open_host, site):
    site.files["/theme.css"] = "body { --feedback-positive: rgb(1, 2, 3); --feedback-size: 50px }"
    thumbs = Thumbs(await open_host('<link rel="stylesheet" href="/theme.css">' + tag("a1")))
    await expect(thumbs.up).to_have_css("color", "rgb(1, 2, 3)")
    await expect(thumbs.up).to_have_css("width", "50px")


async def test_a_page_that_never_calls_connect_uses_the_modules_gateway(open_tab, site, gateway):
    script = f'<script type="module" src="{http_url(gateway)}/client.js"></script>'
    await Thumbs(await open_tab(site.add_page(script + tag("a1")))).shows("positive")
