"""The export's preview and its downloads."""

import csv
import io

from playwright.async_api import expect

from feedback_core import Filter
from feedback_core.model.results import EXPORT_FORMATS
from tests.browser.chromium import in_browser_loop
from tests.browser.desk.views import PHONE, add_answer, import_records, rate_many, visit
from tests.support import eventually, said

pytestmark = in_browser_loop


async def download(desk):
    async with desk.page.expect_download() as started:
        await desk.button("Download").press("Enter")
    file = await started.value
    return file.suggested_filename, (await file.path()).read_bytes().decode()


async def exported(client, format, filter=None, **options):
    return "".join([text async for text in client.export(format, filter, **options)])


async def test_each_format_can_be_reached_on_a_phone_and_is_what_the_gateway_writes(open_desk, client):
    desk = await open_desk("?view=export", size=PHONE)
    await expect(desk.page.get_by_role("radio")).to_have_count(len(EXPORT_FORMATS))
    for format in EXPORT_FORMATS:
        choice = desk.page.locator("label").filter(
            has=desk.page.get_by_text(format).and_(desk.page.locator("b"))
        )
        await choice.click()
        await expect(choice).to_be_in_viewport(ratio=0.95)
        name, text = await download(desk)
        assert format in name
        rows = list(csv.DictReader(io.StringIO(text))) if format == "csv" else text.splitlines()
        await expect(desk.page.get_by_text(f"Wrote {len(rows)} rows to {name}")).to_be_visible()
        assert text == await exported(client, format) != ""


async def test_it_says_what_the_file_will_hold_also_after_a_pause(open_desk, service):
    for session in ("first", "second"):
        await add_answer(service, session, model="paused")
    desk = await open_desk("?model=paused")
    await expect(desk.rows).to_have_count(2)
    await desk.press("p")
    for session in ("third", "fourth", "fifth"):
        await add_answer(service, session, model="paused")
    await expect(desk.list).to_contain_text("What is new is counted and exported, but not listed.")
    await desk.go_to("Export")
    preview = desk.region("feedback-kto.jsonl")
    await expect(preview).to_contain_text("5 rows")
    await expect(preview).to_contain_text("Question of first")
    assert (await download(desk))[1].count("\n") == 5


async def test_it_follows_the_filter_over_many_pages_and_counts_rows_and_skips(open_desk, service, client):
    await rate_many(service, 1, "positive", "big")  # With no prompt.
    await service.append(
        "big", [said("u"), *(said(f"a-{n}", "Long " * 20_000, parentId="u") for n in range(12))]
    )
    for n in range(12):
        await service.put("big", f"a-{n}", "positive", if_version=None)
    desk = await open_desk("?view=export&sessionId=big")
    preview = desk.region("feedback-kto.jsonl")
    await expect(preview).to_contain_text("12 rows")
    await expect(preview).to_contain_text("1 will be skipped.")
    await desk.page.get_by_label("Add session and message ids").check()
    assert (await download(desk))[1] == await exported(client, "kto", Filter(session_id="big"), ids=True)
    await expect(preview.get_by_role("status")).to_have_text(
        "Wrote 12 rows to feedback-kto.jsonl, and skipped 1."
    )


async def test_a_split_is_a_file_of_its_own_and_no_rows_make_no_file(open_desk, service, client):
    for number in range(30):
        await add_answer(service, f"s{number}")
    desk = await open_desk("?view=export&rating=negative")
    await expect(desk.region("feedback-kto.jsonl")).to_contain_text("35 rows")
    await desk.select("Split").select_option("test")
    expected = await exported(client, "kto", Filter(rating="negative"), split="test")
    assert await download(desk) == ("feedback-kto-test.jsonl", expected)
    await desk.page.get_by_role("radio", name="SFT").check()
    await desk.button("Download").click()
    await expect(desk.page.get_by_text("Nothing here makes a row of SFT.")).to_be_visible()


async def test_formats_are_arranged_by_purpose(open_desk):
    desk = await open_desk("?view=export")
    for purpose, format in {"Test": "promptfoo", "Analyse": "CSV", "Train": "DPO"}.items():
        await expect(
            desk.page.get_by_role("group", name=purpose).get_by_role("radio", name=format)
        ).to_be_visible()


async def test_from_a_list_it_exports_that_list(open_desk, service):
    await service.put_review("demo-bread", "a2", "open", comment="Unrated", if_version=None)
    await service.put_review("demo-packing", "a1", "resolved", if_version=None)
    desk = await open_desk()
    for view, count in {"Inbox": 4, "All feedback": 12, "Reviewed": 2, "Answers": 14}.items():
        await desk.go_to(view)
        await expect(desk.rows).to_have_count(count)
        await desk.page.get_by_role("link", name="Export this list").click()
        await desk.page.get_by_role("radio", name="Answers").check()
        assert (await download(desk))[1].count("\n") == count


async def test_downloads_that_are_asked_for_in_an_outage_all_arrive(open_desk, link):
    desk = await open_desk("?view=export", link=link)
    await expect(desk.page.get_by_text("It begins with")).to_be_visible()
    names = []
    desk.page.on("download", lambda file: names.append(file.suggested_filename))
    link.hold()
    await desk.button("Download").click()
    await desk.page.get_by_role("radio", name="CSV").check()
    await desk.button("Download").click()
    await expect(desk.page.get_by_text("Then feedback.csv.")).to_be_visible()
    link.release()
    await eventually(lambda: names == ["feedback-kto.jsonl", "feedback.csv"])


async def test_it_shows_no_filter_that_the_list_overrules(open_desk):
    desk = await open_desk("?view=export&list=inbox&rating=positive&model=wren-small")
    await expect(desk.region("Filters")).to_contain_text("wren-small")
    await expect(desk.region("Filters")).not_to_contain_text("Positive")
    await desk.button("Export everything").click()
    await expect(desk.region("Filters")).to_contain_text("Positive")


async def test_dates_select_what_they_do_in_the_list_whatever_the_format(open_desk, service):
    await import_records(service, [visit(day, number) for day in (0, 1) for number in range(2 + day)])
    await service.put("visit-1-0", "a", "negative", note="Wrong", if_version=None)
    desk = await open_desk("?view=answers&from=2026-03-02&to=2026-03-02")
    await expect(desk.rows).to_have_count(2)
    await desk.press("Shift+X", "b", "m")
    await desk.pick("Say where it is.")
    await expect(desk.toast).to_contain_text("Commented on 2 answers.")
    await desk.page.get_by_role("link", name="Export this list").click()
    await expect(desk.region("feedback-promptfoo.jsonl")).to_contain_text("2 rows")

    desk = await open_desk("?view=export&list=inbox&format=answers&sessionId=visit-1-0&from=2026-03-10")
    await expect(desk.region("feedback-answers.jsonl")).to_contain_text("1 row")
