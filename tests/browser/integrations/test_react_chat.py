"""client-examples/react-chat, installed and started as its README says."""

import json
import re
import shutil

import pytest
from playwright.async_api import expect

from feedback_core import Filter
from feedback_gateway.tokens import mint_token
from tests.browser.chromium import async_fixture, http_url, in_browser_loop
from tests.browser.integrations.programs import NPM_FLAGS, free_port, output_of, program, serving
from tests.browser.views import Thumbs
from tests.support import SECRET, TIMEOUT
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
    return await open_client(gateway, token=mint_token(SECRET, sub="team", scopes=["review"], sessions="*"))


@pytest.fixture
def chat_url(tmp_path, gateway, port):
    for folder in (EXAMPLE, "server/browser"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("node_modules"))
    example = tmp_path / EXAMPLE
    output_of("npm", "ci", *NPM_FLAGS, cwd=example)
    output_of("npm", "run", "check", cwd=example)
    variables = {
        "PORT": str(port),
        "VITE_GATEWAY_URL": http_url(gateway),
        "FEEDBACK_GATEWAY_AUTH_SECRET": SECRET,
    }
    with serving([program("npm"), "start"], port, cwd=example, **variables):
        yield f"http://127.0.0.1:{port}/"


@in_browser_loop
async def test_ratings_follow_streaming_regenerating_editing_and_a_tool_call(chat_url, browser, client):
    page = await browser.new_page()
    await page.goto(chat_url, timeout=3000 * TIMEOUT)  # Vite first bundles the dependencies.
    answers, send = page.locator("article.assistant"), page.get_by_role("button", name="Send")
    first, second = Thumbs(page), Thumbs(page, 1)

    async def ask(question):
        await page.get_by_role("textbox", name="Message").fill(question)
        await send.click()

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


def test_the_feedback_code_is_at_most_15_lines():
    files = [*(ROOT / EXAMPLE).glob("*.ts"), *(ROOT / EXAMPLE).glob("src/*.tsx")]
    lines = [line.strip() for file in files for line in file.read_text("utf-8").splitlines()]
    marked = [line for line in lines if re.search(r"(//|/\*) feedback", line)]
    about_feedback = [line for line in lines if re.search("(?i)feedback|gateway|secret", line)]
    assert [line for line in about_feedback if line not in marked and "// " not in line] == []
    assert len(marked) <= 15
