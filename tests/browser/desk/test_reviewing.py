"""One reviewer works through the inbox."""

import pytest
from playwright.async_api import expect

from tests.browser.chromium import http_url, in_browser_loop
from tests.browser.desk.views import (
    DEDUPE,
    LEAP_YEAR,
    PACKING,
    PASSWORD,
    PHONE,
    SUMMARY,
    Desk,
    add_answer,
    reviews_become,
)
from tests.support import said

pytestmark = in_browser_loop

RESOLVED = {"status": "resolved"}


async def test_keys_review_an_answer_and_move_to_the_next(inbox, service):
    ratings = await service.query()
    await inbox.press("j", "b", "t")
    await inbox.pick("cut-off")
    await inbox.press("a")
    await inbox.pick("reviewer-2")
    await inbox.press("m")
    await inbox.page.keyboard.type("Seen before")
    await inbox.press("Control+Enter", "e", "d")
    await expect(inbox.rows).to_contain_text([SUMMARY, DEDUPE, LEAP_YEAR])
    await expect(inbox.row(SUMMARY)).to_be_focused()
    await expect(inbox.answer).to_contain_text("Certainly!")
    review = {"verdict": "negative", "tags": ["cut-off"], "assignee": "reviewer-2", "comment": "Seen before"}
    await reviews_become(
        service, {"demo-packing/a1": RESOLVED | review, "demo-slow-query/a2": {"status": "dismissed"}}
    )
    await expect(inbox.page.get_by_role("link", name="Inbox")).to_have_text("Inbox3")
    assert [row["item"] for row in (await service.query())["rows"]] == [
        row["item"] for row in ratings["rows"]
    ]


async def test_undo_takes_back_one_action_after_another_and_returns_to_its_answer(inbox, service):
    await inbox.press("j", "g", "e", "e", "z")
    await reviews_become(service, {"demo-packing/a1": RESOLVED | {"verdict": "positive"}})
    await expect(inbox.open_row).to_contain_text(PASSWORD)
    await inbox.press("z")
    await expect(inbox.open_row).to_contain_text(PACKING)
    await expect(inbox.button("Good")).to_have_attribute("aria-pressed", "true")
    await inbox.press("Control+z")
    await reviews_become(service, {})
    await expect(inbox.history).to_contain_text(
        ["rated it negative", "judged it good", "resolved it", "reopened it", "removed the verdict"]
    )


async def test_a_correction_starts_from_the_answer_shows_its_difference_and_is_exported(inbox, service):
    await inbox.row(LEAP_YEAR).click()
    await inbox.press("c")
    await expect(inbox.correction).to_have_value("Yes. 1900 is divisible by four, so it had 366 days.")
    corrected = "No. 1900 is not divisible by 400, so it had 365 days."
    await inbox.correction.fill(corrected)
    await expect(inbox.region("Correction").get_by_role("deletion")).to_have_text(["Yes", "four", "366"])
    await expect(inbox.region("Correction").get_by_role("insertion")).to_have_text(
        ["No", "not", "400", "365"]
    )
    await inbox.press("Control+Enter")
    await reviews_become(service, {"demo-leap-year/a1": {"status": "open", "correction": corrected}})
    await expect(inbox.correction).to_be_hidden()
    await expect(inbox.row(LEAP_YEAR).get_by_role("img", name="Corrected")).to_be_visible()

    await inbox.press("7")
    await expect(inbox.region("feedback-kto.jsonl")).to_contain_text("6 rows")
    await inbox.button("Export everything").click()
    await expect(inbox.region("feedback-kto.jsonl")).to_contain_text("13 rows")


async def test_a_draft_outlives_a_move_and_a_reload_and_is_saved_by_resolving(inbox, service):
    await inbox.press("j", "c")
    await inbox.correction.fill("Earplugs.")
    await inbox.press("Escape", "j")
    await expect(inbox.correction).to_be_hidden()
    await inbox.page.reload()
    await inbox.rows.get_by_text("Draft", exact=True).click()
    await expect(inbox.correction).to_have_value("Earplugs.")
    await inbox.press("e")
    await reviews_become(service, {"demo-packing/a1": RESOLVED | {"correction": "Earplugs."}})


async def test_a_refused_save_says_why_and_keeps_the_text_and_the_row(inbox, service):
    await inbox.press("j")
    await inbox.comment.fill("Long. " * 2000)
    await inbox.button("Resolve").click()
    await expect(inbox.toast).to_contain_text("Not saved. The text is over 8,192 bytes.")
    await inbox.button("Show").click()
    await expect(inbox.open_row).to_contain_text(PACKING)
    await expect(inbox.comment).to_have_value("Long. " * 2000)
    await reviews_become(service, {})


