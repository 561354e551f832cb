"""The dashboard of a gateway that needs tokens."""

import pytest
from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import PACKING, reviews_become, token
from tests.support import SECRET

pytestmark = in_browser_loop


@pytest.fixture
def settings():
    return {"auth_secret": SECRET}


async def follow_link(desk, token):
    await desk.page.evaluate("token => location.hash = `token=${token}`", token)


async def let_expire(desk, meanwhile=None):
    """Signs in with a token that lasts a few seconds, and waits for its end."""
    short = token(ttl=4)
    await follow_link(desk, short)
    await desk.page.wait_for_function("token => Object.values(sessionStorage).includes(token)", arg=short)
    if meanwhile:
        await meanwhile()
    await expect(desk.alerts).to_contain_text("has expired")


async def test_it_asks_for_a_token_and_says_what_is_wrong_with_one(open_desk):
    desk = await open_desk("?rating=positive")
    await expect(desk.page.get_by_label("Token", exact=True)).to_be_focused()
    for bad, problem in [
        ("junk", "That token is not valid, or has expired."),
        (token(sessions=["demo-bread"]), "That token may not review every session."),
        ("x" * 100_000, "That is too long to be a token."),
        (token(scopes=["rate"]), "That token may not review every session."),
    ]:
        await desk.sign_in(bad)
        await expect(desk.alerts).to_have_text(problem)
    await desk.sign_in(token())
    await expect(desk.rows).to_have_count(7)
    await desk.page.reload()
    await expect(desk.rows).to_have_count(7)


async def test_a_link_signs_in_and_leaves_no_token_in_the_address_or_behind_back(open_desk):
    desk = await open_desk(f"?view=all#token={token()}")
    await desk.rows.first.click()
    assert "token" not in desk.page.url
    await desk.button("Close the answer").click()
    async with desk.page.expect_navigation():
        await desk.button("Sign out").click()
    await expect(desk.button("Sign in")).to_be_visible()
    assert await desk.page.evaluate("sessionStorage.length") == 0

    for has_open_answer in (True, False):
        await desk.page.go_back()
        assert ("open" in desk.query, "token" in desk.page.url) == (has_open_answer, False)
        await expect(desk.page.get_by_label("Token", exact=True)).to_be_editable()
        await expect(desk.conversation).to_be_hidden()


async def test_after_a_token_expires_the_answer_and_its_draft_come_back(open_desk, service):
    desk = await open_desk(f"?open=demo-bread&message=a2#token={token()}")
    await desk.comment.fill("Half a thought")
    await let_expire(desk)
    await desk.press("j", "e")
    await expect(desk.page.get_by_label("Token", exact=True)).to_have_value("")
    await service.put("demo-bread", "a2", "negative", note="Meanwhile", if_version=None)
    await desk.sign_in(token())
    await expect(desk.answer).to_contain_text("Meanwhile")
    await expect(desk.comment).to_have_value("Half a thought")


async def test_a_token_that_cannot_write_sees_reviews_but_no_control_and_no_key(open_desk, link, service):
    review = {"verdict": "negative", "comment": "Seen before", "correction": "Earplugs."}
    await service.put_review("demo-packing", "a1", "open", if_version=None, **review)
    desk = await open_desk(f"?open=demo-packing&message=a1#token={token(scopes=['review'])}", link=link)
    await expect(desk.review).to_contain_text("Bad answer")
    await expect(desk.review.get_by_text("Seen before").first).to_be_visible()
    await expect(desk.region("Correction")).to_be_visible()
    for role in ("textbox", "checkbox"):
        await expect(desk.page.get_by_role(role)).to_have_count(0)
    await expect(desk.review.get_by_role("button")).to_have_count(0)
    await expect(desk.button("Resolve").or_(desk.button("Edit"))).to_have_count(0)

    await desk.press("e", "g", "c", "x", "j")
    await expect(desk.answer).to_contain_text("password included")
    assert "review.put" not in link.calls
    await reviews_become(service, {"demo-packing/a1": {"status": "open", **review}})


