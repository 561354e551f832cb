"""Selecting many answers, and acting on them together."""

from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import COMPLAINTS, LEAP_YEAR, PASSWORD, PHONE, rate_many, reviews_become
from tests.support import said

pytestmark = in_browser_loop

RESOLVED = {"status": "resolved"}


async def test_many_answers_are_selected_changed_and_restored_at_once(inbox, service):
    await inbox.press("j", "x", "j", "j", "Shift+J")
    await expect(inbox.page.get_by_role("group", name="Selection")).to_contain_text("3 selected")
    await inbox.press("t")
    await inbox.pick("batch")
    await inbox.press("e")
    await expect(inbox.toast).to_contain_text("Resolved 3 answers.")
    await expect(inbox.rows).to_contain_text([PASSWORD, LEAP_YEAR])
    chosen = ["demo-packing/a1", "demo-summary/a1", "demo-dedupe/a1"]
    await reviews_become(service, {each: RESOLVED | {"tags": ["batch"]} for each in chosen})
    await inbox.button("Undo").click()
    await expect(inbox.rows).to_contain_text(COMPLAINTS)

    boxes = inbox.list.get_by_role("checkbox")
    await boxes.first.click()
    await boxes.last.click(modifiers=["Shift"])
    await inbox.list.get_by_role("button", name="Dismiss").click()
    await expect(inbox.list).to_contain_text("All clear.")


async def test_the_open_answers_buttons_leave_a_selection_alone(inbox, service):
    await inbox.press("j", "x", "j")
    await inbox.region("Open answer").get_by_role("button", name="Resolve").click()
    await reviews_become(service, {"demo-slow-query/a2": RESOLVED})
    await expect(inbox.list).to_contain_text("1 selected")


async def test_select_all_takes_every_answer_that_matches_and_a_key_waits_for_it(open_desk, service, link):
    await rate_many(service, 108)
    desk = await open_desk("?view=inbox&sessionId=many", link=link)
    await expect(desk.rows).to_have_count(50)
    await desk.press("Shift+X")
    await expect(desk.selection).to_contain_text("108 selected")
    await desk.press("Escape", "p")
    await service.append("many", [said("a-late")])
    await service.put("many", "a-late", "negative", if_version=None)
    await expect(desk.list).to_contain_text("109 answers")
    link.hold()
    await desk.press("Shift+X", "e")
    link.release()
    await expect(desk.toast).to_contain_text("Resolved 108 answers.")
    await reviews_become(service, {f"many/a{n}": {"status": "resolved"} for n in range(108)})


async def test_keys_for_a_selection_that_a_colleague_has_just_closed_spare_the_open_answer(inbox, service):
    await inbox.press("j")
    await inbox.list.get_by_role("checkbox").last.click()
    await service.put_review("demo-leap-year", "a1", "resolved", if_version=None)
    await expect(inbox.selection).to_contain_text("Your selection has left this list")
    await inbox.press("b", "d")
    await expect(inbox.toast).to_contain_text("Nothing changed")
    await inbox.press("Escape", "e")
    await reviews_become(service, {"demo-leap-year/a1": RESOLVED, "demo-packing/a1": RESOLVED})


async def test_rows_that_stop_matching_leave_the_selection_and_those_pushed_down_stay(open_desk, service):
    await rate_many(service, 60)
    desk = await open_desk("?view=inbox&not.tag=seen")
    await expect(desk.rows).to_have_count(50)
    await desk.press("j", "Shift+J", "t")
    await desk.pick("seen")
    await expect(desk.selection).to_contain_text("Your selection has left this list")
    await desk.press("j", "x")
    await expect(desk.selection).to_contain_text("1 selected")
    await rate_many(service, 60, session="flood")
    await expect(desk.page.locator(".row a[href*='open=flood']")).to_have_count(50)
    await desk.press("j", "e")
    seen = {"status": "open", "tags": ["seen"]}
    await reviews_become(service, {"many/a59": seen, "many/a58": seen, "many/a57": RESOLVED})


async def test_a_comment_on_all_is_offered_again_after_undo(inbox, service):
    await inbox.press("j", "Shift+J", "m")
    await inbox.pick("Give the whole list.")
    await expect(inbox.toast).to_contain_text("Commented on 2 answers.")
    await inbox.press("z")
    await reviews_become(service, {})
    await inbox.press("m")
    await expect(inbox.options).to_contain_text(["Give the whole list."])


async def test_on_a_phone_a_toast_stands_clear_of_the_selections_buttons(open_desk):
    desk = await open_desk(size=PHONE)
    await desk.list.get_by_role("checkbox").first.click()
    await desk.button("Bad answers").click()
    await expect(desk.toast).to_contain_text("Marked 1 answer as bad.")
    toast, bar = await desk.toast.bounding_box(), await desk.selection.bounding_box()
    assert toast["y"] + toast["height"] <= bar["y"]


async def test_a_selected_answer_beyond_the_page_is_dropped_when_it_stops_matching(open_desk, service):
    await rate_many(service, 108)
    desk = await open_desk("?view=inbox&sessionId=many&not.assignee=bob")
    await expect(desk.rows).to_have_count(50)
    await desk.press("Shift+X")
    await expect(desk.selection).to_contain_text("108 selected")
    await service.put_review("many", "a1", "open", assignee="ann", if_version=None)
    await service.put_review("many", "a0", "open", assignee="bob", if_version=None)
    await expect(desk.selection).to_contain_text("107 selected")


async def test_a_comment_on_all_outlives_escape_and_a_selection_that_leaves(inbox, service):
    await inbox.press("j", "x", "m")
    await inbox.type("Give the whole list.")
    await inbox.press("Escape", "m")
    await expect(inbox.options).to_contain_text(["Give the whole list."])
    await service.put_review("demo-packing", "a1", "resolved", if_version=None)
    await expect(inbox.page.get_by_text("Your selection has left this list")).to_be_attached()
    await inbox.press("Enter")
    await expect(inbox.toast).to_contain_text("Nothing changed")
