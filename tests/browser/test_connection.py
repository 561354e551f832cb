"""The page's one socket: calls, restarts and dead links."""

import itertools

import pytest
from playwright.async_api import expect

from tests.browser.chromium import in_browser_loop
from tests.browser.views import SESSION, Thumbs, reaches_state, tag
from tests.support import eventually

pytestmark = in_browser_loop


async def failure_of(page, call):
    return await page.evaluate(f"{call}.catch(e => [e.name, e.code, e.data])")


async def test_the_module_exports_only_its_public_names(open_host):
    page = await open_host()
    assert await page.evaluate("Object.keys(module)") == ["Refusal", "RpcError", "connect", "setWords"]


async def test_elements_share_one_socket_and_a_feed_ends_with_its_last_element(open_host, relay):
    page = await open_host(tag("a1") + tag("a2") + tag("a1", "demo-summary"), via=relay)
    await Thumbs(page, 2).shows("negative")
    assert relay.connections == 1
    assert relay.params_of("session.subscribe") == [{"sessionId": SESSION}, {"sessionId": "demo-summary"}]

    await page.locator("[message-id=a1]").evaluate_all("all => all.forEach(e => e.remove())")
    await eventually(lambda: relay.params_of("session.unsubscribe"))
    assert relay.params_of("session.unsubscribe") == [{"sessionId": "demo-summary"}]


async def test_a_gateway_killed_mid_edit_loses_and_doubles_nothing(outage, open_thumbs, gateway, stored):
    writer, clicker = await open_thumbs("a2"), await open_thumbs("a3")
    await writer.down.click()
    await writer.shows("negative")
    await writer.start_note("Begun before")

    gateway.kill()
    await writer.note.press_sequentially(", ended after")
    await writer.save.click()
    await clicker.up.click()
    for thumbs in (writer, clicker):
        await expect(thumbs.status).to_have_text("Not saved yet. Waiting for the connection…")
    await clicker.shows("positive", saved=False)
    await expect(writer.reason).to_have_count(0)

    gateway.start()
    await expect(writer.reason).to_have_text("Begun before, ended after")
    await clicker.shows("positive")
    assert await stored.history("a2") == ["negative", "negative / Begun before, ended after"]
    assert await stored.history("a3") == ["positive"]


async def test_an_unsaved_draft_survives_a_restart(outage, thumbs, gateway):
    await thumbs.up.click()
    await thumbs.start_note("Still typing")
    gateway.stop()
    await reaches_state(thumbs.page, "offline")
    gateway.start()
    await reaches_state(thumbs.page, "online")
    await expect(thumbs.note).to_have_value("Still typing")
    await expect(thumbs.note).to_be_focused()


async def test_feeds_resume_from_their_cursors_and_give_each_change_once(open_thumbs, relay, stored):
    thumbs = await open_thumbs(via=relay)
    await thumbs.page.evaluate("""new Promise(onStart => {
        window.notes = [];
        client.followAll({ onStart, onChange: ({ event }) => notes.push(event.data.item.note) });
    })""")
    await stored.put("positive", note="seen")
    await expect(thumbs.reason).to_have_text("seen")
    relay.hold()
    await stored.put("positive", note="missed")
    await relay.holding(2)
    relay.cut()
    await expect(thumbs.reason).to_have_text("missed")
    await stored.put("positive", note="live")
    await eventually(lambda: thumbs.page.evaluate("notes.includes('live')"))
    assert await thumbs.page.evaluate("notes") == ["seen", "missed", "live"]
    assert ["cursor" in params for params in relay.params_of("session.subscribe")] == [False] * 2 + [True] * 2


async def test_a_feed_starts_once_its_unreadable_log_is_mended(open_host, relay):
    relay.fail_next("session.subscribe", -32012, times=2, reason="corrupt")
    await Thumbs(await open_host(tag("a1"), via=relay)).shows("positive")