async def test_no_token_is_asked_for_if_the_handshake_has_one_as_a_proxy_adds_it(browser, open_desk):
    await browser.set_extra_http_headers({"Authorization": f"Bearer {token('reviewer-2')}"})
    desk = await open_desk("?open=demo-packing&message=a1")
    await desk.button("Bad").click()
    await expect(desk.history.last).to_contain_text("reviewer-2 judged it bad")
    await expect(desk.button("Sign out")).to_have_count(0)


async def test_a_link_in_a_new_tab_uses_the_sign_in_of_another_until_that_ends(open_desk):
    first = await open_desk(f"#token={token()}")
    await expect(first.rows).to_have_count(5)
    for fragment in ("", f"#token={token(ttl=-3600)}"):
        second = await open_desk(f"?open=demo-packing&message=a1{fragment}")
        await expect(second.answer).to_be_visible()
    await first.button("Sign out").click()
    for desk in (first, second, await open_desk()):
        await expect(desk.button("Sign in")).to_be_visible()


async def test_a_bad_link_ends_no_good_sign_in(open_desk):
    desk = await open_desk(f"#token={token()}")
    await expect(desk.rows).to_have_count(5)
    for bad, problem in [(token(ttl=-3600), "has expired"), (token(scopes=["rate"]), "may not review")]:
        await follow_link(desk, bad)
        await expect(desk.toast).to_contain_text(problem)
        await expect(desk.connection).to_have_text("Live")
    await desk.page.reload()
    await expect(desk.rows).to_have_count(5)


async def test_actions_that_wait_when_the_token_expires_are_saved_for_their_author_alone(
    open_desk, link, service
):
    desk = await open_desk(f"?open=demo-packing&message=a1#token={token()}", link=link)
    await desk.comment.fill("Mine alone")
    link.failing.add("review.put")

    async def judge():
        await desk.button("Bad").click()

    await let_expire(desk, judge)
    await expect(
        desk.page.get_by_text("Sign in again to save your 1 draft and 1 unsent action.")
    ).to_be_visible()
    link.failing.clear()
    async with desk.page.expect_navigation():
        await desk.sign_in(token("reviewer-2"))
    await expect(desk.answer).to_be_visible()
    await expect(desk.comment).to_have_value("")
    await desk.press("z", "i")
    await reviews_become(service, {"demo-packing/a1": {"status": "open", "assignee": "reviewer-2"}})

    await follow_link(desk, token())
    await expect(desk.comment).to_have_value("Mine alone")
    await expect(desk.history.last).to_contain_text("reviewer-1 judged it bad")


async def test_signing_out_asks_before_it_discards_a_draft(open_desk):
    desk = await open_desk(f"?open=demo-packing&message=a1#token={token()}")
    await desk.comment.fill("Half a thought")
    await desk.button("Sign out").click()
    await expect(desk.page.get_by_role("alertdialog")).to_contain_text("discards your 1 draft")
    await desk.press("Enter")
    await expect(desk.row(PACKING)).to_contain_text("Draft")
    await desk.button("Sign out").click()
    await desk.button("Discard and sign out").click()
    await expect(desk.button("Sign in")).to_be_visible()
    assert await desk.page.evaluate("localStorage.length") == 0


async def test_a_reader_who_may_not_write_is_not_shown_their_draft_as_a_correction(open_desk):
    writer = await open_desk(f"?open=demo-packing&message=a1#token={token()}")
    await expect(writer.answer).to_be_visible()
    await writer.press("c")
    await writer.correction.fill("Earplugs.")
    reader = await open_desk(f"?open=demo-packing&message=a1#token={token(scopes=['review'])}")
    await expect(reader.answer).to_be_visible()
    await expect(reader.region("Correction")).to_be_hidden()
