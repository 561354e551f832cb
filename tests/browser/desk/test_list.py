"""The live list of answers."""

from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import DEDUPE, PACKING, PASSWORD, SUMMARY, add_answer, rate_many

pytestmark = in_browser_loop


async def test_an_edit_updates_its_row_in_place_and_keeps_the_focus(inbox, service):
    row = await inbox.row(SUMMARY).element_handle()
    await row.focus()
    await service.put("demo-summary", "a1", "negative", note="On second thoughts", if_version="*")
    await expect(inbox.rows.first).to_contain_text("On second thoughts")
    assert await inbox.rows.first.evaluate("(first, row) => first === row", row)
    await expect(inbox.rows.first).to_be_focused()


async def test_an_answer_has_one_row_however_many_rate_it(inbox, service):
    await service.put("demo-summary", "a1", "negative", rater="rater-2", if_version=None)
    await expect(inbox.rows.first).to_contain_text("2 ratings")
    await expect(inbox.rows).to_have_count(5)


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
    await expect(inbox.list).to_contain_text("3 ratings")
    await expect(inbox.rows).to_have_count(2)
    await expect(inbox.rows).to_contain_text(["Edited", PASSWORD])
    await inbox.button("Pause").click()
    await expect(inbox.rows).to_have_count(3)


async def test_a_paused_list_does_not_say_that_nothing_matches(open_desk, service):
    desk = await open_desk("?sessionId=many")
    await expect(desk.list).to_contain_text("No feedback matches")
    await desk.press("p")
    await rate_many(service, 2)
    await expect(desk.list).to_contain_text("2 ratings")
    await expect(desk.list).to_contain_text("Resume to list what has come")
    await expect(desk.list).not_to_contain_text("No feedback matches")


async def test_a_burst_costs_few_queries_and_show_more_focuses_the_first_new_row(open_desk, link, service):
    desk = await open_desk(link=link)
    await expect(desk.rows).to_have_count(5)
    await rate_many(service, 120)
    await expect(desk.list).to_contain_text("125 ratings")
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
