"""The totals and the charts."""

import io
import json

from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import add_answer
from tests.support import said

pytestmark = in_browser_loop


async def test_they_count_the_feedback_as_it_comes_and_a_bar_filters(open_desk, service):
    desk = await open_desk("?view=overview")
    await expect(desk.totals).to_have_text(["12", "7", "5", "41.7%"])
    await expect(
        desk.region("By category").get_by_title("No category: 7 positive, 0 negative")
    ).to_be_visible()
    await expect(desk.region("By day").get_by_label(": 7 positive, 5 negative")).to_be_visible()
    await service.put("demo-bread", "a2", "negative", rater="rater-1", if_version=None)
    bar = desk.page.get_by_title("heron-large: 3 positive, 1 negative")
    await bar.press("Enter")
    await expect(desk.totals).to_have_text(["4", "3", "1", "25%"])
    await bar.press("Enter")
    await expect(desk.totals.first).to_have_text("13")


async def test_they_group_by_status_tag_user_and_any_metadata_key(open_desk, service):
    await add_answer(service, "one", user_id="user-1", metadata={"plan": "free"})
    await service.put_review("one", "a", "dismissed", tags=["tone"], if_version=None)
    desk = await open_desk("?view=overview")
    for grouping, value in {"Status": "Dismissed", "Tag": "tone", "User": "user-1", "plan": "free"}.items():
        await desk.select("Group by").select_option(label=grouping)
        await expect(desk.page.get_by_title(f"{value}: 0 positive, 1 negative")).to_be_visible()
    await desk.page.get_by_title("free: 0 positive, 1 negative").click()
    await expect(desk.totals.first).to_have_text("1")


async def test_a_span_of_more_than_60_days_is_charted_whole_in_wider_columns(open_desk, service):
    days = ["2020-01-01", "2020-01-02", "2020-06-30"]
    messages = [
        said(f"a{day}", feedback={"rating": "positive", "createdAt": f"{day}T12:00Z"}) for day in days
    ]
    async for _ in service.import_file(io.StringIO(json.dumps({"id": "old", "messages": messages}))):
        pass
    chart = (await open_desk("?view=overview&sessionId=old")).region("By day")
    await expect(chart).to_contain_text("Each column is 7 days")
    await expect(chart.get_by_role("img").first).to_have_accessible_name(
        "Jan 1, 2020 to Jan 7, 2020: 2 positive, 0 negative"
    )
