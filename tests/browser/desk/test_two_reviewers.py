"""Two reviewers work on the same answer at once."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.chromium import async_fixture, in_browser_loop
from tests.browser.desk.views import PACKING, PASSWORD, reviews_become, token
from tests.support import SECRET

pytestmark = in_browser_loop

ANSWER = "demo-packing/a1"


@pytest.fixture
def settings():
    return {"auth_secret": SECRET}


@async_fixture
async def reviewers(open_desk, link):
    """Both have the first complaint open. The second one's frames pass through the link."""
    desks = []
    for name, via in [("reviewer-1", None), ("reviewer-2", link)]:
        desk = await open_desk(f"?open=demo-packing&message=a1#token={token(name)}", link=via)
        await expect(desk.open_row).to_contain_text(PACKING)
        await expect(desk.history).to_have_count(1)
        desks.append(desk)
    return desks


async def test_each_sees_the_others_work_and_keeps_their_own_place(reviewers):
    first, second = reviewers
    await first.press("a")
    await first.pick("reviewer-2")
    await expect(second.row(PACKING).get_by_role("img", name="Assigned to reviewer-2")).to_be_visible()
    await first.press("e")
    await expect(second.rows).to_have_count(4)
    await expect(second.history.last).to_contain_text("reviewer-1 resolved it")
    await expect(second.button("Reopen")).to_be_visible()
    await second.press("j", "i")
    await expect(second.open_row).to_contain_text(PASSWORD)
    await second.go_to("Assigned to me")
    await expect(second.rows).to_contain_text(["Here is my connection string"])


async def test_changes_to_different_fields_that_cross_are_both_kept_also_by_undo(reviewers, link, service):
    first, second = reviewers
    await second.press("t")
    await expect(second.page.get_by_text("Nothing to choose.")).to_be_visible()
    link.hold()
    await second.pick("theirs")
    await first.press("b", "t")
    await first.pick("mine")
    review = {"status": "open", "verdict": "negative", "tags": ["mine"]}
    await reviews_become(service, {ANSWER: review})
    link.release()
    await reviews_become(service, {ANSWER: review | {"tags": ["mine", "theirs"]}})
    await first.press("z")
    await reviews_become(service, {ANSWER: review | {"tags": ["theirs"]}})


async def test_a_decision_that_comes_second_does_not_replace_the_first(reviewers, link, service):
    first, second = reviewers
    link.hold()
    await second.press("d")
    await first.press("e")
    await reviews_become(service, {ANSWER: {"status": "resolved"}})
    link.release()
    await expect(second.toast).to_contain_text("Not saved. Someone else changed the status first.")
    await reviews_become(service, {ANSWER: {"status": "resolved"}})
    await second.press("e")
    await expect(second.toast).to_contain_text(re.compile("Not saved.*Resolved 1 answer"))


@pytest.mark.parametrize("saves_unaware", [False, True])
async def test_a_clash_of_corrections_loses_neither_text(reviewers, link, service, saves_unaware):
    first, second = reviewers
    for desk, text in [(first, "The first text."), (second, "The second text.")]:
        await desk.press("c")
        await desk.correction.fill(text)
    link.hold()
    if saves_unaware:
        await second.press("Control+Enter")
    await first.press("Control+Enter")
    await reviews_become(service, {ANSWER: {"status": "open", "correction": "The first text."}})
    link.release()

    await expect(second.region("Correction").get_by_role("alert")).to_contain_text("The first text.")
    await expect(second.correction).to_have_value("The second text.")
    await second.correction.press("Control+Enter")
    await expect(second.button("Replace theirs")).to_be_focused()
    await second.press("Enter")
    await reviews_become(service, {ANSWER: {"status": "open", "correction": "The second text."}})
    await expect(first.region("Correction")).to_contain_text("second text")
