"""The filters, and the address that holds them."""

import io
import json

from playwright.async_api import expect

from tests.browser.chromium import http_url, in_browser_loop
from tests.browser.desk.views import DEDUPE, LEAP_YEAR, SUMMARY, Desk, add_answer, import_records, visit
from tests.support import said

pytestmark = in_browser_loop


async def test_filters_are_kept_in_the_address_and_follow_to_other_views(inbox):
    await inbox.filter_by("Model", "wren-small")
    await inbox.filter_by("Category", "Following instructions")
    await expect(inbox.rows).to_contain_text([SUMMARY, DEDUPE])
    await expect(inbox.rows).to_have_count(2)
    assert inbox.query == {"view": "inbox", "model": "wren-small", "category": "instruction-following"}
    await inbox.page.reload()
    await inbox.button("Remove the filter Category").click()
    await expect(inbox.rows).to_have_count(4)
    await inbox.go_to("Overview")
    await expect(inbox.figures).to_contain_text(["5", "800"])
    await inbox.button("Clear filters").click()
    await expect(inbox.figures.first).to_have_text("14")
    await inbox.page.go_back()
    await expect(inbox.button("Model wren-small")).to_be_visible()


async def test_metadata_users_tags_and_statuses_are_offered_from_the_data(open_desk, service):
    await add_answer(service, "one", user_id="user-1", metadata={"prompt": "v1"})
    await add_answer(service, "two", user_id="user-2", metadata={"prompt": "v2"})
    await service.put_review("two", "a", "resolved", tags=["tone"], if_version=None)
    desk = await open_desk("?view=all")
    await expect(desk.rows).to_have_count(14)
    for field, offered, session in [
        ("prompt", ["v1", "v2"], "one"),
        ("User", ["user-1", "user-2"], "one"),
        ("Tag", ["tone"], "two"),
        ("Status", ["Resolved"], "two"),
    ]:
        await desk.press("f")
        await desk.pick(field)
        await expect(desk.options).to_contain_text(offered)
        await desk.pick(offered[0])
        await expect(desk.rows).to_have_count(1)
        await expect(desk.rows).to_contain_text(f"Question of {session}")
        await desk.press("Shift+F")
        await expect(desk.rows).to_have_count(14)


async def test_search_covers_questions_answers_and_notes_and_ignores_outer_spaces(inbox):
    for text, found in [("LEAP YEAR? ", LEAP_YEAR), (" delighted", SUMMARY), ("asked for. ", DEDUPE)]:
        await inbox.search.fill(text)
        await expect(inbox.rows).to_have_count(1)
        await expect(inbox.rows).to_contain_text(found)
        await expect(inbox.search).to_have_value(text)


async def test_an_address_with_filters_and_no_view_selects_among_all_feedback(open_desk):
    desk = await open_desk(
        "?rating=positive&hasNote=true&text=STARTER&model=heron-large&sessionId=demo-bread"
    )
    await expect(desk.rows).to_contain_text(["Checking the starter"])
    await expect(desk.page.get_by_role("heading", level=1)).to_have_text("All feedback")


async def test_days_and_times_are_in_utc_wherever_the_reader_is(chromium, gateway, service):
    times = ["2026-12-09T23:30Z", "2026-12-10T01:30Z", "2026-12-11T00:30Z"]
    messages = [said(f"a{time}", feedback={"rating": "negative", "createdAt": time}) for time in times]
    async for _ in service.import_file(io.StringIO(json.dumps({"id": "dated", "messages": messages}))):
        pass
    async with await chromium.new_context(locale="en-US", timezone_id="America/Los_Angeles") as context:
        desk = Desk(await context.new_page())
        await desk.page.goto(f"{http_url(gateway)}/?sessionId=dated&from=2026-12-10&to=2026-12-10")
        await expect(desk.rows).to_have_count(1)
        await expect(desk.rows.get_by_role("time")).to_contain_text("Dec 10")
        for part in (desk.list, desk.region("Filters")):
            await expect(part).to_contain_text("UTC")


