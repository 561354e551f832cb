"""The dashboard as a reviewer finds their way in it, and ways to disturb it from outside."""

import asyncio
import io
import json
import re
from urllib.parse import parse_qsl, urlsplit

from playwright.async_api import expect

from feedback_core.model.values import DAY_MS
from feedback_gateway.tokens import mint_token
from tests.support import SECRET, eventually, said

MONDAY = 20_514 * DAY_MS  # 2 March 2026.
PHONE = {"width": 320, "height": 568}
# The sample conversations' complaints, in the inbox's order.
PACKING, PASSWORD, SUMMARY, DEDUPE, LEAP_YEAR = COMPLAINTS = [
    "The answer stopped in the middle.",
    "It should never ask for a password.",
    "I asked for one sentence.",
    "A set loses the order",
    "it ignores the rule for centuries",
]


def token(sub="reviewer-1", scopes=("review", "triage"), sessions="*", **options):
    return mint_token(SECRET, sub=sub, scopes=scopes, sessions=sessions, **options)


class Desk:
    def __init__(self, page):
        self.page = page
        self.connection = page.get_by_role("status", name="Connection")
        self.alerts = page.get_by_role("alert")
        self.toast = page.get_by_role("status", name="Outcome")
        self.search = page.get_by_role("searchbox")
        self.list = self.region("List")
        self.rows = page.get_by_role("list", name="Answers", exact=True).get_by_role("link")
        self.open_row = self.rows.and_(page.locator("[aria-current]"))
        self.conversation = self.region("Conversation")
        self.answer = self.conversation.locator("[aria-current=true]")
        self.correction = page.get_by_role("textbox", name="Corrected answer")
        self.comment = page.get_by_role("textbox", name="Comment")
        self.review = self.region("Review")
        self.history = page.get_by_role("list", name="History").get_by_role("listitem")
        self.options = page.get_by_role("dialog").get_by_role("option")
        self.selection = page.get_by_role("group", name="Selection")
        self.figures = self.region("Trends").locator(".figure")
        self.problems = self.region("Problems").locator("ol > li")

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def row(self, text):
        return self.rows.filter(has_text=text)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def select(self, name):
        return self.page.get_by_role("combobox", name=name)

    async def press(self, *keys):
        for key in keys:
            await self.page.keyboard.press(key)

    async def pick(self, *choices):
        """Types each choice into the picker that is open, and takes it."""
        for text in choices:
            await expect(self.page.locator("dialog[open]:not([aria-busy])")).to_be_visible()
            await self.page.keyboard.insert_text(text)
            await expect(
                self.page.get_by_role("dialog").get_by_role("option", selected=True)
            ).to_contain_text(text)
            await self.press("Enter")

    async def filter_by(self, field, value):
        await self.button("Filter").click()
        await self.pick(field, value)

    async def go_to(self, view):
        await self.page.get_by_role("navigation").get_by_role("link", name=view).click()

    async def sign_in(self, token):
        await self.page.get_by_label("Token", exact=True).fill(token)
        await self.button("Sign in").click()

    async def type(self, text):
        await self.page.keyboard.type(text)

    def chart(self, name):
        return self.page.get_by_role("slider", name=name, exact=True)


class Link:
    """Stands between a page and its gateway. The page's policy rules out a relay on another port."""

    def __init__(self):
        self.calls = []
        self.failing = set()
        self.late = set()  # The methods whose responses alone are kept back.
        self._is_holding = False
        self._held = []

    async def attach(self, page):
        await page.route_web_socket(re.compile(""), self._connect)

    def hold(self):
        """Keeps back every frame, in both directions."""
        self._is_holding = True

    def release(self):
        held, self._held, self._is_holding, self.late = self._held, [], False, set()
        for target, text in held:
            target.send(text)

    def _connect(self, page):
        gateway, methods = page.connect_to_server(), {}

        def from_page(text):
            call = json.loads(text)
            self.calls.append(call["method"])
            methods[call["id"]] = call["method"]
            if call["method"] not in self.failing:
                return self._pass(gateway, text)
            error = {"code": -32010, "message": "Made to fail"}
            return page.send(json.dumps({"jsonrpc": "2.0", "id": call["id"], "error": error}))

        def from_gateway(text):
            self._pass(page, text, is_late=methods.get(json.loads(text).get("id")) in self.late)

        page.on_message(from_page)
        gateway.on_message(from_gateway)

    def _pass(self, target, text, is_late=False):
        if self._is_holding or is_late:
            self._held.append((target, text))
        else:
            target.send(text)


async def add_answer(
    service, session, text="An answer.", rating="negative", *, note=None, model=None, **context
):
    """A session of one question and its answer `a`, which is rated unless `rating` is None."""
    await service.append(
        session, [said("u", f"Question of {session}"), said("a", text, model=model)], **context
    )
    if rating:
        await service.put(session, "a", rating, note=note, if_version=None)


async def rate_many(service, count, rating="negative", session="many", **fields):
    await service.append(session, [said(f"a{n}", f"Answer {n}.", **fields) for n in range(count)])
    await asyncio.gather(*(service.put(session, f"a{n}", rating, if_version=None) for n in range(count)))


async def import_records(service, records):
    async for imported in service.import_file(io.StringIO("\n".join(map(json.dumps, records)))):
        assert not imported.fault, imported


def visit(day, number, question="Where is my order?", *, rating=None, model=None, **context):
    """A record of one question and its answer, some days after MONDAY."""
    time = MONDAY + day * DAY_MS + number * 1000
    feedback = {"feedback": {"rating": rating, "note": "Wrong", "createdAt": time}} if rating else {}
    answer = said("a", "Yes, it is.", model=model, createdAt=time, **feedback)
    return {
        "id": f"visit-{day}-{number}",
        "messages": [said("u", question, createdAt=time), answer],
        **context,
    }


def fortnight():
    """Forty answers a day, of which one is rated down, and from day 10 eight more, all about refunds.

    The prompt changes on day 7.
    """
    for day in range(14):
        for number in range(40):
            is_refund = number >= 30
            is_bad = number == day or (day >= 10 and number >= 32)
            yield visit(
                day,
                number,
                f"Is a {'refund' if is_refund else 'delivery'} possible for item {(day + number) % 5}?",
                rating="negative" if is_bad else "positive" if number < 4 else None,
                model="wren",
                metadata={"prompt": "v1" if day < 7 else "v2", "shop": "one", "trace": f"t{day}-{number}"},
                userId="regular" if number in (20, 21) else f"user-{day}-{number}",
            )


async def reviews_become(service, expected):
    """Waits until the reviews, by "session/message" and without their versions and times, are just these."""
    found = None

    async def match():
        nonlocal found
        kept = ("status", "verdict", "correction", "comment", "tags", "assignee")
        found = {
            f"{row['sessionId']}/{review['messageId']}": {
                name: review[name] for name in kept if name in review
            }
            for row in (await service.reviews(limit=1000))["rows"]
            for review in [row["review"]]
        }
        return found == expected

    try:
        await eventually(match)
    except TimeoutError:
        raise AssertionError(f"the reviews are {found}") from None
