"""The dashboard while its gateway is down, hung or failing."""

import pytest
from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import PACKING, PHONE, add_answer, rate_many, reviews_become

pytestmark = in_browser_loop

FRAMES_PASS = "async () => { for (let n = 0; n < 3; n++) await new Promise(requestAnimationFrame); }"


async def test_while_it_hangs_a_new_filter_shows_no_old_rows_or_totals(open_desk, link):
    desk = await open_desk("?view=all", link=link)
    await expect(desk.rows).to_have_count(12)
    await expect(desk.list).to_contain_text("12 answers")
    link.hold()
    await desk.search.fill("leap year")
    await expect(desk.rows).to_have_count(0)
    await expect(desk.list).not_to_contain_text("12 answers")
    await expect(desk.connection).to_have_text("Waiting…")
    await expect(desk.alerts).to_contain_text("not answering")
    link.release()
    await expect(desk.rows).to_have_count(2)
    await expect(desk.connection).to_have_text("Live")

    await desk.go_to("Overview")
    await expect(desk.figures.first).to_have_text("2")
    link.hold()
    await desk.search.fill("")
    await expect(desk.figures).to_have_text(["–"] * 2)
    await expect(desk.region("By model").get_by_role("button")).to_have_count(0)


async def test_a_phone_shows_an_outage_above_the_open_answer_and_catches_up(
    outage, open_desk, spawn, service
):
    gateway = spawn()
    desk = await open_desk("?open=demo-packing&message=a1", gateway=gateway, size=PHONE)
    await expect(desk.answer).to_be_visible()
    gateway.kill()
    await expect(desk.connection).to_have_text("Reconnecting…")
    await expect(desk.alerts.filter(has_text="out of reach")).to_be_in_viewport(ratio=1)
    await desk.button("Resolve").click()
    await desk.button("Close the answer").click()
    await desk.search.fill("meanwhile")
    await expect(desk.rows).to_have_count(0)

    await add_answer(service, "later", note="Meanwhile")
    gateway.start()
    await expect(desk.rows).to_contain_text(["Meanwhile"])
    await expect(desk.alerts).to_have_count(0)
    await reviews_become(service, {"demo-packing/a1": {"status": "resolved"}})


@pytest.mark.parametrize("method", ["messageFeedback.query", "session.read"])
async def test_it_says_so_for_as_long_as_storage_keeps_failing(open_desk, link, method):
    link.failing.add(method)
    desk = await open_desk("?open=demo-bread&message=a1", link=link)
    await expect(desk.alerts).to_contain_text("cannot read its storage")
    await expect(desk.connection).to_have_text("Retrying…")
    link.failing.clear()
    await expect(desk.answer).to_be_visible()
    await expect(desk.alerts).to_have_count(0)


async def test_an_action_that_waits_does_not_look_done_and_outlives_the_page(open_desk, link, service):
    desk = await open_desk("?open=demo-packing&message=a1", link=link)
    await expect(desk.open_row).to_be_visible()
    link.hold()
    await desk.press("b", "e")
    await expect(desk.row(PACKING)).to_contain_text("Not saved yet")
    await expect(desk.alerts).to_contain_text("Not saved yet: 2 actions.")
    await desk.page.close()
    await reviews_become(service, {})

    await expect((await open_desk()).toast).to_contain_text("Saved what was waiting")
    await reviews_become(service, {"demo-packing/a1": {"status": "resolved", "verdict": "negative"}})


@pytest.mark.parametrize("request_", ["next", "more rows", "later messages", "resolve all"])
async def test_what_waited_for_the_gateway_never_takes_the_focus_from_an_editor(
    open_desk, link, service, request_
):
    await rate_many(service, 60)
    desk = await open_desk(link=link)
    await desk.rows.nth(49).click()
    await expect(desk.answer).to_contain_text("Answer 10.")
    link.hold()
    if request_ == "next":
        await desk.press("j")
    elif request_ == "resolve all":
        await desk.press("Shift+X", "e")
    else:
        await desk.button("Show more" if request_ == "more rows" else "Show later messages").click()
    await desk.comment.click()
    await desk.type("We ")
    link.release()
    if request_ == "later messages":
        await expect(desk.conversation).to_contain_text("Answer 30.")
    else:
        await expect(desk.rows).to_have_count(0 if request_ == "resolve all" else 65)
    await desk.page.evaluate(FRAMES_PASS)
    await desk.type("need more")
    await expect(desk.comment).to_have_value("We need more")
    await expect(desk.answer).to_contain_text("Answer 10.")


async def test_a_key_that_is_held_at_the_end_of_the_list_asks_for_one_more_page(open_desk, link, service):
    await rate_many(service, 160)
    desk = await open_desk(link=link)
    await desk.rows.nth(49).click()
    link.hold()
    await desk.press(*"jjj")
    link.release()
    await expect(desk.open_row).to_contain_text("Answer 109.")
    await expect(desk.rows).to_have_count(100)


async def test_a_toasts_undo_takes_back_the_action_that_it_names(open_desk, link, service):
    desk = await open_desk(link=link)
    await expect(desk.rows).to_have_count(5)
    await desk.press("j", "e")
    await expect(desk.toast).to_contain_text("Resolved 1 answer.")
    link.hold()
    await desk.press("b")
    await desk.button("Undo").click()
    link.release()
    await reviews_become(service, {"demo-slow-query/a2": {"status": "open", "verdict": "negative"}})


async def test_an_undo_that_a_later_action_has_overtaken_blames_nobody_else(open_desk, link):
    desk = await open_desk("?open=demo-packing&message=a1", link=link)
    await expect(desk.answer).to_be_visible()
    await desk.press("b")
    await expect(desk.toast).to_contain_text("Marked 1 answer as bad.")
    link.hold()
    await desk.press("g")
    await desk.button("Undo").click()
    link.release()
    await expect(desk.toast).to_contain_text("Not undone. You have changed the verdict since.")


async def test_keys_for_the_next_answer_spare_the_one_that_is_still_open(open_desk, link, service):
    await rate_many(service, 60)
    desk = await open_desk(link=link)
    await desk.rows.nth(49).click()
    await expect(desk.answer).to_contain_text("Answer 10.")
    link.hold()
    await desk.press("e", "Shift", "d", "b")
    await expect(desk.toast).to_contain_text("Nothing changed: the list was still loading.")
    link.release()
    await expect(desk.open_row).to_contain_text("Answer 9.")

    link.hold()
    await desk.search.fill("Answer 33.")
    await desk.press("Enter", "j", "d")
    link.release()
    await expect(desk.open_row).to_contain_text("Answer 33.")
    await desk.press("e")
    await reviews_become(service, {key: {"status": "resolved"} for key in ["many/a10", "many/a33"]})