async def test_a_cursor_that_is_not_honoured_reads_the_session_afresh(outage, thumbs, gateway, new_store):
    await thumbs.up.click()
    await thumbs.shows("positive")
    gateway.kill()
    gateway.store = new_store()
    gateway.start()
    await thumbs.shows(None)


@pytest.mark.parametrize(
    ("cue", "ms"),
    [("null", 15_000), ("dispatchEvent(new Event('online'))", 0), ("void client.call('session.list')", 3000)],
    ids=["when idle", "on waking", "when an answer is due"],
)
async def test_a_dead_link_is_noticed(browser, open_thumbs, relay, stored, cue, ms):
    await browser.clock.install()
    thumbs = await open_thumbs(via=relay)
    relay.hold()
    await stored.put("negative")
    await thumbs.page.evaluate(cue)
    await browser.clock.run_for(ms)
    await eventually(lambda: any(frame.get("method") == "gateway.info" for _, frame in relay.held))
    relay.lose_held()
    await browser.clock.fast_forward(10_000)
    await thumbs.shows("negative")
    assert relay.connections == 2


async def test_a_quiet_link_that_answers_is_kept(browser, open_host, relay):
    await browser.clock.install()
    page = await open_host(via=relay)
    for _ in range(3):
        await browser.clock.fast_forward(15_000)
        await page.evaluate("client.call('session.list')")
    assert len(relay.params_of("gateway.info")) >= 4
    assert relay.connections == 1


async def test_reconnects_back_off_with_jitter(outage, open_host, gateway):
    page = await open_host()
    await page.evaluate("""() => {
        const set = setTimeout;
        window.waits = [];
        window.setTimeout = (action, ms) => {
            if (client.state === "offline" && ms !== 3000) waits.push(ms);  // Not the watchdog's.
            return set(action, waits.at(-1) === ms ? 0 : ms);
        };
    }""")
    gateway.kill()
    await eventually(lambda: page.evaluate("waits.length >= 8"))
    waits = (await page.evaluate("waits"))[:8]
    for wait, longest in zip(waits, [200, 400, 800, 1600, 3200, 5000, 5000, 5000], strict=True):
        assert longest / 2 <= wait <= longest
    assert all(a != b for a, b in itertools.pairwise(waits))


async def test_text_cut_inside_an_emoji_is_made_well_formed(open_host, stored):
    page = await open_host()
    cut = "'Nice 👍'.slice(0, -1)"
    assert await page.evaluate(f"client.session('{SESSION}').set('a2', {{rating: 'positive', note: {cut}}})")
    assert await stored.history() == ["positive / Nice \ufffd"]
    found = await page.evaluate(f"client.call('messageFeedback.query', {{text: {cut}}})")
    assert len(found["rows"]) == 1


async def test_refusals_and_errors_are_told_apart(open_host):
    page = await open_host()
    refusal = await failure_of(page, "client.call('session.read', {sessionId: 'x'})")
    assert refusal == ["Refusal", "session-not-found", {"sessionId": "x"}]
    assert (await failure_of(page, "client.call('nothing')"))[:2] == ["RpcError", -32601]


@pytest.mark.parametrize("flags", [["--max-frame-bytes", "2000"]])
async def test_a_call_too_large_for_a_frame_fails_and_the_client_goes_on(open_host):
    page = await open_host()
    failure = await failure_of(page, "client.call('messageFeedback.query', {text: 'x'.repeat(3000)})")
    assert failure == ["RpcError", -32029, {"limit": "max-frame-bytes"}]
    assert (await page.evaluate("client.call('messageFeedback.stats')"))["positive"] > 0


async def test_closing_fails_the_calls_that_wait(open_host, relay):
    page = await open_host(via=relay)
    relay.hold()
    outcome = "[client.call('session.list').catch(e => e.message), client.close()][0]"
    assert await page.evaluate(outcome) == "The client is closed"
