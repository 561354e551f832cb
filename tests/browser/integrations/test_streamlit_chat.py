"""client-examples/streamlit-chat, in a browser."""

import sys

import pytest
from playwright.async_api import expect

from feedback_core import Filter
from tests.browser.chromium import http_url, in_browser_loop
from tests.browser.integrations.programs import serving
from tests.support import eventually, free_port
from tests.support.processes import ROOT

pytestmark = in_browser_loop


@pytest.fixture
def chat_url(gateway):
    pytest.importorskip("streamlit")
    port = free_port()
    options = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    script = ROOT / "client-examples/streamlit-chat/chat.py"
    command = [sys.executable, "-m", "streamlit", "run", script, *options, "--browser.gatherUsageStats=false"]
    with serving(command, port, FEEDBACK_GATEWAY_URL=http_url(gateway)):
        yield f"http://127.0.0.1:{port}/"


async def test_a_thumb_a_note_and_a_retraction_reach_the_gateway(chat_url, open_tab, gateway, client):
    async def stores(*expected):
        async def matches():
            rows = [row async for row in client.query(Filter(model="echo"))]
            return [(row["answer"], row["item"]["rating"], row["item"].get("note")) for row in rows] == [
                *expected
            ]

        await eventually(matches)

    page = await open_tab(chat_url)
    await page.get_by_role("textbox", name="Message").fill("Anyone there?")
    await page.keyboard.press("Enter")
    down, note = page.get_by_label("Thumbs down"), page.get_by_role("textbox", name="Add a note")
    await down.click()
    await stores(("I can only echo: Anyone there?", "negative", None))

    await note.fill("Only an echo")
    await note.press("Enter")
    await stores(("I can only echo: Anyone there?", "negative", "Only an echo"))

    gateway.kill()
    await down.click()
    await expect(page.get_by_role("alert")).to_contain_text("Not saved")
    gateway.start()
    await page.get_by_role("button", name="Try again").click()
    await stores()
    await expect(note).to_be_hidden()
