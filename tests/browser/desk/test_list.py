"""The live list of answers."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import DEDUPE, PACKING, PASSWORD, SUMMARY, add_answer, rate_many
from tests.support import eventually

pytestmark = in_browser_loop

HOLD_FRAMES = """() => {
    const [request, held] = [requestAnimationFrame, []];
    window.requestAnimationFrame = (run) => void held.push(run);
    window.releaseFrames = () => {
        window.requestAnimationFrame = request;
        held.forEach((run) => request(run));
    };
}"""


async def test_an_edit_updates_its_row_in_place_and_keeps_the_focus(inbox, service):
    row = await inbox.row(SUMMARY).element_handle()
    await row.focus()
    await service.put("demo-summary", "a1", "negative", note="On second thoughts", if_version="*")
    await expect(inbox.rows.nth(2)).to_contain_text("On second thoughts")
    assert await inbox.rows.nth(2).evaluate("(third, row) => third === row", row)
    await expect(inbox.rows.nth(2)).to_be_focused()


async def test_an_answer_has_one_row_however_many_rate_it(inbox, service):
    await service.put("demo-summary", "a1", "negative", rater="rater-2", if_version=None)
    await expect(inbox.row(SUMMARY)).to_contain_text("2 ratings")
    await expect(inbox.rows).to_have_count(5)
    await add_answer(service, "new")
    await expect(inbox.page.get_by_role("link", name="Inbox")).to_have_text("Inbox6")
    await expect(inbox.list).to_contain_text("6 answers")


async def test_a_thumb_up_never_stands_over_someone_elses_complaint(open_desk, service):
    await service.put("demo-summary", "a1", "positive", rater="rater-2", if_version=None)
    row = (await open_desk("?view=all")).row(SUMMARY)
    await expect(row).to_contain_text("1 down, 1 up")
    await expect(row.get_by_role("img")).to_have_accessible_name("Negative")


@pytest.mark.parametrize(("complains", "praises"), [(None, "ann"), ("ann", None)])
async def test_a_thumb_up_never_stands_over_a_complaint_that_is_beyond_the_page(
    open_desk, service, complains, praises
):
    await add_answer(service, "disputed", rating=None)
    await service.put("disputed", "a", "negative", rater=complains, if_version=None)
    await rate_many(service, 60)
    await service.put("disputed", "a", "positive", rater=praises, if_version=None)
    row = (await open_desk("?view=all")).rows.first
    await expect(row).to_contain_text("1 down, 1 up")
    await service.delete("disputed", "a", rater=complains, if_version="*")
    await expect(row.get_by_role("img")).to_have_accessible_name("Positive")


async def test_the_focus_goes_to_the_next_row_when_its_own_leaves(open_desk, service):
    desk = await open_desk("?search=password")
    await desk.row(PASSWORD).focus()
    await service.erase("demo-slow-query")
    await expect(desk.list).to_contain_text("No feedback matches")
    await expect(desk.list).to_be_focused()

    await desk.page.goto(desk.page.url.partition("?")[0])
    await desk.row(SUMMARY).focus()
    await service.delete("demo-summary", "a1", if_version="*")
    await expect(desk.row(DEDUPE)).to_be_focused()


async def test_a_paused_list_takes_no_new_rows_but_keeps_its_own_true(inbox, service):
    await inbox.press("p")
    await add_answer(service, "new")
    await service.put("demo-packing", "a1", "negative", note="Edited", if_version="*")
    await service.delete("demo-summary", "a1", if_version="*")
    await service.put_review("demo-leap-year", "a1", "resolved", if_version=None)
    await service.erase("demo-dedupe")
    await expect(inbox.list).to_contain_text("3 answers")
    await expect(inbox.rows).to_have_count(2)
    await expect(inbox.rows).to_contain_text(["Edited", PASSWORD])
    await inbox.button("Pause").click()
    await expect(inbox.rows).to_have_count(3)


async def test_a_paused_list_and_its_open_answer_follow_signals(open_desk, service):
    for session in ("demo-summary", "demo-packing"):
        await service.put_signal(session, "a1", "escalated")
    desk = await open_desk("?view=answers&signal=escalated&open=demo-summary&message=a1")
    await expect(desk.rows).to_have_count(2)
    await desk.press("p")
    await expect(desk.page.get_by_role("list", name="Signals")).to_contain_text("escalated")
    await service.delete_signal("demo-packing", "a1", "escalated")
    await service.put_signal("demo-summary", "a1", "escalated", note="Asked for a person")
    await expect(desk.rows).to_have_count(1)
    await expect(desk.page.get_by_role("list", name="Signals")).to_contain_text("Asked for a person")


async def test_pausing_during_a_reload_forgets_no_change(open_desk, link, service):
    desk = await open_desk(link=link)
    await expect(desk.rows).to_have_count(5)
    link.calls.clear()
    link.failing.add("messageFeedback.query")
    await service.delete("demo-summary", "a1", if_version="*")
    await eventually(lambda: "messageFeedback.query" in link.calls)
    await desk.press("p")
    link.failing.clear()
    await expect(desk.rows).to_have_count(4)


async def test_a_paused_list_does_not_say_that_nothing_matches(open_desk, service):
    desk = await open_desk("?sessionId=many")
    await expect(desk.list).to_contain_text("No feedback matches")
    await desk.press("p")
    await rate_many(service, 2)
    await expect(desk.list).to_contain_text("2 answers")
    await expect(desk.list).to_contain_text("Resume to list what has come")
    await expect(desk.list).not_to_contain_text("No feedback matches")


async def test_a_flood_replaces_every_row_and_the_next_key_starts_from_the_top(open_desk, link, service):
    await rate_many(service, 60)
    desk = await open_desk(link=link)
    await desk.rows.first.click()
    link.hold()
    await rate_many(service, 60, session="flood")
    link.release()
    await expect(desk.page.locator(".row a[href*='open=flood']")).to_have_count(50)
    await expect(desk.rows).to_have_count(50)
    await desk.press("j")
    await expect(desk.rows.first).to_have_attribute("aria-current", "true")
    assert desk.query["open"] == "flood"


async def test_the_focus_keeps_its_place_when_new_rows_push_its_own_out(open_desk, link, service):
    await rate_many(service, 60)
    desk = await open_desk(link=link)
    await desk.rows.nth(45).focus()
    link.hold()
    await rate_many(service, 35, session="flood")
    link.release()
    await expect(desk.page.locator(".row a[href*='open=flood']")).to_have_count(35)
    await expect(desk.rows.nth(45)).to_be_focused()


async def test_opening_a_row_that_a_flood_is_about_to_replace_does_not_lengthen_the_list(
    open_desk, link, service
):
    await rate_many(service, 60)
    desk = await open_desk(link=link)
    await expect(desk.rows).to_have_count(50)
    await desk.page.evaluate(HOLD_FRAMES)
    link.hold()
    await rate_many(service, 60, session="flood")
    link.release()
    flooded = desk.page.locator(".row a[href*='open=flood']")
    await expect(flooded.first).to_be_attached()
    await expect(desk.rows.last).to_have_attribute("href", re.compile("open=many"))
    await desk.rows.last.dispatch_event("click")
    await desk.page.evaluate("releaseFrames()")
    await expect(flooded).to_have_count(50)
    await add_answer(service, "new")
    await expect(desk.rows.first).to_contain_text("Question of new")
    await expect(desk.rows).to_have_count(50)


async def test_a_burst_costs_few_queries_and_show_more_focuses_the_first_new_row(open_desk, link, service):
    desk = await open_desk(link=link)
    await expect(desk.rows).to_have_count(5)
    await rate_many(service, 120)
    await expect(desk.list).to_contain_text("125 answers")
    await expect(desk.rows.first).to_contain_text("Answer 119.")
    assert 0 < link.calls.count("messageFeedback.query") < 30

    await desk.button("Show more").press("Enter")
    await expect(desk.row("Answer 69.")).to_be_focused()
    await desk.press("p")
    await desk.button("Show more").press("Enter")
    await expect(desk.row("Answer 19.")).to_be_focused()
    await expect(desk.rows).to_have_count(125)


async def test_answers_open_and_close_by_keyboard_and_by_the_browsers_history(inbox):
    await inbox.row(PACKING).press("Enter")
    await inbox.press("ArrowDown")
    await expect(inbox.answer).to_contain_text("password included")
    await inbox.press("Escape")
    await expect(inbox.conversation).to_be_hidden()
    await expect(inbox.row(PASSWORD)).to_be_focused()
    await inbox.page.go_back()
    await expect(inbox.answer).to_contain_text("password included")


async def test_keys_go_on_working_past_the_browsers_limit_on_changes_to_its_history(inbox):
    await inbox.press("j")
    await inbox.page.evaluate("""() => {
        for (const key of "jk".repeat(150) + "jj")
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }""")
    await expect(inbox.open_row).to_contain_text(SUMMARY)
    await expect(inbox.page).to_have_url(re.compile("open=demo-summary"))


async def test_back_returns_to_the_last_answer_of_a_quick_run_of_keys(inbox):
    await inbox.press("j", "j", "j", "5")
    await expect(inbox.region("Trends")).to_be_visible()
    await inbox.page.go_back()
    await expect(inbox.open_row).to_contain_text(SUMMARY)


async def test_a_paused_list_follows_whether_each_of_its_rows_matches(inbox, service):
    await inbox.press("p")
    await service.put("demo-packing", "a1", "positive", if_version="*")
    await service.put("demo-summary", "a1", "negative", rater="ann", note="Me too", if_version=None)
    await service.delete("demo-summary", "a1", if_version="*")
    await expect(inbox.rows).to_have_count(4)
    await expect(inbox.rows).to_contain_text([PASSWORD, "Me too"])
    await service.put("demo-packing", "a1", "negative", note="Again", if_version="*")
    await expect(inbox.rows).to_contain_text(["Again", PASSWORD, "Me too"])


async def test_j_goes_on_down_a_list_of_reviews_although_each_edit_makes_one_the_latest(open_desk, service):
    await rate_many(service, 4)
    for number in range(4):
        await service.put_review("many", f"a{number}", "open", assignee="lee", if_version=None)
    desk = await open_desk("?view=reviewed")
    for number in reversed(range(4)):
        await expect(desk.rows).to_have_count(4)
        await desk.press("j")
        await expect(desk.open_row).to_contain_text(f"Answer {number}.")
        await desk.press("b")
        await wait_for_reload(desk, service, number)


async def wait_for_reload(desk, service, number):
    """Adds a row and removes it, to know that the list has been read again."""
    await expect(desk.toast).to_contain_text("Marked")
    await service.put_review("demo-bread", "a1", "open", comment=f"Marker {number}", if_version=None)
    await expect(desk.rows.first).to_contain_text(f"Marker {number}")
    await service.delete_review("demo-bread", "a1", if_version="*")


async def test_after_a_link_to_a_row_beyond_the_first_page_j_goes_to_the_next(open_desk, service):
    await rate_many(service, 108)
    ids = [row["item"]["messageId"] for row in (await service.query())["rows"]]
    desk = await open_desk(f"?open=many&message={ids[80]}")
    await expect(desk.answer).to_be_visible()
    await desk.press("j")
    await expect(desk.open_row).to_contain_text(f"Answer {ids[81][1:]}.")
    await expect(desk.open_row).to_be_in_viewport()