async def test_a_period_is_chosen_and_its_days_can_be_typed_over(inbox):
    await inbox.filter_by("Date", "Last 7 days")
    await inbox.page.get_by_label("From", exact=True).press_sequentially("03042020")
    await inbox.page.wait_for_url("**/*from=2020-03-04")
    await inbox.page.get_by_label("To", exact=True).fill("2020-03-03")
    await expect(inbox.alerts).to_have_text("From is after To, so nothing can match.")


async def test_a_mangled_address_is_explained(open_desk):
    desk = await open_desk("?rating=great&from=2026-02-31")
    await expect(desk.rows).to_have_count(12)
    await expect(desk.alerts).to_contain_text("“great” is not valid for Rating")
    await expect(desk.alerts).to_contain_text("“2026-02-31” is not valid for From")

    desk = await open_desk("?category=NOT+AN+ID")
    await expect(desk.alerts).to_contain_text("“NOT AN ID” is not valid for Category")

    desk = await open_desk(f"?userId={'x' * 600}")
    await expect(desk.alerts).to_have_text(
        "A filter, or another value in this address, is too long or not valid."
    )
    await expect(desk.list).to_contain_text("could not be loaded")
    await desk.button("Clear filters").click()
    await expect(desk.rows).to_have_count(12)
    await expect(desk.alerts).to_have_count(0)


async def test_the_unknown_model_can_be_chosen_in_the_menu_and_in_the_chart(inbox, service):
    await add_answer(service, "nameless")
    await inbox.filter_by("Model", "Unknown model")
    await expect(inbox.rows).to_have_count(1)
    await expect(inbox.rows).to_contain_text("Question of nameless")
    await inbox.go_to("Overview")
    for total in ("15", "1"):
        await inbox.page.get_by_title("Unknown model: 1 answer, 1 rated down").click()
        await expect(inbox.figures.first).to_have_text(total)


async def test_a_category_that_is_typed_becomes_a_filter_that_works(inbox):
    await inbox.press("f")
    await inbox.pick("Category")
    await inbox.type("Made Up")
    await inbox.press("Enter")
    await expect(inbox.list).to_contain_text("No feedback matches")
    assert inbox.query["category"] == "made-up"


async def test_menus_count_the_whole_store_under_the_current_filter(open_desk, service):
    old = [visit(0, n, userId="early", model="old", metadata={"era": "first"}) for n in range(3)]
    await import_records(
        service, [*old, *(visit(1, n, userId=f"later-{n}", model="new") for n in range(210))]
    )
    await service.put("visit-0-0", "a", "negative", rater="ann", if_version=None)
    await service.put_review("visit-0-1", "a", "resolved", assignee="lee", tags=["tone"], if_version=None)
    desk = await open_desk("?view=answers&model=old")
    await expect(desk.rows).to_have_count(3)
    for field, offered in {
        "era": ["first3"],
        "User": ["early3"],
        "Rater": ["ann1"],
        "Assignee": ["lee1"],
        "Tag": ["tone1"],
        "Status": ["Open2", "Resolved1", "Dismissed0"],
    }.items():
        await desk.press("f")
        await desk.pick(field)
        await expect(desk.options).to_have_text(offered)
        await desk.press("Escape")


async def test_a_key_straight_after_a_search_goes_to_what_it_finds(inbox):
    await inbox.press("/")
    await inbox.page.keyboard.insert_text("centuries")
    await inbox.press("Enter", "j")
    await expect(inbox.open_row).to_contain_text(LEAP_YEAR)


async def test_menus_and_the_count_go_by_the_ratings_date_where_the_list_does(open_desk, service):
    await import_records(service, [visit(0, 0, model="early")])
    await service.put("visit-0-0", "a", "negative", if_version=None)
    desk = await open_desk("?view=inbox&sessionId=visit-0-0&from=2026-03-10")
    await expect(desk.list).to_contain_text("1 answer")
    await desk.press("f")
    await desk.pick("Model")
    await expect(desk.options).to_have_text(["early1"])