async def test_an_answer_that_nobody_rated_can_be_reviewed_and_found_again(open_desk):
    desk = await open_desk("?open=demo-bread&message=a1")
    await desk.conversation.get_by_role("link", name="Review").first.click()
    await expect(desk.answer).to_contain_text("At least two hours")
    await desk.button("Good").click()
    await desk.go_to("Reviewed")
    await expect(desk.rows).to_contain_text(["How long should it cool"])


async def test_the_command_menu_names_the_keys_and_runs_a_command(inbox, service):
    await inbox.press("j", "?")
    await expect(inbox.options.filter(has_text="Resolve")).to_have_text("ResolveE")
    await inbox.pick("Dismiss")
    await reviews_become(service, {"demo-packing/a1": {"status": "dismissed"}})


async def test_a_phone_shows_the_list_or_the_answer_and_goes_through_them(open_desk, service):
    await add_answer(service, "newest")
    desk = await open_desk(size=PHONE)
    await desk.rows.first.click()
    await expect(desk.list).to_be_hidden()
    await desk.button("Resolve").click()
    await expect(desk.answer).to_contain_text(PACKING)
    await desk.button("Close the answer").click()
    await expect(desk.row(PACKING)).to_be_focused()
    await reviews_become(service, {"newest/a": RESOLVED})


async def rewritten_while_open(open_desk, service, link):
    await service.sync("s", [said("u", "Capital of Australia?"), said("a", "Sydney.")])
    desk = await open_desk("?open=s&message=a", link=link)
    await expect(desk.answer).to_contain_text("Sydney.")
    return desk, lambda: service.sync("s", [said("u", "2+2?"), said("a", "4")])


async def test_a_verdict_that_arrives_after_a_rewrite_is_refused(open_desk, service, link):
    desk, rewrite = await rewritten_while_open(open_desk, service, link)
    link.hold()
    await desk.press("b")
    await rewrite()
    link.release()
    await expect(desk.toast).to_contain_text("Not saved. The answer was rewritten after you read it.")
    await reviews_become(service, {})


async def test_a_correction_begun_before_a_rewrite_is_saved_only_on_request(open_desk, service, link):
    desk, rewrite = await rewritten_while_open(open_desk, service, link)
    await desk.press("c")
    await desk.correction.fill("Canberra.")
    await rewrite()
    await expect(desk.alerts.filter(has_text="rewritten after you began")).to_be_visible()
    await desk.button("Resolve").click()
    await expect(desk.toast).to_contain_text("Not saved.")
    await reviews_become(service, {})

    await desk.button("Show").click()
    await expect(desk.correction).to_have_value("Canberra.")
    await desk.correction.fill("Four.")
    await desk.button("Save on the new answer").click()
    await reviews_become(service, {"s/a": {"status": "open", "correction": "Four."}})


async def test_undo_loses_no_text(inbox, service):
    await inbox.press("j", "c")
    await inbox.correction.fill("Earplugs.")
    await inbox.comment.fill("Cut off")
    await inbox.press("Escape", "e")
    texts = {"correction": "Earplugs.", "comment": "Cut off"}
    await reviews_become(service, {"demo-packing/a1": RESOLVED | texts})
    await inbox.press("z")
    await reviews_become(service, {"demo-packing/a1": {"status": "open", **texts}})

    await inbox.comment.fill("A long second thought")
    await inbox.press("Control+Enter")
    await expect(inbox.toast).to_contain_text("Saved the comment.")
    await inbox.press("z")
    await expect(inbox.toast).to_contain_text("Undone.")
    await reviews_become(service, {"demo-packing/a1": {"status": "open", **texts}})
    await expect(inbox.comment).to_have_value("A long second thought")


@pytest.mark.parametrize("start", ["Short. ", ""], ids=["short answer", "long answer"])
async def test_keys_that_are_typed_before_the_answer_has_loaded_are_kept(open_desk, service, link, start):
    await add_answer(service, "slow", start or "Long. " * 200)
    desk = await open_desk(link=link)
    await expect(desk.rows).to_have_count(6)
    link.hold()
    await desk.press("j", "c")
    await desk.type("Before and ")
    link.release()
    await expect(desk.answer).to_be_visible()
    await desk.type("after.")
    await desk.press("Control+Enter")
    await reviews_become(service, {"slow/a": {"status": "open", "correction": f"{start}Before and after."}})


