"""What the docs and the chat example tell a newcomer to do."""

import pytest
from playwright.async_api import expect

from feedback_gateway.tokens import mint_token
from tests.browser.chromium import http_url, in_browser_loop
from tests.browser.site import DOCUMENTED_ADDRESS
from tests.browser.views import SESSION, Thumbs
from tests.support import SECRET
from tests.support.documents import code_blocks
from tests.support.processes import ROOT

pytestmark = in_browser_loop


def documented(language, holding=""):
    return next(code for code in code_blocks("docs/browser.md", language) if holding in code)


@pytest.mark.parametrize("flags", [[], ["--auth-secret", SECRET]], ids=["no secret", "secret"])
async def test_the_five_documented_lines_add_thumbs(open_tab, site, gateway):
    lines = documented("html")
    assert len(lines.splitlines()) == 5
    site.files["/feedback-token"] = mint_token(SECRET, sub="reader", scopes=["rate"], sessions=[SESSION])
    thumbs = Thumbs(await open_tab(site.add_page(lines.replace(DOCUMENTED_ADDRESS, http_url(gateway)))))
    await thumbs.up.click()
    await thumbs.shows("positive")
    await thumbs.page.reload()
    await thumbs.shows("positive")


async def test_the_documented_store_example_runs(open_host, stored):
    page = await open_host()
    last = await page.evaluate(f"""async () => {{
        let last;
        const {{ connect }} = module, draw = (state) => last = state;
        {documented("js", "session.watch")}
        return last;
    }}""")
    assert await stored.history() == ["positive", "negative / Too long"]
    item = await stored.item()
    assert last == {"item": item, "value": item, "saving": False, "failure": None, "removed": None}


async def test_the_documented_event_and_words_examples_run(thumbs):
    examples = documented("js", "feedback-saved") + documented("js", "setWords")
    await thumbs.page.evaluate(f"() => {{ const {{ setWords }} = module; {examples} }}")
    async with thumbs.page.expect_console_message(lambda message: message.text == "positive"):
        await thumbs.element.get_by_role("button", name="Gute Antwort").click()


@pytest.fixture
def chat_url(site, gateway):
    for file in (ROOT / "client-examples/chat").iterdir():
        site.files[f"/{file.name}"] = file.read_text("utf-8").replace(DOCUMENTED_ADDRESS, http_url(gateway))
    return f"{site.url}/index.html"


async def test_the_chat_example_shows_rates_and_extends_the_demo(open_tab, chat_url, dashboard):
    page = await open_tab(chat_url)
    await Thumbs(page).shows("positive")
    await page.get_by_label("Conversation").select_option(label="One-line summary of a release")
    await Thumbs(page).shows("negative")

    await page.get_by_role("textbox", name="Message").fill("Is anyone there?")
    await page.keyboard.press("Enter")
    await Thumbs(page, 1).down.click()
    await expect(dashboard.rows.first).to_contain_text("I can only echo: Is anyone there?")
    await page.reload()
    await Thumbs(page, 1).shows("negative")


async def test_the_chat_example_recovers_if_opened_during_an_outage(outage, open_tab, chat_url, gateway):
    gateway.kill()
    page = await open_tab(chat_url)
    await expect(page.get_by_role("status")).to_contain_text("Waiting for the gateway")
    gateway.start()
    await Thumbs(page).shows("positive")


async def test_the_chat_example_shows_no_messages_under_another_title(outage, open_tab, chat_url, gateway):
    page = await open_tab(chat_url)
    await Thumbs(page).shows("positive")
    gateway.kill()
    await page.get_by_label("Conversation").select_option(label="One-line summary of a release")
    await expect(page.get_by_role("log")).to_be_empty()
    await expect(page.get_by_role("button", name="Send")).to_be_disabled()
    gateway.start()
    await Thumbs(page).shows("negative")
    await expect(page.get_by_role("button", name="Send")).to_be_enabled()
