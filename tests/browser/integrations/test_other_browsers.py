"""Rating and a note in Firefox and WebKit, with the mouse and the keyboard."""

import pytest

from tests.browser.chromium import http_url, in_browser_loop
from tests.browser.integrations.webdriver import LEFT, firefox, webkit
from tests.browser.views import tag
from tests.support import eventually

pytestmark = in_browser_loop

ELEMENT = "document.querySelector('message-feedback')"
SHORTCUT = "addEventListener('keydown', (event) => event.key === '/' && event.preventDefault())"


def part(name):
    return f"{ELEMENT}.shadowRoot?.querySelector('[part~={name}]')"


@pytest.fixture(params=[firefox, webkit])
def other_browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


async def test_a_rating_and_a_note_are_saved_and_shown_again(other_browser, site, gateway, stored):
    browser = other_browser

    async def reaches(expression):
        await eventually(lambda: browser.evaluate(expression))

    url = site.add_page(f'<script type="module" src="{http_url(gateway)}/client.js"></script>{tag()}')
    browser.open(url)
    browser.evaluate(SHORTCUT)
    await reaches(f"{part('negative')}?.disabled === false")
    browser.click(part("negative"))
    await reaches(f"{part('negative')}.hasAttribute('data-saved')")

    browser.click(part("note-button"))
    browser.type(f"wrong km.{LEFT}")
    browser.evaluate(f"{ELEMENT}.replaceWith({ELEMENT}.cloneNode())")
    browser.type("/h figure")
    browser.click(part("save"))
    await stored.reaches(["negative", "negative / wrong km/h figure."])

    browser.open(url)
    await reaches(f"{part('reason')}?.textContent === 'wrong km/h figure.'")
    await stored.put("positive")
    await reaches(f"{part('positive')}.hasAttribute('data-saved')")