async def test_a_double_click_acts_once(inbox, service):
    await inbox.press("j")
    await inbox.button("Bad").dblclick(delay=60)
    await inbox.button("Resolve").dblclick(delay=60)
    await inbox.press("g")
    await reviews_become(
        service,
        {
            "demo-packing/a1": RESOLVED | {"verdict": "negative"},
            "demo-slow-query/a2": {"status": "open", "verdict": "positive"},
        },
    )


async def test_a_typed_tag_or_name_is_taken_as_typed_and_removing_is_a_choice_of_its_own(inbox, service):
    review = {"tags": ["refund-policy"], "assignee": "anna"}
    await service.put_review("demo-packing", "a1", "open", if_version=None, **review)
    await inbox.page.reload()
    await inbox.row(PACKING).click()
    for key, text in [("t", "refund"), ("t", "refund-policy"), ("a", "ann")]:
        await inbox.press(key)
        await inbox.pick(text)
    review = {"status": "open", "tags": ["refund-policy", "refund"], "assignee": "ann"}
    await reviews_become(service, {"demo-packing/a1": review})
    await inbox.button("Remove the tag refund").click()
    await inbox.press("t")
    await inbox.options.filter(has_text="Remove “refund-policy”").click()
    await reviews_become(service, {"demo-packing/a1": {"status": "open", "assignee": "ann"}})


async def test_a_key_takes_back_the_reviewers_own_verdict(inbox, service):
    await inbox.press("j", "b")
    await reviews_become(service, {"demo-packing/a1": {"status": "open", "verdict": "negative"}})
    await inbox.press("b")
    await reviews_become(service, {})


async def test_a_key_takes_back_a_verdict_whose_event_has_come_before_its_response(open_desk, link, service):
    desk = await open_desk("?open=demo-packing&message=a1", link=link)
    await expect(desk.history).to_have_count(1)
    link.late.add("review.put")
    await desk.press("b")
    await expect(desk.history).to_have_count(2)
    await desk.press("b")
    link.release()
    await reviews_become(service, {})


async def test_a_correction_says_if_it_can_reach_no_training_file(open_desk, service):
    picture = {"type": "image_url", "image_url": {"url": "https://images.example.com/a.png"}}
    await service.append("picture", [said("u", [picture]), said("a")])
    await service.append("unasked", [said("a")])
    for session in ("dismissed", "fine"):
        await add_answer(service, session)
    for session, hint in {
        "picture": "a picture",
        "unasked": "no prompt",
        "dismissed": "is dismissed",
        "fine": "",
    }.items():
        status = "dismissed" if session == "dismissed" else "open"
        await service.put_review(session, "a", status, correction="Better.", if_version=None)
        desk = await open_desk(f"?open={session}&message=a")
        await expect(desk.answer).to_be_visible()
        await expect(desk.region("Correction")).to_contain_text(hint or "Better")
        await expect(desk.page.get_by_text("no training file")).to_have_count(1 if hint else 0)
    assert (await service.export("completion"))["text"].count("Better.") == 1


async def test_a_value_that_the_gateway_refuses_is_explained_in_plain_words(inbox):
    await inbox.press("j")
    for key, explanation in {
        "t": "up to 16 tags, each of up to 512 bytes.",
        "a": "That name is too long",
    }.items():
        await inbox.press(key)
        await inbox.pick("x" * 600)
        await expect(inbox.toast).to_contain_text(explanation)


async def test_a_double_tap_acts_once(chromium, gateway, service):
    async with await chromium.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        desk = Desk(await context.new_page())
        await desk.page.goto(f"{http_url(gateway)}/?open=demo-packing&message=a1")
        await expect(desk.answer).to_be_visible()
        # Two clicks that each say that they are the first, as a touch screen may send them.
        await desk.button("Resolve").evaluate(
            "(button) => [1, 1].map((detail) => button.dispatchEvent(new MouseEvent('click', {detail})))"
        )
        await desk.button("Good").tap()
        judged = {"status": "open", "verdict": "positive"}
        await reviews_become(service, {"demo-packing/a1": RESOLVED, "demo-slow-query/a2": judged})


async def test_a_users_tabs_share_a_draft(inbox, open_desk):
    other = await open_desk("?open=demo-packing&message=a1")
    await expect(other.answer).to_be_visible()
    await inbox.press("j", "m")
    await inbox.type("Cut off")
    await expect(other.comment).to_have_value("Cut off")
    await inbox.page.close()
    await other.press("m", "End", "x", "Backspace")
    await other.page.reload()
    await expect(other.comment).to_have_value("Cut off")
