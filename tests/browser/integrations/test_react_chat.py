"""client-examples/react-chat, installed and started as its README says."""

import asyncio
import json
import re
import shutil

import pytest
from playwright.async_api import expect

from feedback_core import Filter
from tests.browser.chats import OUTAGE_KINDS, REVIEWER, Chat, chat_through_an_outage
from tests.browser.chromium import async_fixture, http_url, in_browser_loop
from tests.browser.integrations.programs import NPM_FLAGS, output_of, program, serving
from tests.browser.views import Thumbs
from tests.support import SECRET, TIMEOUT, free_port
from tests.support.processes import ROOT

EXAMPLE = "client-examples/react-chat"


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def flags(port):
    return ["--auth-secret", SECRET, "--allow-origin", f"http://127.0.0.1:{port}"]


@async_fixture
async def client(gateway, open_client):
    return await open_client(gateway, token=REVIEWER)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    for folder in (EXAMPLE, "server/browser"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("node_modules"))
    output_of("npm", "ci", *NPM_FLAGS, cwd=root / EXAMPLE)
    output_of("npm", "run", "check", cwd=root / EXAMPLE)
    return root / EXAMPLE


@pytest.fixture
def open_chat(example, browser, cleanup):
    async def open(gateway, port):
        variables = {
            "PORT": str(port),
            "VITE_GATEWAY_URL": http_url(gateway),
            "FEEDBACK_GATEWAY_AUTH_SECRET": SECRET,
        }
        cleanup.enter_context(serving([program("npm"), "start"], port, cwd=example, **variables))
        page = await cleanup.enter_async_context(await browser.new_page())
        await page.goto(f"http://127.0.0.1:{port}/", timeout=3000 * TIMEOUT)  # Vite first bundles.
        return Chat(page)

    return open


@async_fixture
async def chat(open_chat, gateway, port):
    return await open_chat(gateway, port)


@in_browser_loop
async def test_ratings_follow_streaming_regenerating_editing_and_a_tool_call(chat, client):
    page, answers, ask = chat.page, chat.answers, chat.ask
    first, second = Thumbs(page), Thumbs(page, 1)

    await ask("Why is the sky blue?")
    await first.down.click()  # As soon as the answer starts, which is before the gateway has it.
    await first.shows("negative")
    await first.start_note("No answer at all")
    await first.save.click()
    await expect(first.reason).to_have_text("No answer at all")

    await page.get_by_role("button", name="Regenerate").click()
    await expect(answers).to_contain_text("Let me try again.")
    await first.shows(None)
    await first.up.click()
    await first.shows("positive")

    await ask("What is the weather in Oslo?")
    await expect(answers.last).to_contain_text('weather({"city":"Oslo"})')
    await second.up.click()
    await second.shows("positive")

    await page.get_by_role("button", name="Edit", exact=True).last.click()
    await ask("What is the weather in Bergen?")
    await expect(answers.last).to_contain_text("cloudy in Bergen")
    await second.down.click()
    await second.shows("negative")
    await page.reload()
    await first.shows("positive")
    await second.shows("negative")

    mine = Filter(model="mock")
    rows = [(row["question"], row["item"]["rating"], row["actor"]) async for row in client.query(mine)]
    assert rows == [
        ("What is the weather in Bergen?", "negative", "demo-user"),
        ("What is the weather in Oslo?", "positive", "demo-user"),
        ("Why is the sky blue?", "positive", "demo-user"),
        ("Why is the sky blue?", "negative", "demo-user"),
    ]
    [pair] = map(json.loads, "".join([text async for text in client.export("dpo", mine)]).splitlines())
    assert pair["chosen"][0]["content"].startswith("Let me try again.")


@in_browser_loop
async def test_on_a_phone_a_note_has_room_and_no_slip_loses_it_or_a_question(chat, client):
    page = chat.page
    await page.set_viewport_size({"width": 360, "height": 480})
    for question in ("One", "Two"):
        await chat.take_turn(question)
    thumbs, regenerate = Thumbs(page, 1), page.get_by_role("button", name="Regenerate")
    await thumbs.down.click()
    await thumbs.start_note("Vague")
    assert (await thumbs.category.bounding_box())["width"] > 120

    async def decline(button):
        page.once("dialog", lambda dialog: dialog.dismiss())
        async with page.expect_event("dialog"):
            await button.click()
        await expect(thumbs.note).to_have_value("Vague")

    await decline(regenerate.last)
    await decline(regenerate.first)
    await page.get_by_role("button", name="Edit", exact=True).last.click()
    await decline(chat.send)

    await thumbs.save.click()
    await expect(thumbs.reason).to_have_text("Vague")
    await thumbs.down.dblclick(delay=50)
    await expect(thumbs.status).to_have_text("Saved")
    assert [row["item"]["note"] async for row in client.query(Filter(model="mock"))] == ["Vague"]

    await regenerate.first.click()  # It removes the question that is being edited.
    await expect(chat.answers).to_contain_text(["Let me try again."])
    await chat.take_turn("Two, edited")


@in_browser_loop
async def test_an_outage_costs_the_chat_nothing_and_loses_no_vote(
    outage, open_chat, spawn, new_store, open_client
):
    cases = []
    for kind in OUTAGE_KINDS:
        port = free_port()
        gateway = spawn(
            "--auth-secret", SECRET, "--allow-origin", f"http://127.0.0.1:{port}", store=new_store()
        )
        chat = await open_chat(gateway, port)
        cases.append((kind, chat, gateway, await open_client(gateway, token=REVIEWER)))
    # Long enough for the page to give up a silent socket, and for the recorder's request to time out.
    await asyncio.gather(*(chat_through_an_outage(*case, seconds=15, is_bundled=True) for case in cases))


def test_the_feedback_code_is_at_most_15_lines():
    files = [*(ROOT / EXAMPLE).glob("*.ts"), *(ROOT / EXAMPLE).glob("src/*.tsx")]
    lines = [line.strip() for file in files for line in file.read_text("utf-8").splitlines()]
    marked = [line for line in lines if re.search(r"(//|/\*) feedback", line)]
    about_feedback = [line for line in lines if re.search("(?i)feedback|gateway|secret", line)]
    assert [line for line in about_feedback if line not in marked and "// " not in line] == []
    assert len(marked) <= 15
