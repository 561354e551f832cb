"""The problems, the trends and the breakdowns."""

import re

import pytest
from playwright.async_api import expect

from feedback_core import Filter
from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import PHONE, add_answer, import_records, visit
from tests.support import eventually

pytestmark = in_browser_loop


def reads(chart, text):
    return expect(chart).to_have_attribute("aria-valuetext", re.compile(text))


async def test_a_problem_has_a_chart_and_examples_and_leads_to_its_answers(open_desk, traffic):
    desk = await open_desk("?view=overview", gateway=traffic.gateway)
    await expect(desk.problems.get_by_role("heading")).to_contain_text(["refund"])
    await expect(desk.problems).to_contain_text("32 of 40 answers, affecting 32 people")
    await reads(desk.problems.get_by_role("slider"), "^Mar 15.*: 8 of 10, or 800 per 1,000")
    await expect(desk.problems.get_by_role("listitem")).to_contain_text(["Is a refund"] * 3)

    await desk.page.get_by_role("link", name="Export as test cases").click()
    await expect(desk.region("feedback-promptfoo.jsonl")).to_contain_text("32 rows")
    await desk.page.go_back()
    await desk.page.get_by_role("link", name="Open these answers").click()
    await expect(desk.rows).to_have_count(32)
    await desk.press("Shift+X", "t")
    await desk.pick("refunds")
    await desk.press("e")

    async def are_resolved():
        return (await traffic.service.answer_stats(Filter(tag="refunds", status="resolved")))["answers"] == 32

    await eventually(are_resolved)


async def test_it_says_so_if_it_finds_no_problem_or_cannot_look(open_desk):
    await expect((await open_desk("?view=overview")).region("Problems")).to_contain_text(
        "No problem stands out"
    )
    desk = await open_desk("?view=overview&question=leap")
    await expect(desk.region("Problems")).to_contain_text("remove the filter on the question")
    await expect(desk.figures.first).to_have_text("2")


async def test_rates_are_per_thousand_answers_against_the_period_before(open_desk, traffic):
    await traffic.service.put_signal("visit-13-5", "a", "escalated")
    desk = await open_desk("?view=overview", gateway=traffic.gateway)
    await expect(desk.figures).to_have_text(["560", "82", "1.8"])
    await desk.select("Period").select_option("7")
    await expect(desk.figures).to_have_text(["280", "139", "3.6"])
    await expect(desk.page.get_by_role("group", name="Complaints")).to_contain_text(
        "against 25 in the 7 days before"
    )
    await expect(desk.region("Trends")).to_contain_text(re.compile("Mar 9.*: prompt v2 began$"))


async def test_each_days_figures_can_be_read_by_keyboard_and_by_week(open_desk, traffic):
    desk = await open_desk("?view=overview&from=2026-03-10&to=2026-03-12", gateway=traffic.gateway)
    chart = desk.chart("Complaints per 1,000 answers")
    await reads(chart, r"^Mar 12.*: 9 of 40, or 225 per 1,000 \(before: 25\)")
    await chart.press("ArrowLeft")
    await reads(chart, "^Mar 11.*: 1 of 40")
    await chart.press("Home")
    await reads(chart, "^Mar 10")  # No day outside the filter is drawn.
    await desk.button("Clear filters").click()
    await desk.select("Step").select_option("week")
    await reads(desk.chart("Answers"), "^Mar 9.* to Mar 15.*: 280 answers")


async def test_a_long_span_is_charted_by_week(open_desk, service):
    await import_records(service, [visit(day, 0, userId="ann") for day in (0, 1, 200)])
    desk = await open_desk("?view=overview&userId=ann&days=all")
    await desk.chart("Answers").press("Home")
    await reads(desk.chart("Answers"), "^Mar 2.* to Mar 8.*: 2 answers")


async def test_breakdowns_show_what_varies_and_the_heaviest_users_first(open_desk, traffic):
    desk = await open_desk("?view=overview", gateway=traffic.gateway)
    await expect(desk.region("Breakdowns").get_by_role("heading", level=3)).to_contain_text(
        ["user", "prompt", "By"]
    )
    await expect(desk.region("Breakdowns").get_by_role("region")).to_have_count(3)
    await expect(desk.region("By user").get_by_role("button").first).to_contain_text("regular28")


async def test_figures_follow_feedback_as_it_comes_and_a_bar_filters(open_desk, service):
    desk = await open_desk("?view=overview")
    await expect(desk.figures).to_contain_text(["14", "357"])
    await service.put("demo-bread", "a2", "negative", rater="rater-1", if_version=None)
    bar = desk.page.get_by_title("heron-large: 5 answers, 1 rated down")
    await bar.press("Enter")
    await expect(desk.figures).to_contain_text(["5", "200"])
    await bar.press("Enter")
    await expect(desk.figures.first).to_have_text("14")


async def test_it_groups_by_status_tag_user_and_any_metadata_key(open_desk, service):
    await add_answer(service, "one", user_id="user-1", metadata={"plan": "free"})
    await service.put_review("one", "a", "resolved", tags=["tone"], if_version=None)
    desk = await open_desk("?view=overview")
    groups = desk.region("Groups")
    for grouping, value in {"Status": "Resolved", "Tag": "tone", "User": "user-1", "plan": "free"}.items():
        await desk.select("Group by").select_option(label=grouping)
        await expect(groups.get_by_title(f"{value}: 1 answer, 1 rated down")).to_be_visible()
    await groups.get_by_title("free: 1 answer").click()
    await expect(desk.figures.first).to_have_text("1")


async def test_the_inbox_shows_the_problems_once_the_window_has_room_for_them(open_desk, traffic):
    desk = await open_desk(gateway=traffic.gateway, size=PHONE)
    await expect(desk.rows.first).to_be_visible()
    await desk.page.set_viewport_size({"width": 1200, "height": 800})
    await expect(desk.region("What is going wrong")).to_contain_text("refund")


@pytest.mark.parametrize(
    ("version_on", "marks"),
    [
        (lambda day: 2 if 14 <= day < 18 else 1, {"Mar 16": "v2 began", "Mar 20": "v1 took over"}),
        (lambda day: 2 if day == 14 else 1, {"Mar 16": "v2 began", "Mar 17": "v2 ended"}),
        (lambda day: 1 + day // 3, {f"Mar {2 + 3 * n}": f"v{n + 1} began" for n in range(1, 10)}),
    ],
    ids=["rolled back", "one day", "ten versions"],
)
async def test_each_change_of_prompt_is_marked_on_its_day(open_desk, service, version_on, marks):
    await import_records(
        service,
        [
            visit(day, number, userId="ann", metadata={"prompt": f"v{version_on(day)}"})
            for day in range(28)
            for number in range(10)
        ],
    )
    desk = await open_desk("?view=overview&userId=ann&from=2026-03-02&to=2026-03-29")
    await expect(desk.region("Trends").locator(".key", has_text="prompt")).to_have_text(
        [re.compile(f"^{day}\\b.*: prompt {text}$") for day, text in marks.items()]
    )


async def test_a_click_on_a_bar_keeps_the_period(open_desk, traffic):
    desk = await open_desk("?view=overview&days=7", gateway=traffic.gateway)
    await import_records(traffic.service, [visit(day, 99, model="old") for day in (5, 6, 8)])
    await desk.page.get_by_title("old: 1 answer,").click()
    await expect(desk.figures.first).to_have_text("1")
